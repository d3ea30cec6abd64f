/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_TRANSPORT_TCP_TCP_H
#define XCOMM_TRANSPORT_TCP_TCP_H

#include "transport/transport.h"

extern const struct xcomm_transport xcomm_tcp_transport;

#endif
