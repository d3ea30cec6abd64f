/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checking consumers' attributes, and filling in the defaults. */
#ifndef XCOMM_CORE_ATTR_H
#define XCOMM_CORE_ATTR_H

#include <linux/bits.h>

#include <xcomm/types.h>

/* Only in resolved attributes: rdma was named, and so may use rxe and siw. */
#define XCOMM_EP_SOFTWARE_RDMA BIT(31)
/* Likewise: max_lanes was left at zero, so a further lane must be as fast as the first. */
#define XCOMM_EP_EQUAL_LANES BIT(30)

/* @from may be NULL. A resolved context's flags are those that its endpoints inherit. */
int xcomm_context_attr_resolve(struct xcomm_context_attr *to,
			       const struct xcomm_context_attr *from);
int xcomm_worker_attr_resolve(struct xcomm_worker_attr *to, const struct xcomm_worker_attr *from);
int xcomm_ep_attr_resolve(struct xcomm_ep_attr *to, const struct xcomm_ep_attr *from,
			  const struct xcomm_context_attr *ctx);

/* A threshold as a size that can be compared. */
u64 xcomm_threshold(u64 setting, size_t transport_default);

#endif
