/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* InfiniBand, RoCE and iWARP. See Documentation/transport-rdma.rst. */
#ifndef XCOMM_TRANSPORT_RDMA_RDMA_H
#define XCOMM_TRANSPORT_RDMA_RDMA_H

#include "transport/transport.h"

extern const struct xcomm_transport xcomm_rdma_transport;

#endif
