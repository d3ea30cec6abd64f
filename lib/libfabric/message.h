/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What tagged and untagged messages share. @kind is FI_TAGGED or FI_MSG. */
#ifndef XFI_MESSAGE_H
#define XFI_MESSAGE_H

#include "op.h"

ssize_t xfi_send(struct fid_ep *fid, uint64_t kind, const struct fi_msg_tagged *msg,
		 uint64_t flags);
ssize_t xfi_recv(struct fid_ep *fid, uint64_t kind, const struct fi_msg_tagged *given,
		 uint64_t flags);

static inline ssize_t xfi_send_flat(struct fid_ep *fid, uint64_t kind, const void *buf, size_t len,
				    void *desc, uint64_t data, fi_addr_t to, uint64_t tag,
				    void *context, uint64_t flags)
{
	struct iovec iov = { (void *)buf, len };
	struct fi_msg_tagged msg = { &iov, desc ? &desc : NULL, 1, to, tag, 0, context, data };

	return xfi_send(fid, kind, &msg, flags);
}

#endif
