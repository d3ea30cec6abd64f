// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening an endpoint's lanes, and putting single frames on them. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "proto/ep/auth.h"
#include "transport/adapters.h"
#include "transport/sockaddr.h"

static struct xcomm_lane *lane_alloc(struct xcomm_ep *ep, u8 index,
				     const struct xcomm_greeting *greeting)
{
	struct xcomm_lane *lane = kmalloc(sizeof(*lane), GFP_KERNEL_ACCOUNT);
	struct xcomm_auth *auth = lane ? kmalloc(sizeof(*auth), GFP_KERNEL_ACCOUNT) : NULL;

	if (!auth) {
		kfree(lane);
		return NULL;
	}
	*lane = (struct xcomm_lane){ .ep = ep, .auth = auth, .index = index };
	auth->greeting = *greeting;
	return lane;
}

void xcomm_lane_free(struct xcomm_lane *lane)
{
	kfree_sensitive(lane->auth);
	kfree(lane);
}

/* @conn may be an error pointer. */
static int lane_attach(struct xcomm_lane *lane, struct xcomm_conn *conn)
{
	struct xcomm_ep *ep = lane->ep;

	if (IS_ERR(conn)) {
		xcomm_lane_free(lane);
		return PTR_ERR(conn);
	}

	lane->conn = conn;
	lane->reserve = conn->transport->reserve;
	conn->up = &ep->worker->proto->conn;
	conn->owner = lane;
	ep->lanes[lane->index] = lane;
	ep->nr_conns++;
	return 0;
}

static struct xcomm_params lane_params(const struct xcomm_ep *ep, u8 index)
{
	/* Then it leads to the adapter whose owner has proved its key, and alone knows the port. */
	bool is_trusted = index == XCOMM_SPARE_LANE && ep->lanes[0]->conn->transport->uses_adapters;

	return (struct xcomm_params){
		.caller = &ep->caller,
		.group = is_trusted ? ep->group : 0,
		.outage_ms = ep->attr.keepalive_ms,
		.traffic_class = ep->attr.traffic_class,
		.software = ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA,
	};
}

/* False to leave that to the route. A lane that takes another's place stays on its adapter. */
static bool lane_choose_source(struct xcomm_ep *ep, const struct xcomm_transport *transport,
			       u8 lane, const union xcomm_sockaddr *to, union xcomm_sockaddr *from)
{
	if (lane == XCOMM_SPARE_LANE && ep->lanes[0]->conn->transport->uses_adapters) {
		*from = ep->lanes[0]->conn->local;
		xcomm_sockaddr_set_port(from, 0);
		return true;
	}
	lane %= XCOMM_MAX_LANES;
	*from = *xcomm_sockaddr_of(&ep->attr.source);
	return (from->ss_family && !lane) ||
	       (transport->uses_adapters &&
		xcomm_adapters_pick_source(&ep->worker->loop,
					   ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA, lane, to,
					   from));
}

int xcomm_lane_connect(struct xcomm_ep *ep, u8 index, u8 transport_id,
		       const union xcomm_sockaddr *addr, const struct xcomm_greeting *greeting)
{
	const struct xcomm_transport *transport = xcomm_transport_get(transport_id);
	struct xcomm_params params = lane_params(ep, index);
	union xcomm_sockaddr source;
	struct xcomm_lane *lane;

	if (lane_choose_source(ep, transport, greeting->lane, addr, &source))
		params.source = &source;
	if (params.source && params.source->ss_family != addr->ss_family)
		return -ENODEV;

	lane = lane_alloc(ep, index, greeting);
	if (!lane)
		return -ENOMEM;
	xcomm_greeting_sign(&lane->auth->greeting, &ep->attr);
	return lane_attach(lane, transport->connect(&ep->worker->loop, addr,
						    (const u8 *)&lane->auth->greeting, &params));
}

int xcomm_lane_accept(struct xcomm_ep *ep, u8 index, struct xcomm_conn_req *conn_req)
{
	struct xcomm_lane *lane = lane_alloc(ep, index, xcomm_conn_req_greeting(conn_req));
	struct xcomm_params params = lane_params(ep, index);
	int err;

	if (!lane) {
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
		return -ENOMEM;
	}
	xcomm_answer_fill(&lane->auth->answer, &ep->attr);
	err = lane_attach(lane,
			  conn_req->transport->accept(&ep->worker->loop, conn_req,
						      (const u8 *)&lane->auth->answer, &params));
	if (!err)
		xcomm_auth_begin(lane);
	return err;
}

/*
 * A peer cannot pile these up: it causes at most one for each header, and gets
 * no credit for headers while any wait.
 */
struct ctrl_frame {
	struct list_head link;
	u8 frame[];
};

bool xcomm_lane_send(struct xcomm_lane *lane, const struct xcomm_frame *frame)
{
	size_t size = le16_to_cpu(frame->size);
	void *room = xcomm_lane_reserve(lane, size);

	if (!room)
		return false;
	memcpy(room, frame, size);
	xcomm_lane_commit(lane, frame);
	return true;
}

void xcomm_send_ctrl(struct xcomm_ep *ep, const struct xcomm_frame *frame)
{
	size_t size = le16_to_cpu(frame->size);
	struct ctrl_frame *ctrl_frame;

	if (xcomm_ep_has_ended(ep))
		return;

	xcomm_ep_schedule_xmit(ep);
	if (list_empty(&ep->ctrl_frames) && xcomm_lane_send(ep->lanes[0], frame))
		return;

	ctrl_frame = kmalloc(struct_size(ctrl_frame, frame, size), GFP_KERNEL_ACCOUNT);
	if (!ctrl_frame) {
		xcomm_ep_end(ep, -ENOMEM);
		return;
	}
	memcpy(ctrl_frame->frame, frame, size);
	list_add_tail(&ctrl_frame->link, &ep->ctrl_frames);
}

void xcomm_send_ctrl_id(struct xcomm_ep *ep, enum xcomm_frame_type type, u8 arg, u64 id)
{
	struct xcomm_frame_id frame = {
		.head = { .type = type, .arg = arg, .size = cpu_to_le16(sizeof(frame)) },
		.id = cpu_to_le64(id),
	};

	xcomm_send_ctrl(ep, &frame.head);
}

static void ctrl_frame_free(struct ctrl_frame *ctrl_frame)
{
	list_del(&ctrl_frame->link);
	kfree(ctrl_frame);
}

void xcomm_ctrl_frames_drop(struct xcomm_ep *ep)
{
	struct ctrl_frame *ctrl_frame, *next;

	list_for_each_entry_safe(ctrl_frame, next, &ep->ctrl_frames, link) {
		ctrl_frame_free(ctrl_frame);
		cond_resched();
	}
}

void xcomm_ctrl_frames_xmit(struct xcomm_ep *ep)
{
	struct ctrl_frame *ctrl_frame, *next;

	list_for_each_entry_safe(ctrl_frame, next, &ep->ctrl_frames, link) {
		if (!xcomm_lane_send(ep->lanes[0], (const void *)ctrl_frame->frame))
			return;
		ctrl_frame_free(ctrl_frame);
		cond_resched();
	}
}
