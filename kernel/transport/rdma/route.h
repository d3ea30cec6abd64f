/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* From IP addresses to devices. */
#ifndef XCOMM_TRANSPORT_RDMA_ROUTE_H
#define XCOMM_TRANSPORT_RDMA_ROUTE_H

#include <rdma/rdma_cm.h>

#include "transport/transport.h"

int xcomm_rdma_route(struct xcomm_domain *domain, const struct sockaddr_storage *addr, bool local,
		     bool software, struct xcomm_device_port *found);

#endif
