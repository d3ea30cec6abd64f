// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receiving active messages. Each is copied out of xcomm's arena, since the program may write to
 * it and keep it for ever. A payload that the handler must find in place, but that xcomm has left
 * at the sender, is fetched first, and holds back its endpoint's later messages.
 */
#include <endian.h>

#include "copy.h"
#include "request.h"

/* The worker keeps one buffer of this size for the next message. */
#define SPARE_ROOM 1024

/* The payload follows, and then the header. */
struct xucp_am {
	void *memory;

	STAILQ_ENTRY(xucp_am) held_entry;
	xcomm_handle link;
	xcomm_handle msg; /* of a payload that is still at the sender, or zero */
	size_t length, header_length;
	const char *header;
	struct xucp_am_trailer trailer;
	bool is_small, is_fetching, is_lost;
	bool is_in_handler, is_used_up;
};

static bool is_rendezvous(const struct xucp_am *am)
{
	return le16toh(am->trailer.flags) & UCP_AM_SEND_FLAG_RNDV;
}

static __attribute_noinline__ struct xucp_am *allocate_am(struct ucp_worker *worker, size_t room)
{
	size_t alignment = worker->am_alignment, slack = sizeof(struct xucp_am) + alignment;
	void *memory = xucp_must(xucp_alloc(worker, slack + MIN(MAX(room, SPARE_ROOM), SSIZE_MAX)));
	struct xucp_am *am = (struct xucp_am *)(((uintptr_t)memory + slack) & -alignment) - 1;

	am->memory = memory;
	am->is_small = room <= SPARE_ROOM;
	return am;
}

static __always_inline void free_am(struct ucp_worker *worker, struct xucp_am *am)
{
	if (likely(am->is_small && !worker->spare_am))
		worker->spare_am = am;
	else
		xucp_free(am->memory);
}

static int issue_discard(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	return xcomm_msg_discard(req->worker->xcomm, req->on.handle, user_data, flags);
}

static __attribute_noinline__ void discard_later(struct ucp_worker *worker, xcomm_handle msg)
{
	static const struct xucp_op discard = { .issue = issue_discard, .done = xucp_own_done };
	struct xucp_request *req = xucp_request_own(worker, &discard);

	req->on.handle = msg;
	xucp_post(req);
}

void xucp_am_discard(struct ucp_worker *worker, xcomm_handle msg, uint32_t flags)
{
	if (unlikely(xcomm_msg_discard(worker->xcomm, msg, 0, XCOMM_QUIET | flags)))
		discard_later(worker, msg);
}

static void answer_sender(struct ucp_worker *worker, const struct xucp_am *am, ucs_status_t status)
{
	static const struct xucp_op answer = {
		.issue = xucp_issue_control,
		.done = xucp_own_done,
		.backlog = XUCP_SENDS,
	};
	struct xucp_request *req = xucp_request_own(worker, &answer);

	req->on.handle = am->link;
	req->on.control =
		(struct xucp_control){ am->trailer.cookie, status, XUCP_CONTROL_ANSWER, {} };
	xucp_post(req);
}

/* Tells the sender of a rendezvous, and lets go of a payload that nobody has asked for. */
static __always_inline void use_up(struct ucp_worker *worker, struct xucp_am *am,
				   ucs_status_t status)
{
	if (unlikely(is_rendezvous(am)))
		answer_sender(worker, am, status);
	if (unlikely(am->msg))
		xucp_am_discard(worker, am->msg, 0);
	am->is_used_up = true;
	if (!am->is_in_handler)
		free_am(worker, am);
}

static __always_inline const struct xucp_am_handler *handler_of(const struct ucp_worker *worker,
								uint16_t id)
{
	static const struct xucp_am_handler none;

	return likely(id < worker->nr_am_handlers) ? &worker->am_handlers[id] : &none;
}

/* An endpoint from a socket address is gone once the program has closed it. */
static struct ucp_ep *find_reply_ep(struct ucp_worker *worker, const struct xucp_am *am)
{
	struct ucp_ep *ep = xucp_ep_of(worker, am->link);

	if (!ep || (ep->is_closed && !ep->by_address))
		return NULL;
	xucp_ep_hold(ep);
	return ep;
}

static __attribute_noinline__ ucs_status_t run_old_handler(struct ucp_worker *worker,
							   struct xucp_am *am,
							   struct ucp_ep *reply_ep)
{
	uint16_t id = le16toh(am->trailer.id);
	const struct xucp_am_handler *handler = handler_of(worker, id);

