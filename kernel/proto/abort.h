/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ending an operation of any kind early. Neither function completes another operation. */
#ifndef XCOMM_PROTO_ABORT_H
#define XCOMM_PROTO_ABORT_H

#include "core/op.h"

/* Only if nothing has come of it yet. */
void xcomm_op_cancel(struct xcomm_op *op);
/* It completes once its pages are out of the transport's reach, and its children have. */
void xcomm_op_abort(struct xcomm_op *op, int status);

/* For a worker that has shut down: abort each operation, or mark it as lasting. */
void xcomm_ops_shut_down(struct xcomm_worker *worker);

#endif
