/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_TRANSPORT_TCP_PORT_H
#define XCOMM_TRANSPORT_TCP_PORT_H

#include "transport/transport.h"

struct xcomm_port *xcomm_tcp_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				    const struct xcomm_params *params);
void xcomm_tcp_unlisten(struct xcomm_port *base);
struct xcomm_conn *xcomm_tcp_accept(struct xcomm_loop *loop, struct xcomm_conn_req *base,
				    const u8 *answer, const struct xcomm_params *params);
int xcomm_tcp_prepare_encryption(struct xcomm_conn_req *base);
void xcomm_tcp_reject(struct xcomm_conn_req *base, u8 reason);

#endif
