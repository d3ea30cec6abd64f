/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of this host's addresses a peer should try first. */
#ifndef XCOMM_PROTO_RANK_H
#define XCOMM_PROTO_RANK_H

#include "transport/hosts.h"
#include "transport/loop.h"

/* Whether other hosts are likely to reach it, and not only this host's own containers. */
static inline bool xcomm_host_leads_out(const struct xcomm_host *host)
{
	return host->has_carrier && (!host->on_bridge || host->has_default_route || host->has_rdma);
}

/* Sorts them, best first. Takes the RTNL, so no engine lock may be held. */
void xcomm_rank_hosts(struct xcomm_domain *domain, bool software, struct xcomm_host *hosts,
		      unsigned int nr);

#endif
