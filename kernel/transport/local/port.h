/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef XCOMM_TRANSPORT_LOCAL_PORT_H
#define XCOMM_TRANSPORT_LOCAL_PORT_H

#include "transport/local/link.h"

struct xcomm_port *xcomm_local_listen(struct xcomm_loop *loop, const union xcomm_sockaddr *addr,
				      const struct xcomm_params *params);

int xcomm_local_conn_req_address(struct net *net, const union xcomm_sockaddr *source,
				 const union xcomm_sockaddr *to, struct xcomm_conn_req *conn_req);
int xcomm_local_port_admit(struct net *net, struct xcomm_local_link *link);
int xcomm_local_port_deliver(struct net *net, struct xcomm_local_link *link);

#endif
