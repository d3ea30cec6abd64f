// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Receiving from a stream. Bytes go straight to the first receive if they can, and otherwise wait
 * in chunks. While the program keeps posting receives, a large chunk stays at its sender until its
 * turn, which saves a copy. It is fetched once a progress call finds no receive.
 */
#include "request.h"

/* Fetching smaller ones one by one would leave the link idle for much of the time. */
#define LEAST_UNFETCHED (256 << 10)

struct xucp_chunk {
	STAILQ_ENTRY(xucp_chunk) entry;
	size_t length, taken;
	xcomm_handle msg; /* until it is fetched */
	int status; /* -EINPROGRESS until its bytes are here */
	max_align_t bytes[];
};

/* Returns NULL if the next bytes are not here, or never will be. */
static struct xucp_chunk *first_chunk(const struct xucp_stream *stream)
{
	struct xucp_chunk *chunk = STAILQ_FIRST(&stream->chunks);

	return chunk && !chunk->status && !stream->gap ? chunk : NULL;
}

static size_t room_in(const struct xucp_request *req)
{
	return req->buffer.length - req->buffer.done;
}

static void fill_from_chunks(struct xucp_stream *stream, struct xucp_request *req)
{
	struct xucp_chunk *chunk;

	while (!req->stream.status && room_in(req) && (chunk = first_chunk(stream))) {
		size_t part = MIN(chunk->length - chunk->taken, room_in(req));

		req->stream.status =
			xucp_buffer_append(&req->buffer, (char *)chunk->bytes + chunk->taken, part);
		chunk->taken += part;
		if (chunk->taken < chunk->length)
			break;
		STAILQ_REMOVE_HEAD(&stream->chunks, entry);
		xucp_free(chunk);
	}
}

static bool has_enough(const struct xucp_request *req)
{
	const struct xucp_buffer *buffer = &req->buffer;

	if (req->stream.status || !room_in(req))
		return true;
	return buffer->done && !req->stream.waits_for_all &&
	       !(xucp_is_contiguous(buffer->datatype) &&
		 buffer->done % (buffer->datatype >> UCP_DATATYPE_SHIFT));
}

/* Gives the receive what is there. Returns whether it has ended, with its stream.status. */
static bool serve_receive(struct ucp_ep *ep, struct xucp_request *req)
{
	struct xucp_stream *stream = &ep->stream;
	const struct xucp_chunk *next;
	int err;

	fill_from_chunks(stream, req);
	if (has_enough(req))
		return true;
	next = STAILQ_FIRST(&stream->chunks);
	err = stream->gap ?: next && !ep->is_closed ? next->status : stream->end;
	if (!err || err == -EINPROGRESS)
		return false;
	req->stream.status = xucp_ep_status(ep, err);
	return true;
}

static void end_receive(struct xucp_request *req)
{
	req->flags |= XUCP_PUSHING;
	req->ep->stream.nr_ending++;
	xucp_defer(req, 0);
}

static XUCP_HOT void stream_recv_done(struct xucp_request *req,
				      const struct xcomm_completion *event)
{
	req->ep->stream.nr_ending--;
	req->info.length = req->buffer.done;
	xucp_buffer_close(&req->buffer, 0);
	xucp_detach(req);
	xucp_complete(req, XUCP_LENGTH_CALLBACK, req->stream.status);
}

static void set_ready(struct ucp_ep *ep, bool is_ready)
{
	if (is_ready && !ep->stream.is_ready)
		TAILQ_INSERT_TAIL(&ep->worker->ready_streams, ep, stream.ready_entry);
	if (!is_ready && ep->stream.is_ready)
		TAILQ_REMOVE(&ep->worker->ready_streams, ep, stream.ready_entry);
	ep->stream.is_ready = is_ready;
}

