/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checking consumers' attributes, and filling in the defaults. */
#ifndef XCOMM_CORE_ATTR_H
#define XCOMM_CORE_ATTR_H

#include <linux/bits.h>
#include <linux/string.h>

#include <xcomm/types.h>

/* Only in resolved attributes: rdma or ud was named, and so may use rxe and siw. */
#define XCOMM_EP_SOFTWARE_RDMA BIT(31)
/* Likewise: max_lanes was left at zero, so a further lane must be as fast as the first. */
#define XCOMM_EP_EQUAL_LANES BIT(30)
/* Likewise: rdma's place in the list stands for ud too, by default or if both are named. */
#define XCOMM_EP_RC_ON_DEMAND BIT(29)

/* @from may be NULL. A resolved context's flags are those that its endpoints inherit. */
int xcomm_context_attr_resolve(struct xcomm_context_attr *to,
			       const struct xcomm_context_attr *from);
int xcomm_worker_attr_resolve(struct xcomm_worker_attr *to, const struct xcomm_worker_attr *from);
int xcomm_ep_attr_resolve(struct xcomm_ep_attr *to, const struct xcomm_ep_attr *from,
			  const struct xcomm_context_attr *ctx);

static inline bool xcomm_attr_has_transport(const struct xcomm_ep_attr *attr, u8 id)
{
	return memchr(attr->transports, id, XCOMM_MAX_TRANSPORTS) ||
	       (id == XCOMM_TRANSPORT_UD && attr->flags & XCOMM_EP_RC_ON_DEMAND);
}

/* A threshold as a size that can be compared. */
u64 xcomm_threshold(u64 setting, size_t transport_default);

#endif
