// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints: listing them, and closing or moving one. */
#include <linux/sched/mm.h>

#include "admin/commands.h"
#include "admin/walk.h"
#include "core/handle.h"
#include "proto/cm/cm.h"

static const u8 channels[XCOMM_NR_CHANNELS] = {
	[XCOMM_CHANNEL_TAG] = XCOMM_CREDIT_FOR_TAG,
	[XCOMM_CHANNEL_STREAM] = XCOMM_CREDIT_FOR_STREAM,
	[XCOMM_CHANNEL_AM] = XCOMM_CREDIT_FOR_AM,
	[XCOMM_CHANNEL_RMA] = XCOMM_CREDIT_FOR_RMA,
	[XCOMM_CHANNEL_REPLY] = XCOMM_CREDIT_FOR_REPLY,
};

static enum xcomm_genl_state ep_dump_state(const struct xcomm_ep *ep)
{
	if (xcomm_ep_has_ended(ep))
		return XCOMM_STATE_ENDED;
	if (ep->closing.asked || ep->closing.by_peer)
		return XCOMM_STATE_CLOSING;
	if (ep->state == XCOMM_EP_READY)
		return XCOMM_STATE_READY;
	return ep->state == XCOMM_EP_DIALING ? XCOMM_STATE_CONNECTING : XCOMM_STATE_HANDSHAKE;
}

static void ep_dump_put_attempt(struct xcomm_record *record, u8 transport, int status)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_ATTEMPT);

	xcomm_put_u32(record, XCOMM_A_TRANSPORT, transport);
	xcomm_put_status(record, status);
	xcomm_nest_end(record, nest);
}

static void ep_dump_put_lane(struct xcomm_record *record, const char *device)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_LANE);

	xcomm_put_string(record, XCOMM_A_DEVICE, device);
	xcomm_nest_end(record, nest);
}

static void ep_dump_put_path(struct xcomm_record *record, const struct xcomm_ep *ep)
{
	const struct xcomm_ep_info *info = &ep->info;

	xcomm_put_address(record, XCOMM_A_LOCAL, &info->local);
	xcomm_put_address(record, XCOMM_A_REMOTE, &info->remote);
	if (ep->peer_id)
		xcomm_put_u64(record, XCOMM_A_PEER, ep->peer_id);
	if (info->transport)
		xcomm_put_u32(record, XCOMM_A_TRANSPORT, info->transport);
	for (unsigned int i = 0; i < ARRAY_SIZE(info->reasons); i++)
		if (info->reasons[i])
			ep_dump_put_attempt(record, ep->attr.transports[i], info->reasons[i]);
	for (unsigned int i = 0; i < ep->nr_lanes; i++)
		ep_dump_put_lane(record, xcomm_ep_device(ep, i));
}

static void ep_dump_put_credit(struct xcomm_record *record, const struct xcomm_ep *ep, u8 channel)
{
	struct nlattr *nest = xcomm_nest_begin(record, XCOMM_A_CREDIT);
	const struct xcomm_flow *flow = &ep->channels[channel].flow;

	xcomm_put_u32(record, XCOMM_A_CHANNEL, channels[channel]);
	xcomm_put_u64(record, XCOMM_A_LENGTH, flow->allowed.bytes - flow->sent.bytes);
	xcomm_put_u64(record, XCOMM_A_MESSAGES, flow->allowed.headers - flow->sent.headers);
	xcomm_nest_end(record, nest);
}

static void ep_dump_put_limits(struct xcomm_record *record, const struct xcomm_ep *ep)
{
	u8 own = 0, peers = 0;

	for (u8 i = 0; i < XCOMM_NR_CHANNELS && !xcomm_ep_has_ended(ep); i++) {
		own = own ?: ep->channels[i].credit.limit;
		peers = peers ?: ep->channels[i].flow.limit;
	}
	xcomm_put_limit(record, XCOMM_A_LIMIT, own);
	xcomm_put_limit(record, XCOMM_A_PEER_LIMIT, peers);
}

void xcomm_put_endpoint(struct xcomm_record *record, const struct xcomm_ep *ep)
{
	struct nlattr *nest;

	xcomm_put_u64(record, XCOMM_A_ID, xcomm_handle_number(ep->handle.id));
	xcomm_put_u32(record, XCOMM_A_STATE, ep_dump_state(ep));
	xcomm_put_status(record, ep->status);
	xcomm_put_bool(record, XCOMM_A_ACCEPTED, ep->accepted);
	xcomm_put_bool(record, XCOMM_A_KEYED, ep->info.flags & XCOMM_INFO_KEYED);
	xcomm_put_bool(record, XCOMM_A_ENCRYPTED, ep->info.flags & XCOMM_INFO_ENCRYPTED);
	xcomm_put_age(record, jiffies - ep->created);
	ep_dump_put_path(record, ep);
	for (u8 channel = 0; channel < XCOMM_NR_CHANNELS; channel++)
		if (xcomm_ep_uses(ep, channel))
			ep_dump_put_credit(record, ep, channel);
	xcomm_put_u64(record, XCOMM_A_UNREAD, ep->stream.unread);
	ep_dump_put_limits(record, ep);

	nest = xcomm_nest_begin(record, XCOMM_A_COUNTERS);
	xcomm_put_counters(record, ep->counters);
	xcomm_nest_end(record, nest);
}