/* It went into the chunk on.object or, without one, into the first receive. */
static void stream_fetch_done(struct xucp_request *fetch, const struct xcomm_completion *event)
{
	struct xucp_chunk *chunk = fetch->on.object;
	struct ucp_ep *ep = fetch->ep;

	if (chunk) {
		chunk->status = event->status;
	} else {
		ep->stream.nr_direct--;
		ep->stream.gap = ep->stream.gap ?: event->status;
		if (event->status)
			TAILQ_FIRST(&ep->stream.receives)->stream.status =
				xucp_ep_status(ep, event->status);
	}
	xucp_stream_update(ep);
	xucp_own_done(fetch, event);
}

static void post_fetch(struct ucp_ep *ep, xcomm_handle msg, void *addr, size_t length,
		       struct xucp_chunk *chunk)
{
	static const struct xucp_op stream_fetch = { .issue = xucp_issue_claimed,
						     .done = stream_fetch_done };
	struct xucp_request *fetch = xucp_request_own(ep->worker, &stream_fetch);

	fetch->buffer = (struct xucp_buffer){ .addr = addr, .length = length };
	fetch->on.handle = msg;
	fetch->on.object = chunk;
	xucp_attach(fetch, ep, XUCP_FETCHING);
	xucp_post(fetch);
}

static bool fits_receive(const struct xucp_request *req, size_t length)
{
	return req && xucp_is_contiguous(req->buffer.datatype) && length <= room_in(req);
}

static void fetch_into_receive(struct ucp_ep *ep, xcomm_handle msg, size_t length)
{
	struct xucp_buffer *buffer = &TAILQ_FIRST(&ep->stream.receives)->buffer;

	post_fetch(ep, msg, buffer->addr + buffer->done, length, NULL);
	buffer->done += length;
	ep->stream.nr_direct++;
}

/* Returns its handle, which the caller must use up. */
static xcomm_handle take_handle(struct xucp_stream *stream, struct xucp_chunk *chunk)
{
	xcomm_handle msg = chunk->msg;

	chunk->msg = 0;
	stream->nr_unfetched--;
	return msg;
}

static void fetch_into_chunk(struct ucp_ep *ep, struct xucp_chunk *chunk)
{
	post_fetch(ep, take_handle(&ep->stream, chunk), chunk->bytes, chunk->length, chunk);
}

static void fetch_all(struct ucp_ep *ep)
{
	for (struct xucp_chunk *chunk = STAILQ_FIRST(&ep->stream.chunks); ep->stream.nr_unfetched;
	     chunk = STAILQ_NEXT(chunk, entry))
		if (chunk->msg)
			fetch_into_chunk(ep, chunk);
}

/* The chunks that are next in line, unless the first receive is about to end. */
static __attribute_noinline__ void fetch_for_receive(struct ucp_ep *ep)
{
	struct xucp_stream *stream = &ep->stream;
	struct xucp_request *req = TAILQ_FIRST(&stream->receives);
	struct xucp_chunk *chunk;

	while ((chunk = STAILQ_FIRST(&stream->chunks)) && chunk->msg && !stream->gap &&
	       fits_receive(req, chunk->length)) {
		STAILQ_REMOVE_HEAD(&stream->chunks, entry);
		fetch_into_receive(ep, take_handle(stream, chunk), chunk->length);
		xucp_free(chunk);
	}
	if (chunk && chunk->msg && !stream->nr_direct)
		fetch_all(ep);
}

static __attribute_noinline__ void update_unfetched(struct ucp_ep *ep)
{
	if (ep->is_closed) {
		fetch_all(ep);
	} else if (!TAILQ_EMPTY(&ep->stream.receives)) {
		fetch_for_receive(ep);
	} else if (!ep->stream.is_idle) {
		ep->stream.is_idle = true;
		ep->refs++;
		SLIST_INSERT_HEAD(&ep->worker->idle_streams, ep, stream.idle_entry);
	}
}

