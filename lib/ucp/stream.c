// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Streams. In UCX a send never waits for a receive, so progress reads whatever has come into
 * chunks. Small and scattered receives are filled from those, and xcomm fills large ones itself.
 */
#include "request.h"

#define LEAST_DIRECT 4096
#define LEAST_CHUNK (8 << 10)
#define MOST_CHUNK (4 << 20)

struct xucp_chunk {
	STAILQ_ENTRY(xucp_chunk) entry;
	size_t length, taken;
	max_align_t bytes[];
};

static int issue_stream_send(struct xucp_request *req, uint64_t user_data, uint32_t flags)
{
	const struct xucp_buffer *buffer = &req->buffer;

	if (xucp_buffer_is_iov(buffer))
		return xcomm_stream_sendv(req->worker->xcomm, req->ep->own.handle, buffer->addr,
					  buffer->count, user_data, flags);
	return xcomm_stream_send(req->worker->xcomm, req->ep->own.handle, xucp_buffer_bytes(buffer),
				 buffer->length, user_data, flags);
}

static const struct xucp_op stream_send = {
	.name = "stream send",
	.issue = issue_stream_send,
	.done = xucp_send_done,
	.backlog = XUCP_SENDS,
	.channel = XUCP_STREAM,
	.reads = true,
	.injects = true,
	.pushes = true,
};

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
				     const ucp_request_param_t *param)
{
	struct xucp_request *req;
	size_t length = count;
	ucs_status_t status;

	xucp_guard(ep->worker);
	if (xucp_count_bytes(param, &length) && xucp_may_inject(ep, XUCP_STREAM, length, param) &&
	    !xcomm_stream_send(ep->worker->xcomm, ep->own.handle, buffer, length, 0, XUCP_INJECTED))
		return NULL;
	status = xucp_request_open(ep->worker, &stream_send, buffer, count, param, &req);
	return status ? UCS_STATUS_PTR(status) : xucp_send(ep, req, param);
}

static xcomm_handle incoming_link(const struct ucp_ep *ep)
{
	return ep->other.handle ?: ep->own.handle;
}

static void drop_first_chunk(struct xucp_stream *stream)
{
	struct xucp_chunk *chunk = STAILQ_FIRST(&stream->chunks);

	STAILQ_REMOVE_HEAD(&stream->chunks, entry);
	xucp_free(chunk);
}

static ucs_status_t fill_from_chunks(struct xucp_stream *stream, struct xucp_buffer *buffer)
{
	ucs_status_t status = UCS_OK;
	struct xucp_chunk *chunk;

	while (!status && buffer->done < buffer->length &&
	       (chunk = STAILQ_FIRST(&stream->chunks))) {
		size_t part = MIN(chunk->length - chunk->taken, buffer->length - buffer->done);

		status = xucp_buffer_append(buffer, (char *)chunk->bytes + chunk->taken, part);
		chunk->taken += part;
		if (chunk->taken == chunk->length)
			drop_first_chunk(stream);
	}
	return status;
}

/* Gives the receive what is there. Returns its status, which may be UCS_INPROGRESS. */
static ucs_status_t serve_receive(struct ucp_ep *ep, struct xucp_request *req)
{
	struct xucp_buffer *buffer = &req->buffer;
	ucs_status_t status = fill_from_chunks(&ep->stream, buffer);

	if (status || buffer->done == buffer->length)
		return status;
	if (buffer->done && !req->stream.waits_for_all &&
	    !(xucp_is_contiguous(buffer->datatype) &&
	      buffer->done % (buffer->datatype >> UCP_DATATYPE_SHIFT)))
		return UCS_OK;
	return ep->stream.end ? xucp_ep_status(ep, ep->stream.end) : UCS_INPROGRESS;
}

static void end_receive(struct xucp_request *req, ucs_status_t status)
{
	req->stream.status = status;
	req->flags |= XUCP_PUSHING;
	xucp_defer(req, 0);
}

