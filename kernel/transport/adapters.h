/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of the host's RDMA ports a worker uses: the fastest, the nearest, and equals in turn. */
#ifndef XCOMM_TRANSPORT_ADAPTERS_H
#define XCOMM_TRANSPORT_ADAPTERS_H

#include "transport/hosts.h"

bool xcomm_has_several_adapters(const struct xcomm_loop *loop, bool software);

/* Sets the host's adapter and distance, if it has one. */
bool xcomm_host_find_adapter(struct xcomm_host *host, const struct xcomm_loop *loop, bool software);

/* Marks those of @hosts, which are equals, whose adapter is this loop's in turn. */
void xcomm_hosts_take_turn(struct xcomm_host *hosts, unsigned int nr,
			   const struct xcomm_loop *loop);

/* As xcomm_hosts_list(), but one address of that family for each adapter, and the best first. */
int xcomm_adapters_list(const struct xcomm_loop *loop, bool software, bool is_v4,
			struct xcomm_host **hosts);

/*
 * Where the routing rules let several adapters reach @to, the address of the one for an endpoint's
 * lane with this number. Returns false if the route's own source will do.
 */
bool xcomm_adapters_pick_source(const struct xcomm_loop *loop, bool software, unsigned int lane,
				const union xcomm_sockaddr *to, union xcomm_sockaddr *from);

#endif