/* As a progress call begins. The program has had its chance to post the next receive. */
void xucp_streams_fetch_idle(struct ucp_worker *worker)
{
	struct ucp_ep *ep;

	while ((ep = SLIST_FIRST(&worker->idle_streams))) {
		SLIST_REMOVE_HEAD(&worker->idle_streams, stream.idle_entry);
		ep->stream.is_idle = false;
		if (TAILQ_EMPTY(&ep->stream.receives))
			fetch_all(ep);
		xucp_ep_put(ep);
	}
}

/* After any change. ucp_stream_worker_poll() names an endpoint once each time that more comes. */
void xucp_stream_update(struct ucp_ep *ep)
{
	struct xucp_stream *stream = &ep->stream;
	struct xucp_request *req;
	struct xucp_chunk *chunk;

	while (ep->is_closed && (chunk = STAILQ_FIRST(&stream->chunks)) &&
	       chunk->status != -EINPROGRESS) {
		STAILQ_REMOVE_HEAD(&stream->chunks, entry);
		xucp_free(chunk);
	}
	while (!stream->nr_direct && (req = TAILQ_FIRST(&stream->receives)) &&
	       serve_receive(ep, req)) {
		TAILQ_REMOVE(&stream->receives, req, queue_entry);
		end_receive(req);
	}
	if (unlikely(stream->nr_unfetched))
		update_unfetched(ep);
	set_ready(ep, ep->is_held && first_chunk(stream));
}

/* Receives get @err, once they have had the chunks. */
void xucp_stream_end(struct ucp_ep *ep, int err)
{
	struct xucp_request *req;

	ep->stream.end = ep->stream.end ?: err;
	TAILQ_FOREACH(req, &ep->stream.receives, queue_entry)
		req->flags |= XUCP_PUSHING;
	xucp_stream_update(ep);
}

static struct xucp_chunk *add_chunk(struct ucp_ep *ep, size_t length, int status)
{
	struct xucp_chunk *chunk =
		xucp_must(xucp_alloc(ep->worker, sizeof(*chunk) + MIN(length, SSIZE_MAX)));

	*chunk = (struct xucp_chunk){ .length = length, .status = status };
	STAILQ_INSERT_TAIL(&ep->stream.chunks, chunk, entry);
	return chunk;
}

/* The receive that is next in line for bytes that have just come, or NULL. */
static struct xucp_request *waiting_receive(const struct xucp_stream *stream)
{
	return STAILQ_EMPTY(&stream->chunks) && !stream->gap ? TAILQ_FIRST(&stream->receives) :
							       NULL;
}

static void take_bytes(struct ucp_ep *ep, const char *bytes, size_t length)
{
	struct xucp_request *req = waiting_receive(&ep->stream);
	size_t part = req ? MIN(length, room_in(req)) : 0;

	if (part)
		req->stream.status = xucp_buffer_append(&req->buffer, bytes, part);
	if (part < length)
		memcpy(add_chunk(ep, length - part, 0)->bytes, bytes + part, length - part);
}

static __attribute_noinline__ void take_message(struct ucp_ep *ep, xcomm_handle msg, size_t length)
{
	struct xucp_stream *stream = &ep->stream;
	struct xucp_chunk *chunk;

	if (fits_receive(waiting_receive(stream), length)) {
		fetch_into_receive(ep, msg, length);
		return;
	}
	chunk = add_chunk(ep, length, -EINPROGRESS);
	chunk->msg = msg;
	stream->nr_unfetched++;
	if (length < LEAST_UNFETCHED || TAILQ_EMPTY(&stream->receives))
		fetch_into_chunk(ep, chunk);
}

XUCP_HOT void xucp_stream_arrived(struct ucp_worker *worker, const struct xcomm_completion *event)
{
	const struct xcomm_am *record = xcomm_am_of(worker->xcomm, event);
	struct ucp_ep *ep = xucp_ep_of(worker, event->handle);

	if (!ep || ep->is_closed || ep->stream.end) {
		xucp_am_discard(worker, record->msg, 0);
		return;
	}
	if (record->flags & XCOMM_AM_WHOLE) {
		take_bytes(ep, (const char *)record->data + record->payload_offset, record->length);
		xucp_am_discard(worker, record->msg, XCOMM_MORE);
	} else {
		take_message(ep, record->msg, record->length);
	}
	xucp_stream_update(ep);
}

