/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From the addresses that a program gives to the buffers of the exported API. */
#ifndef XCOMM_DEV_IMPORT_H
#define XCOMM_DEV_IMPORT_H

#include "dev/request.h"

int xcomm_import_buffer(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe, u8 direction);
int xcomm_import_remote(struct xcomm_user_req *ureq, const struct xcomm_sqe *sqe,
			struct xcomm_remote *remote);
/* @header may point to @vec and into @sqe. */
int xcomm_import_header(const struct xcomm_sqe *sqe, struct kvec *vec, struct iov_iter *header);

#endif
