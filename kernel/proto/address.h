/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Worker addresses. */
#ifndef XCOMM_PROTO_ADDRESS_H
#define XCOMM_PROTO_ADDRESS_H

#include "proto/dial.h"

/* Opens the hidden listener with @attr, unless it is open. */
int xcomm_address_encode(struct xcomm_worker *worker, int ifindex, const struct xcomm_ep_attr *attr,
			 struct xcomm_address *address);

#endif
