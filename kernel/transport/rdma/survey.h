/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Listing the devices and their ports. */
#ifndef XCOMM_TRANSPORT_RDMA_SURVEY_H
#define XCOMM_TRANSPORT_RDMA_SURVEY_H

#include "transport/transport.h"

bool xcomm_rdma_visit_device(struct xcomm_domain *domain, unsigned int index,
			     xcomm_device_visitor visit, void *arg);
bool xcomm_rdma_describe_link(struct xcomm_domain *domain, unsigned int index,
			      struct xcomm_link *link);

#endif