static int ep_dump_list_endpoint(struct xcomm_id_node *id_node, void *walk)
{
	struct xcomm_record record;

	xcomm_walk_record(walk, &record);
	xcomm_put_endpoint(&record, container_of(id_node, struct xcomm_ep, handle));
	return xcomm_record_end(&record);
}

static int ep_dump_list_endpoints(struct xcomm_walk *walk)
{
	return xcomm_id_tree_visit(&walk->worker->endpoints, &walk->position, ep_dump_list_endpoint,
				   walk);
}

int xcomm_dump_endpoints(struct sk_buff *skb, struct netlink_callback *cb)
{
	return xcomm_walk_workers(skb, cb, ep_dump_list_endpoints);
}

/* The handle stays the program's to close, as after any failure. */
static int ep_dump_act(struct xcomm_ep *ep, u8 transport)
{
	if (!transport)
		xcomm_ep_end(ep, -ECONNABORTED);
	else if (ep_dump_state(ep) != XCOMM_STATE_READY)
		return -ENOTCONN;
	else if (!xcomm_may_ever_move(ep, transport))
		return -EPROTONOSUPPORT;
	else if (transport != ep->info.transport || ep->is_moving)
		xcomm_ep_want_move(ep, transport);
	return 0;
}

static int ep_dump_act_in(struct xcomm_worker *worker, xcomm_handle handle, u8 transport)
{
	struct xcomm_id_node *id_node;
	unsigned int noio;
	int err = -ENOENT;

	if (mutex_lock_killable(&worker->loop.lock))
		return -EINTR;
	id_node = xcomm_id_tree_find(&worker->endpoints, handle);
	if (id_node) {
		/* The worker may be a filesystem's. */
		noio = memalloc_noio_save();
		err = ep_dump_act(container_of(id_node, struct xcomm_ep, handle), transport);
		memalloc_noio_restore(noio);
		worker->loop.kick(&worker->loop, true);
	}
	mutex_unlock(&worker->loop.lock);
	return err;
}

static int ep_dump_act_anywhere(const struct xcomm_reader *reader, xcomm_handle handle,
				u8 transport)
{
	struct xcomm_worker *worker;
	unsigned long number = 0;
	int err = -ENOENT;

	for (; err == -ENOENT && (worker = xcomm_reader_next_worker(reader, &number)); number++) {
		err = ep_dump_act_in(worker, handle, transport);
		xcomm_worker_put(worker);
	}
	return err;
}

/* The walk's position is the id, and its stage the transport to move to, or zero to close. */
static int ep_dump_start_acting(struct netlink_callback *cb)
{
	const struct genl_info *info = cb->data;
	int err = xcomm_walk_start(cb);
	struct xcomm_walk *walk;

	if (err)
		return err;
	walk = xcomm_walk_resume(NULL, cb);
	walk->position = nla_get_u64(info->attrs[XCOMM_A_ID]);
	if (info->genlhdr->cmd == XCOMM_CMD_MOVE_ENDPOINT)
		walk->stage = nla_get_u32(info->attrs[XCOMM_A_TRANSPORT]);
	return 0;
}

static int ep_dump_finish_acting(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct xcomm_walk *walk = xcomm_walk_resume(skb, cb);
	u64 id = walk->position;
	int err = -ENOENT;

	if (xcomm_walk_defer(walk))
		return skb->len;
	if (id == xcomm_handle_number(id))
		err = ep_dump_act_anywhere(&walk->reader, xcomm_handle_of(XCOMM_HANDLE_EP, id),
					   walk->stage);
	if (err == -ENOENT)
		NL_SET_ERR_MSG(cb->extack, "there is no such endpoint");
	if (err == -ENOTCONN)
		NL_SET_ERR_MSG(cb->extack, "the endpoint is not ready");
	if (err == -EPROTONOSUPPORT)
		NL_SET_ERR_MSG(cb->extack,
			       "it can move only to rdma or ud, if both sides may use that");
	return err;
}

/* It needs engine locks, which only a dump can wait for without generic netlink's lock. */
int xcomm_act_on_endpoint(struct sk_buff *request, struct genl_info *info)
{
	struct netlink_dump_control control = {
		.start = ep_dump_start_acting,
		.dump = ep_dump_finish_acting,
		.done = xcomm_walk_done,
		.data = info,
	};

	if (GENL_REQ_ATTR_CHECK(info, XCOMM_A_ID))
		return xcomm_refuse(info, -EINVAL, "the endpoint's id is missing");
	if (info->genlhdr->cmd == XCOMM_CMD_MOVE_ENDPOINT &&
	    GENL_REQ_ATTR_CHECK(info, XCOMM_A_TRANSPORT))
		return xcomm_refuse(info, -EINVAL, "the transport is missing");
	return netlink_dump_start(request->sk, request, info->nlhdr, &control);
}