	if (!handler->old_callback || am->msg) {
		xucp_log(UCS_LOG_LEVEL_WARN, "an active message with the id %u has no handler", id);
		return UCS_ERR_INVALID_PARAM;
	}
	/* It knows of no rendezvous, and may keep the data. */
	if (is_rendezvous(am))
		answer_sender(worker, am, UCS_OK);
	am->trailer.flags = 0;
	return handler->old_callback(handler->arg, am + 1, am->length, reply_ep,
				     UCP_CB_PARAM_FLAG_DATA);
}

static __always_inline ucs_status_t run_handler(struct ucp_worker *worker, struct xucp_am *am)
{
	const struct xucp_am_handler *handler = handler_of(worker, le16toh(am->trailer.id));
	ucp_am_recv_param_t param = { is_rendezvous(am) ? UCP_AM_RECV_ATTR_FLAG_RNDV :
							  UCP_AM_RECV_ATTR_FLAG_DATA,
				      NULL };

	if (le16toh(am->trailer.flags) & UCP_AM_SEND_FLAG_REPLY) {
		param.recv_attr |= UCP_AM_RECV_ATTR_FIELD_REPLY_EP;
		param.reply_ep = find_reply_ep(worker, am);
		if (!param.reply_ep)
			return UCS_ERR_CANCELED;
	}
	if (unlikely(!handler->callback))
		return run_old_handler(worker, am, param.reply_ep);
	return handler->callback(handler->arg, am->header, am->header_length, am + 1, am->length,
				 &param);
}

static __always_inline void deliver_am(struct ucp_worker *worker, struct xucp_am *am)
{
	ucs_status_t status = run_handler(worker, am);

	am->is_in_handler = false;
	if (unlikely(am->is_used_up))
		free_am(worker, am);
	else if (status != UCS_INPROGRESS)
		use_up(worker, am, status);
}

static void prefetch_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	struct ucp_worker *worker = req->worker;
	struct xucp_am *am = req->on.object;
	struct ucp_ep *ep = req->ep;

	am->is_fetching = false;
	am->is_lost = event->status;
	ep->refs++;
	xucp_own_done(req, event);
	while ((am = STAILQ_FIRST(&ep->held_ams)) && !am->is_fetching) {
		STAILQ_REMOVE_HEAD(&ep->held_ams, held_entry);
		worker->nr_held_ams--;
		/* Its send fails too. */
		if (am->is_lost)
			free_am(worker, am);
		else
			deliver_am(worker, am);
	}
	xucp_ep_put(ep);
}

static __attribute_noinline__ void deliver_in_turn(struct ucp_worker *worker, struct xucp_am *am,
						   bool prefetches)
{
	static const struct xucp_op prefetch = { .issue = xucp_issue_claimed,
						 .done = prefetch_done };
	struct ucp_ep *ep = prefetches || worker->nr_held_ams ? xucp_ep_of(worker, am->link) : NULL;
	struct xucp_request *req;

	if (!ep && prefetches) {
		am->is_in_handler = false;
		use_up(worker, am, UCS_ERR_CANCELED);
		return;
	}
	if (!ep || (!prefetches && STAILQ_EMPTY(&ep->held_ams))) {
		deliver_am(worker, am);
		return;
	}
	STAILQ_INSERT_TAIL(&ep->held_ams, am, held_entry);
	worker->nr_held_ams++;
	am->is_lost = false;
	am->is_fetching = prefetches;
	if (!prefetches)
		return;
	req = xucp_request_own(worker, &prefetch);
	req->buffer = (struct xucp_buffer){ .addr = am + 1, .length = am->length };
	req->on.handle = am->msg;
	req->on.object = am;
	am->msg = 0;
	xucp_attach(req, ep, XUCP_FETCHING);
	xucp_post(req);
}

/* With room for @payload bytes. */
static __always_inline struct xucp_am *copy_record(struct ucp_worker *worker,
						   const struct xcomm_am *record, xcomm_handle link,
						   size_t payload)
{
	size_t header_length = record->header_length - sizeof(struct xucp_am_trailer);
	size_t offset = roundup(payload, sizeof(uint64_t));
	struct xucp_am *am = worker->spare_am;

	if (likely(am && offset + header_length <= SPARE_ROOM))
		worker->spare_am = NULL;
	else
		am = allocate_am(worker, offset + header_length);
	am->link = link;
	am->msg = 0;
	am->length = record->length;
	am->header_length = header_length;
	am->header = (char *)(am + 1) + offset;
	am->is_in_handler = true;
	am->is_used_up = false;
	memcpy(&am->trailer, record->data + header_length, sizeof(am->trailer));
	if (header_length)
		memcpy((char *)am->header, record->data, header_length);
	return am;
}

