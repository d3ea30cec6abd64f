// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opening an endpoint's lanes, and putting single frames on them. */
#include <linux/nospec.h>
#include <linux/slab.h>

#include "proto/ep/auth.h"

/* @conn may be an error pointer. */
static int lane_attach(struct xcomm_ep *ep, u8 index, struct xcomm_handshake *handshake,
		       struct xcomm_conn *conn)
{
	struct xcomm_lane *lane = &handshake->lane;

	if (IS_ERR(conn)) {
		kfree(handshake);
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
	struct xcomm_handshake *handshake = kmalloc(sizeof(*handshake), GFP_KERNEL_ACCOUNT);
	struct xcomm_params params = lane_params(ep);

	if (!handshake)
		return -ENOMEM;
	handshake->greeting = *greeting;
	xcomm_greeting_sign(&handshake->greeting, &ep->attr);
	return lane_attach(ep, index, handshake,
			   transport->connect(&ep->worker->loop, addr,
					      (const u8 *)&handshake->greeting, &params));
}

int xcomm_lane_accept(struct xcomm_ep *ep, u8 index, struct xcomm_knock *knock)
{
	struct xcomm_handshake *handshake = kmalloc(sizeof(*handshake), GFP_KERNEL_ACCOUNT);
	struct xcomm_params params = lane_params(ep);
	int err;

	if (!handshake) {
		knock->transport->reject(knock, XCOMM_REJECT_REFUSED);
		return -ENOMEM;
	}
	handshake->greeting = *xcomm_knock_greeting(knock);
	xcomm_answer_fill(&handshake->answer, &ep->attr);
	err = lane_attach(ep, index, handshake,
			  knock->transport->accept(&ep->worker->loop, knock,
						   (const u8 *)&handshake->answer, &params));
	if (!err)
		xcomm_handshake_begin(&handshake->lane);
	return err;
}

/*
 * A peer cannot pile these up: it causes at most one for each header, and gets
 * no credit for headers while any wait.
 */
struct notice {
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

void xcomm_notify(struct xcomm_ep *ep, const struct xcomm_frame *frame)
{
	size_t size = le16_to_cpu(frame->size);
	struct notice *notice;

	if (xcomm_ep_has_ended(ep))
		return;

	xcomm_ep_touch(ep);
	if (list_empty(&ep->notices) && xcomm_lane_send(ep->lanes[0], frame))
		return;

	notice = kmalloc(struct_size(notice, frame, size), GFP_KERNEL_ACCOUNT);
	if (!notice) {
		xcomm_ep_end(ep, -ENOMEM);
		return;
	}
	memcpy(notice->frame, frame, size);
	list_add_tail(&notice->link, &ep->notices);
}

void xcomm_notify_id(struct xcomm_ep *ep, enum xcomm_frame_type type, u8 arg, u64 id)
{
	struct xcomm_frame_id frame = {
		.head = { .type = type, .arg = arg, .size = cpu_to_le16(sizeof(frame)) },
		.id = cpu_to_le64(id),
	};

	xcomm_notify(ep, &frame.head);
}

static void notice_free(struct notice *notice)
{
	list_del(&notice->link);
	kfree(notice);
}

void xcomm_notices_drop(struct xcomm_ep *ep)
{
	struct notice *notice, *next;

	list_for_each_entry_safe(notice, next, &ep->notices, link) {
		notice_free(notice);
		cond_resched();
	}
}

void xcomm_notices_push(struct xcomm_ep *ep)
{
	struct notice *notice, *next;

	list_for_each_entry_safe(notice, next, &ep->notices, link) {
		if (!xcomm_lane_send(ep->lanes[0], (const void *)notice->frame))
			return;
		notice_free(notice);
		cond_resched();
	}
}