static void stream_recv_done(struct xucp_request *req, const struct xcomm_completion *event)
{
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

/* A read goes into the chunk on.object or, without one, into the first receive. */
static void serve_receives(struct ucp_ep *ep)
{
	struct xucp_stream *stream = &ep->stream;
	struct xucp_request *req;

	if (stream->read && !stream->read->on.object)
		return;
	while ((req = TAILQ_FIRST(&stream->receives))) {
		ucs_status_t status = serve_receive(ep, req);

		if (status == UCS_INPROGRESS)
			break;
		TAILQ_REMOVE(&stream->receives, req, queue_entry);
		end_receive(req, status);
	}
}

/* It is named by ucp_stream_worker_poll() once for each time that more comes. */
void xucp_stream_announce(struct ucp_ep *ep)
{
	set_ready(ep, ep->is_held && !ep->is_closed && !STAILQ_EMPTY(&ep->stream.chunks));
}

static int issue_read(struct xucp_request *read, uint64_t user_data, uint32_t flags)
{
	return xcomm_stream_recv(read->worker->xcomm, incoming_link(read->ep), read->buffer.addr,
				 read->buffer.length, user_data, read->on.flags);
}

/* @size is that of the chunk, if it takes one. */
static void post_read(struct xucp_request *read, size_t size)
{
	const struct xucp_request *first = TAILQ_FIRST(&read->ep->stream.receives);
	struct xucp_chunk *chunk = NULL;

	if (first && xucp_is_contiguous(first->buffer.datatype) &&
	    first->buffer.length - first->buffer.done >= LEAST_DIRECT) {
		read->buffer.addr = first->buffer.addr + first->buffer.done;
		read->buffer.length = first->buffer.length - first->buffer.done;
		read->on.flags = first->stream.waits_for_all ? XCOMM_WAITALL : 0;
	} else {
		size = MIN(MAX(size, first ? first->buffer.length : 0), MOST_CHUNK);
		chunk = xucp_must(xucp_alloc(read->worker, sizeof(*chunk) + size));
		read->buffer.addr = chunk->bytes;
		read->buffer.length = size;
		read->on.flags = 0;
	}
	read->on.object = chunk;
	read->ep->stream.read = read;
	xucp_post(read);
}

/* Once the endpoint has failed, all that xcomm still holds is read. */
static bool wants_more(const struct ucp_ep *ep)
{
	return !ep->stream.is_dry && (ep->stream.is_draining || !TAILQ_EMPTY(&ep->stream.receives));
}

static void read_done(struct xucp_request *read, const struct xcomm_completion *event)
{
	struct xucp_chunk *chunk = read->on.object;
	struct ucp_ep *ep = read->ep;
	struct xucp_stream *stream = &ep->stream;

	stream->read = NULL;
	if (!chunk) {
		TAILQ_FIRST(&stream->receives)->buffer.done += event->length;
	} else if (event->length && !ep->is_closed && (ep->is_held || ep->is_paired)) {
		chunk->length = event->length;
		chunk->taken = 0;
		STAILQ_INSERT_TAIL(&stream->chunks, chunk, entry);
	} else {
		xucp_free(chunk);
	}
	if (event->status && event->status != -ECANCELED) {
		stream->is_dry = true;
		stream->end = stream->end ?: event->status;
	}
	serve_receives(ep);
	xucp_stream_announce(ep);
	/* The same request goes on, so that what waits for it sees the stream's end. */
	if (wants_more(ep))
		post_read(read,
			  stream->is_draining ? MAX(event->length * 2, LEAST_CHUNK) : LEAST_CHUNK);
	else
		xucp_own_done(read, event);
}

static void start_read(struct ucp_ep *ep, size_t size)
{
	static const struct xucp_op stream_read = { .issue = issue_read, .done = read_done };
	struct xucp_request *read;

	if (ep->stream.read || ep->stream.is_dry || !incoming_link(ep))
		return;
	read = xucp_request_own(ep->worker, &stream_read);
	xucp_attach(read, ep, XUCP_READING);
	post_read(read, size);
}

/* A link has come up. If it is the peer's own, the bytes will come there. */
void xucp_stream_relink(struct ucp_ep *ep, xcomm_handle link)
{
	if (ep->stream.read && link == ep->other.handle)
		xucp_cancel(ep->stream.read);
	else if (wants_more(ep))
		start_read(ep, LEAST_CHUNK);
}

void xucp_stream_drain(struct ucp_ep *ep)
{
	ep->stream.is_draining = true;
	start_read(ep, LEAST_CHUNK);
}

/* Receives get @err, once they have had the chunks. */
void xucp_stream_end(struct ucp_ep *ep, int err)
{
	struct xucp_request *req;

	ep->stream.end = ep->stream.end ?: err;
	TAILQ_FOREACH(req, &ep->stream.receives, queue_entry)
		req->flags |= XUCP_PUSHING;
	if (ep->stream.read)
		xucp_cancel(ep->stream.read);
	serve_receives(ep);
}

void xucp_stream_drop(struct ucp_ep *ep)
{
	while (!STAILQ_EMPTY(&ep->stream.chunks))
		drop_first_chunk(&ep->stream);
	set_ready(ep, false);
}

static int issue_watch(struct xucp_request *watch, uint64_t user_data, uint32_t flags)
{
	return xcomm_stream_ready(watch->worker->xcomm, user_data, flags);
}

static void watch_done(struct xucp_request *watch, const struct xcomm_completion *event)
{
	struct ucp_ep *ep = xucp_ep_of(watch->worker, event->handle);

	if (ep && event->length)
		start_read(ep, event->length);
	xucp_post(watch);
}

void xucp_stream_watch(struct ucp_worker *worker)
{
	static const struct xucp_op stream_watch = { .issue = issue_watch, .done = watch_done };

	xucp_post(xucp_request_own(worker, &stream_watch));
}

static bool has_streams(const struct ucp_worker *worker)
{
	return worker->context->features & UCP_FEATURE_STREAM;
}

static bool has_bytes(const struct xucp_stream *stream, size_t length)
{
	const struct xucp_chunk *chunk;

	STAILQ_FOREACH(chunk, &stream->chunks, entry)
	{
		if (chunk->length - chunk->taken >= length)
			return true;
		length -= chunk->length - chunk->taken;
	}
	return false;
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void *buffer, size_t count, size_t *length,
				     const ucp_request_param_t *param)
{
	static const struct xucp_op stream_recv = { .name = "stream receive",
						    .done = stream_recv_done };
	bool is_forced = param->op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL;
	struct xucp_stream *stream = &ep->stream;
	struct xucp_request *req;
	ucs_status_t status;

	xucp_guard(ep->worker);
	if (!has_streams(ep->worker))
		return UCS_STATUS_PTR(xucp_invalid("the context lacks UCP_FEATURE_STREAM"));
	req = xucp_request_new(ep->worker, &stream_recv, param);
	if (!req)
		return UCS_STATUS_PTR(UCS_ERR_NO_MEMORY);
	req->stream.waits_for_all = xucp_param_flags(param) & UCP_STREAM_RECV_FLAG_WAITALL;
	status = xucp_buffer_open(&req->buffer, buffer, count, xucp_param_datatype(param), false);
	if (!status && is_forced && !has_bytes(stream, req->buffer.length))
		status = UCS_ERR_NO_RESOURCE;
	if (status)
		return xucp_request_abandon(req, status);

	status = TAILQ_EMPTY(&stream->receives) ? serve_receive(ep, req) : UCS_INPROGRESS;
	if (STAILQ_EMPTY(&stream->chunks))
		set_ready(ep, false);
	if (status != UCS_INPROGRESS && !(param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL)) {
		*length = req->buffer.done;
		return xucp_request_abandon(req, status);
	}
	xucp_attach(req, ep, 0);
	if (status == UCS_INPROGRESS) {
		TAILQ_INSERT_TAIL(&stream->receives, req, queue_entry);
		start_read(ep, LEAST_CHUNK);
	} else {
		end_receive(req, status);
	}
	return req + 1;
}

ucs_status_ptr_t ucp_stream_recv_data_nb(ucp_ep_h ep, size_t *length)
{
	struct xucp_chunk *chunk;

	xucp_guard(ep->worker);
	if (!has_streams(ep->worker))
		return UCS_STATUS_PTR(xucp_invalid("the context lacks UCP_FEATURE_STREAM"));
	chunk = STAILQ_FIRST(&ep->stream.chunks);
	if (!chunk)
		return NULL;
	STAILQ_REMOVE_HEAD(&ep->stream.chunks, entry);
	if (STAILQ_EMPTY(&ep->stream.chunks))
		set_ready(ep, false);
	*length = chunk->length - chunk->taken;
	return memmove(chunk->bytes, (char *)chunk->bytes + chunk->taken, *length);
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
	if (!has_streams(worker))
		return xucp_invalid("the context lacks UCP_FEATURE_STREAM");
	while (count < max && (ep = TAILQ_FIRST(&worker->ready_streams))) {
		set_ready(ep, false);
		eps[count++] = (ucp_stream_poll_ep_t){ .ep = ep, .user_data = ep->user_data };
	}
	return count;
}
