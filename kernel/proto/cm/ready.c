// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The last two steps of connecting, which both sides take. */
#include "proto/cm/cm.h"

/* Messages take one copy from here on. Other programs may count on eager sends up to 32 KiB. */
#define DIRECT_RNDV_THRESHOLD SZ_16K

void xcomm_ep_record_connection(struct xcomm_ep *ep)
{
	const struct xcomm_conn *conn = ep->lanes[0]->conn;

	ep->info.local = conn->local;
	ep->info.remote = conn->remote;
	ep->info.transport = conn->transport->id;
	if (xcomm_attr_has_key(&ep->attr))
		ep->info.flags |= XCOMM_INFO_KEYED;
	if (conn->peer)
		xcomm_process_record(&ep->process, conn->peer, &ep->info.flags);
	xcomm_ep_count_rc(ep, conn->transport->id == XCOMM_TRANSPORT_RDMA);
	xcomm_ep_set_state(ep, XCOMM_EP_GREETING);
}

void xcomm_ep_take_lanes(struct xcomm_ep *ep)
{
	struct xcomm_conn *conn = ep->lanes[0]->conn;

	kfree(ep->info.device);
	ep->info.device = kstrdup(conn->device, GFP_KERNEL_ACCOUNT);
	ep->nr_lanes = 0;
	for (u8 i = 0; i < XCOMM_MAX_LANES; i++) {
		struct xcomm_lane *lane = ep->lanes[i];

		if (!lane)
			continue;
		ep->lanes[i] = NULL;
		lane->index = ep->nr_lanes++;
		ep->lanes[lane->index] = lane;
		kfree_sensitive(lane->auth);
		lane->auth = NULL;
	}
	conn->group = ep->group;
	ep->info.transport = conn->transport->id;
	if (ep->info.transport == XCOMM_TRANSPORT_UD)
		xcomm_ep_unreserve_buffers(ep);
	ep->zcopy_threshold =
		xcomm_threshold(ep->attr.zcopy_threshold, conn->transport->zcopy_threshold);
	ep->rndv_threshold =
		xcomm_threshold(ep->attr.rndv_threshold, conn->shm && ep->worker->direct ?
								 DIRECT_RNDV_THRESHOLD :
								 conn->transport->rndv_threshold);
}

static int ready_name_further_devices(struct xcomm_ep *ep)
{
	char(*names)[XCOMM_DEVICE_NAME_SIZE] = NULL;
	unsigned int nr = 0;

	for (u8 i = 1; i < XCOMM_MAX_LANES; i++) {
		if (!ep->lanes[i])
			continue;
		names = names ?: kcalloc(XCOMM_MAX_LANES - 1, sizeof(*names), GFP_KERNEL_ACCOUNT);
		if (!names)
			return -ENOMEM;
		strscpy(names[nr++], ep->lanes[i]->conn->device ?: "", sizeof(*names));
	}
	ep->info.further_devices = names;
	return 0;
}

int xcomm_handshake_finish(struct xcomm_ep *ep)
{
	const struct xcomm_conn *conn = ep->lanes[0]->conn;
	int err = xcomm_ep_attach_peer(ep) ?: ready_name_further_devices(ep);

	if (err)
		return err;

	xcomm_ep_take_lanes(ep);
	xcomm_ep_set_state(ep, XCOMM_EP_READY);
	if (ep->move)
		xcomm_on_demand_settle(ep);
	if (conn->shm)
		xcomm_regions_share(ep);
	if (conn->shm && ep->worker->direct)
		xcomm_fifos_create(ep);
	xcomm_ep_leave_half_open(ep);
	xcomm_keepalive_start(ep);
	xcomm_ep_schedule_xmit(ep);

	ep->announced |= !ep->implicit;
	if (ep->announced)
		xcomm_ep_report(ep, &ep->connected_event, 0);
	xcomm_recvs_redirect(ep);
	return 0;
}
