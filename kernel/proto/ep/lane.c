// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening an endpoint's lanes, and putting single frames on them. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "proto/ep/auth.h"
#include "transport/adapters.h"

/* @conn may be an error pointer. */
static int lane_attach(struct xcomm_ep *ep, u8 index, struct xcomm_auth *auth,
		       struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = &auth->lane;

	if (IS_ERR(conn)) {
		kfree(auth);
		return PTR_ERR(conn);
	}

	*lane = (struct xcomm_lane){ .ep = ep, .conn = conn, .index = index };
	conn->up = &ep->worker->proto->conn;
	conn->owner = lane;
	ep->lanes[index] = lane;
	ep->nr_conns++;
	return 0;
}

static struct xcomm_params lane_params(const struct xcomm_ep *ep)
{
	return (struct xcomm_params){
		.caller = &ep->caller,
		.outage_ms = ep->attr.keepalive_ms,
		.traffic_class = ep->attr.traffic_class,
		.software = ep->attr.flags & XCOMM_EP_SOFTWARE_RDMA,
	};
}

int xcomm_lane_connect(struct xcomm_ep *ep, u8 index, u8 transport_id,
		       const struct sockaddr_storage *addr, const struct xcomm_greeting *greeting)
{
	const struct xcomm_transport *transport = xcomm_transport_get(transport_id);
	struct xcomm_params params = lane_params(ep);
	struct sockaddr_storage source;
	struct xcomm_auth *auth;

	if (ep->attr.source.ss_family && !greeting->lane)
		params.source = &ep->attr.source;
	else if (transport_id == XCOMM_TRANSPORT_RDMA &&
		 xcomm_adapters_pick_source(&ep->worker->loop, params.software, greeting->lane,
					    addr, &source))
		params.source = &source;
	if (params.source && params.source->ss_family != addr->ss_family)
		return -ENODEV;

	auth = kmalloc(sizeof(*auth), GFP_KERNEL_ACCOUNT);
	if (!auth)
		return -ENOMEM;
	auth->greeting = *greeting;
	xcomm_greeting_sign(&auth->greeting, &ep->attr);
	return lane_attach(ep, index, auth,
			   transport->connect(&ep->worker->loop, addr, (const u8 *)&auth->greeting,
					      &params));
}

int xcomm_lane_accept(struct xcomm_ep *ep, u8 index, struct xcomm_conn_req *conn_req)
{
	struct xcomm_auth *auth = kmalloc(sizeof(*auth), GFP_KERNEL_ACCOUNT);
	struct xcomm_params params = lane_params(ep);
	int err;

	if (!auth) {
		conn_req->transport->reject(conn_req, XCOMM_REJECT_REFUSED);
		return -ENOMEM;
	}
	auth->greeting = *xcomm_conn_req_greeting(conn_req);
	xcomm_answer_fill(&auth->answer, &ep->attr);
	err = lane_attach(ep, index, auth,
			  conn_req->transport->accept(&ep->worker->loop, conn_req,
						      (const u8 *)&auth->answer, &params));
	if (!err)
		xcomm_auth_begin(&auth->lane);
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
