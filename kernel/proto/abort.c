// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "proto/abort.h"
#include "proto/recv.h"
#include "proto/rma.h"
#include "proto/send.h"
#include "proto/stream.h"

void xcomm_op_abort(struct xcomm_op *op, int status)
{
	switch (op->state) {
	case XCOMM_SEND_QUEUED:
	case XCOMM_SEND_EAGER:
	case XCOMM_SEND_WAITING:
		xcomm_send_abort(op, status);
		break;
	case XCOMM_RECV_POSTED:
	case XCOMM_RECV_MATCHED:
		xcomm_recv_abort(op, status);
		break;
	case XCOMM_STREAM_RECEIVING:
		xcomm_stream_abort_recv(op, status);
		break;
	case XCOMM_STREAM_WAITING:
		xcomm_op_complete(op, status);
		break;
	case XCOMM_RMA_POSTED:
		xcomm_rma_abort(op, status);
		break;
	case XCOMM_RMA_REQUESTED:
		xcomm_rma_answered(op, status);
		break;
	case XCOMM_REGION_CLOSING:
		xcomm_op_end_closing(op, status);
		break;
	case XCOMM_OP_NEW:
	case XCOMM_SEND_OVER:
	case XCOMM_RMA_EVERYWHERE:
		break;
	}
}

void xcomm_op_cancel(struct xcomm_op *op)
{
	if (op->owner)
		return;
	if (op->state == XCOMM_RECV_POSTED || op->state == XCOMM_STREAM_RECEIVING ||
	    op->state == XCOMM_STREAM_WAITING)
		xcomm_op_abort(op, -ECANCELED);
	else if (xcomm_op_result(op)->kind == XCOMM_KIND_SEND)
		xcomm_send_cancel(op);
}