/* Whether a call may return bytes, which must not pass those of an earlier receive. */
static bool is_next(const struct xucp_stream *stream)
{
	return TAILQ_EMPTY(&stream->receives) && !stream->nr_ending;
}

static bool has_bytes(const struct xucp_stream *stream, size_t length)
{
	if (!is_next(stream))
		return false;
	for (const struct xucp_chunk *chunk = first_chunk(stream); chunk && !chunk->status;
	     chunk = STAILQ_NEXT(chunk, entry)) {
		if (chunk->length - chunk->taken >= length)
			return true;
		length -= chunk->length - chunk->taken;
	}
	return false;
}

XUCP_HOT ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void *buffer, size_t count,
					      size_t *length, const ucp_request_param_t *param)
{
	static const struct xucp_op stream_recv = { .name = "stream receive",
						    .done = stream_recv_done,
						    .is_brief = true };
	bool is_forced = param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL, has_ended;
	struct xucp_stream *stream = &ep->stream;
	struct xucp_request *req;
	ucs_status_t status;

	xucp_guard(ep->worker);
	req = xucp_request_get(ep->worker, &stream_recv, param);
	if (!req)
		return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
	req->stream.status = UCS_OK;
	req->stream.waits_for_all = xucp_param_flags(param) & UCP_STREAM_RECV_FLAG_WAITALL;
	status = xucp_buffer_open(&req->buffer, buffer, count, xucp_param_datatype(param), false);
	if (!status && is_forced && !has_bytes(stream, req->buffer.length))
		status = UCS_ERR_NO_RESOURCE;
	if (status)
		return xucp_request_abandon(req, status);

	has_ended = TAILQ_EMPTY(&stream->receives) && serve_receive(ep, req);
	if (!first_chunk(stream))
		set_ready(ep, false);
	if (has_ended && is_next(stream) && !(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL)) {
		*length = req->buffer.done;
		return xucp_request_abandon(req, req->stream.status);
	}
	xucp_attach(req, ep, 0);
	if (has_ended) {
		end_receive(req);
		return req + 1;
	}
	TAILQ_INSERT_TAIL(&stream->receives, req, queue_entry);
	if (unlikely(stream->nr_unfetched))
		fetch_for_receive(ep);
	return req + 1;
}

ucs_status_ptr_t ucp_stream_recv_data_nb(ucp_ep_h ep, size_t *length)
{
	struct xucp_chunk *chunk;

	xucp_guard(ep->worker);
	chunk = is_next(&ep->stream) ? first_chunk(&ep->stream) : NULL;
	if (!chunk)
		return NULL;
	STAILQ_REMOVE_HEAD(&ep->stream.chunks, entry);
	if (!first_chunk(&ep->stream))
		set_ready(ep, false);
	*length = chunk->length - chunk->taken;
	if (chunk->taken)
		memmove(chunk->bytes, (char *)chunk->bytes + chunk->taken, *length);
	return chunk->bytes;
}

void ucp_stream_data_release(ucp_ep_h ep, void *data)
{
	xucp_guard(ep->worker);

	xucp_free(container_of(data, struct xucp_chunk, bytes));
}

ssize_t ucp_stream_worker_poll(ucp_worker_h worker, ucp_stream_poll_ep_t *eps, size_t max,
			       unsigned int flags)
{
	struct ucp_ep *ep;
	size_t count = 0;

	xucp_guard(worker);
	while (count < max && (ep = TAILQ_FIRST(&worker->ready_streams))) {
		set_ready(ep, false);
		eps[count++] = (ucp_stream_poll_ep_t){ .ep = ep, .user_data = ep->user_data };
	}
	return count;
}