static __attribute_noinline__ void
arrive_without_payload(struct ucp_worker *worker, const struct xcomm_am *record, xcomm_handle link)
{
	struct xucp_am_trailer trailer;
	struct xucp_am *am;
	bool prefetches;

	if (record->header_length < sizeof(trailer) || record->length > SSIZE_MAX) {
		xucp_log(UCS_LOG_LEVEL_ERROR, "an active message is not from xcomm's libucp");
		xucp_am_discard(worker, record->msg, 0);
		return;
	}
	memcpy(&trailer, record->data + record->header_length - sizeof(trailer), sizeof(trailer));
	prefetches = !(le16toh(trailer.flags) & UCP_AM_SEND_FLAG_RNDV) ||
		     handler_of(worker, le16toh(trailer.id))->old_callback;
	am = copy_record(worker, record, link, prefetches ? record->length : 0);
	am->msg = record->msg;
	deliver_in_turn(worker, am, prefetches);
}

XUCP_HOT void xucp_am_arrived(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	const struct xcomm_am *record = xcomm_am_of(worker->xcomm, event);
	struct xucp_am *am;

	if (unlikely(!(record->flags & XCOMM_AM_WHOLE) ||
		     record->header_length < sizeof(struct xucp_am_trailer))) {
		arrive_without_payload(worker, record, event->handle);
		return;
	}
	am = copy_record(worker, record, event->handle, record->length);
	copy_bytes(am + 1, record->data + record->payload_offset, record->length);
	xucp_am_discard(worker, record->msg, XCOMM_MORE);
	/* Leaving the flags to the other path saves this one their tests. */
	if (unlikely(worker->nr_held_ams | am->trailer.flags))
		deliver_in_turn(worker, am, false);
	else
		deliver_am(worker, am);
}

void ucp_am_data_release(ucp_worker_h worker, void *data)
{
	xucp_guard(worker);

	use_up(worker, (struct xucp_am *)data - 1, UCS_OK);
}

static void fetch_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	xucp_complete(req, XUCP_LENGTH_CALLBACK, xucp_received(req, event));
}

static void copy_done(struct xucp_request *req, const struct xcomm_completion *event)
{
	xucp_complete(req, XUCP_LENGTH_CALLBACK, req->am.answer);
}

static const struct xucp_op am_fetch = {
	.name = "receive of an active message's data",
	.issue = xucp_issue_claimed,
	.done = fetch_done,
};

static const struct xucp_op am_copy = {
	.name = "receive of an active message's data",
	.done = copy_done,
};

static ucs_status_ptr_t fetch_payload(struct ucp_worker *worker, struct xucp_am *am, void *buffer,
				      size_t count, const ucp_request_param_t *param)
{
	struct xucp_request *req;
	ucs_status_t status = xucp_request_open(worker, &am_fetch, buffer, count, param, &req);

	if (status)
		return UCS_STATUS_PTR(status);
	req->on.handle = am->msg;
	am->msg = 0;
	/* The sender may close as soon as the payload has gone, and so refuse a later answer. */
	answer_sender(worker, am, UCS_OK);
	am->trailer.flags = 0;
	xucp_post(req);
	return req + 1;
}

/* Programs count on the callback after a rendezvous, unless they ask for no bytes of it. */
static ucs_status_ptr_t copy_payload(struct ucp_worker *worker, struct xucp_am *am, void *addr,
				     size_t count, const ucp_request_param_t *param)
{
	size_t length = is_rendezvous(am) && !count ? 0 : am->length;
	struct xucp_buffer buffer;
	struct xucp_request *req;
	ucs_status_t status =
		xucp_buffer_open(&buffer, addr, count, xucp_param_datatype(param), false);

	if (!status)
		status = length > buffer.length ? UCS_ERR_MESSAGE_TRUNCATED :
						  xucp_buffer_append(&buffer, am + 1, length);
	xucp_buffer_close(&buffer, 0);
	if (!(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) &&
	    !(is_rendezvous(am) && count)) {
		if (param->op_attr_mask & UCP_OP_ATTR_FIELD_RECV_INFO)
			*param->recv_info.length = length;
		return UCS_STATUS_PTR(status);
	}
	req = xucp_request_new(worker, &am_copy, param);
	if (!req)
		return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
	req->info.length = length;
	req->am.answer = status;
	xucp_defer(req, 0);
	return req + 1;
}

ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void *data, void *buffer, size_t count,
				      const ucp_request_param_t *param)
{
	struct xucp_am *am = (struct xucp_am *)data - 1;
	ucs_status_ptr_t result;

	xucp_guard(worker);
	if (am->is_used_up)
		return UCS_STATUS_PTR(xucp_invalid("the data has been received or released"));
	result = am->msg && count ? fetch_payload(worker, am, buffer, count, param) :
				    copy_payload(worker, am, buffer, count, param);
	use_up(worker, am, UCS_OK);
	return result;
}
