/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requests, the program's and the library's own, and their buffers. */
#ifndef XCOMM_UCP_REQUEST_H
#define XCOMM_UCP_REQUEST_H

#include "internal.h"

/* The program's buffer, of any datatype. */
struct xucp_buffer {
	void *addr;
	size_t count;
	ucp_datatype_t datatype;
	void *state; /* of a generic datatype */
	size_t length; /* in bytes */
	size_t done; /* bytes that have been packed or unpacked */
	size_t segment, segment_done; /* where that is in an iov */
	void *bounce; /* what xcomm gets if it cannot take the buffer itself */
};

/* Where a put or a get goes, and the rest of an atomic operation. */
struct xucp_access {
	uint64_t key, offset, operand, expected;
	void *result;
	uint8_t op, size;
};

/* A kind of request. */
struct xucp_op {
	const char *name; /* if the program sees it */
	/* Calls xcomm. */
	int (*issue)(struct xucp_request *req, uint64_t user_data, uint32_t flags);
	void (*done)(struct xucp_request *req, const struct xcomm_completion *event);
	uint32_t flags; /* for issue(), unless it injects */
	enum xucp_backlog backlog;
	enum xucp_channel channel; /* of the program's sends */
	bool is_brief; /* done() has read its event before it can change the queue */
	bool reads; /* its buffer, rather than writing it */
	bool injects; /* it may complete at once */
	bool pushes; /* UCX sends it eagerly at any size, so a flush waits for it */
};

enum xucp_request_flag {
	XUCP_RELEASED = 1 << 0, /* it goes back to the pool when it completes */
	XUCP_EXTERNAL = 1 << 1, /* in the program's memory */
	XUCP_BACKLOGGED = 1 << 2,
	XUCP_AWAITS_ANSWER = 1 << 3,
	XUCP_BLOCKING = 1 << 4, /* a waiter watches it; see xucp_after() */
	/* What a waiter can wait for. */
	XUCP_SENDING = 1 << 5,
	XUCP_PUSHING = 1 << 6, /* it needs no more of the peer than progress */
	XUCP_FETCHING = 1 << 7,
	XUCP_CLOSING = 1 << 8,
};

/*
 * The program's pointer is to the end of this. Only @status is read without the worker's lock.
 * The fields from @ep on start as zero, except on the fast paths, which set what they use.
 */
struct xucp_request {
	ucs_status_t status;
	uint16_t flags;
	struct ucp_worker *worker;
	const struct xucp_op *op;
	union {
		ucp_send_nbx_callback_t send;
		ucp_tag_recv_nbx_callback_t recv;
		ucp_stream_recv_nbx_callback_t length;
	} callback;
	void *user_data;
	ucp_tag_recv_info_t info;
	struct xucp_request *next_free, *next_of_all;

	struct ucp_ep *ep;

	TAILQ_ENTRY(xucp_request) ep_entry;
	TAILQ_ENTRY(xucp_request)
	queue_entry; /* in a backlog, a stream's receives or the waiters */
	struct xucp_request *parent;
	unsigned int nr_parts; /* that have yet to end */
	int error; /* of the first part that failed */
	struct xucp_buffer buffer;
	union {
		struct {
			uint64_t tag, mask;
		} match;
		struct xucp_access access;
		struct {
			void *header;
			size_t header_length;
			uint32_t cookie;
			ucs_status_t answer;
			bool is_sent;
		} am;
		struct {
			xcomm_handle handle;
			uint32_t flags;
			struct xucp_control control;
			void *object;
		} on;
		unsigned int rounds;
		struct {
			uint16_t flags;
			struct xucp_request *blocker;
		} wait;
		struct {
			bool waits_for_all;
			ucs_status_t status;
		} stream;
	};
};

/* So that what follows a request is aligned for any type. */
#define XUCP_REQUEST_SIZE roundup(sizeof(struct xucp_request), _Alignof(max_align_t))

static inline struct xucp_request *xucp_request_of(void *request)
{
	return (struct xucp_request *)request - 1;
}

static inline uint32_t xucp_param_flags(const ucp_request_param_t *param)
{
	return param->op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS ? param->flags : 0;
}

static inline ucp_datatype_t xucp_param_datatype(const ucp_request_param_t *param)
{
	return param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE ? param->datatype :
								  ucp_dt_make_contig(1);
}

static inline bool xucp_is_contiguous(ucp_datatype_t datatype)
{
	return (datatype & UCP_DATATYPE_CLASS_MASK) == UCP_DATATYPE_CONTIG;
}

/* If the buffer is contiguous, turns @count from elements into bytes. */
static __always_inline bool xucp_count_bytes(const ucp_request_param_t *param, size_t *count)
{
	if (!(param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE))
		return true;
	if (unlikely(!xucp_is_contiguous(param->datatype)))
		return false;
	*count *= param->datatype >> UCP_DATATYPE_SHIFT;
	return true;
}

/* Whether a send of @length bytes needs no request. If so, the next flush will cover it. */
static __always_inline bool xucp_may_inject(struct ucp_ep *ep, enum xucp_channel channel,
					    size_t length, const ucp_request_param_t *param)
{
	if (length >= (channel == XUCP_RMA ? ep->put_below : ep->inject_below) ||
	    param->op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL || ep->worker->nr_backlogged)
		return false;
	if (unlikely(!(ep->unflushed & channel)))
		xucp_ep_mark(ep, channel);
	return true;
}

#define XUCP_INJECTED (XCOMM_INJECT | XCOMM_QUIET)

/* request.c */
struct xucp_request *xucp_request_make(struct ucp_worker *worker);
struct xucp_request *xucp_request_new(struct ucp_worker *worker, const struct xucp_op *op,
				      const ucp_request_param_t *param);
struct xucp_request *xucp_request_own(struct ucp_worker *worker, const struct xucp_op *op);
ucs_status_ptr_t xucp_request_abandon(struct xucp_request *req, ucs_status_t status);
ucs_status_t xucp_request_open(struct ucp_worker *worker, const struct xucp_op *op,
			       const void *addr, size_t count, const ucp_request_param_t *param,
			       struct xucp_request **req);
void xucp_requests_clean_up(struct ucp_worker *worker);

/* Sets only what every request needs. Returns NULL without memory. */
static __always_inline struct xucp_request *xucp_request_get(struct ucp_worker *worker,
							     const struct xucp_op *op,
							     const ucp_request_param_t *param)
{
	uint32_t mask = param->op_attr_mask;
	struct xucp_request *req;

	if (mask & UCP_OP_ATTR_FIELD_REQUEST) {
		req = xucp_request_of(param->request);
		req->worker = worker;
		req->flags = XUCP_EXTERNAL;
	} else {
		req = worker->free_requests;
		if (likely(req))
			worker->free_requests = req->next_free;
		else
			req = xucp_request_make(worker);
		if (unlikely(!req))
			return NULL;
		req->flags = 0;
	}
	req->status = UCS_INPROGRESS;
	req->op = op;
	req->callback.send = mask & UCP_OP_ATTR_FIELD_CALLBACK ? param->cb.send : NULL;
	req->user_data = mask & UCP_OP_ATTR_FIELD_USER_DATA ? param->user_data : NULL;
	return req;
}

static inline void xucp_request_put(struct xucp_request *req)
{
	req->next_free = req->worker->free_requests;
	req->worker->free_requests = req;
}

enum xucp_callback {
	XUCP_SEND_CALLBACK,
	XUCP_RECV_CALLBACK,
	XUCP_LENGTH_CALLBACK,
};

/* With its status the request is the program's, which may at once free it or use it again. */
static __always_inline void xucp_complete(struct xucp_request *req, enum xucp_callback kind,
					  ucs_status_t status)
{
	typeof(req->callback) callback = req->callback;
	bool is_released = req->flags & XUCP_RELEASED;
	ucp_tag_recv_info_t info = req->info;
	void *user_data = req->user_data;

	__atomic_store_n(&req->status, status, __ATOMIC_RELEASE);
	if (callback.send && kind == XUCP_SEND_CALLBACK)
		callback.send(req + 1, status, user_data);
	if (callback.recv && kind == XUCP_RECV_CALLBACK)
		callback.recv(req + 1, status, &info, user_data);
	if (callback.length && kind == XUCP_LENGTH_CALLBACK)
		callback.length(req + 1, status, info.length, user_data);
	if (is_released)
		xucp_request_put(req);
}

/* datatype.c */
ucs_status_t xucp_buffer_open(struct xucp_buffer *buffer, const void *addr, size_t count,
			      ucp_datatype_t datatype, bool is_source);
ucs_status_t xucp_buffer_flatten(struct ucp_worker *worker, struct xucp_buffer *buffer,
				 bool is_source);
ucs_status_t xucp_buffer_append(struct xucp_buffer *buffer, const void *bytes, size_t length);
ucs_status_t xucp_buffer_close(struct xucp_buffer *buffer, size_t received);

/* After xucp_buffer_flatten(), xcomm gets @addr and @count as segments, or else these bytes. */
static inline bool xucp_buffer_is_iov(const struct xucp_buffer *buffer)
{
	return buffer->datatype == UCP_DATATYPE_IOV && !buffer->bounce;
}

static inline void *xucp_buffer_bytes(const struct xucp_buffer *buffer)
{
	return buffer->bounce ?: buffer->addr;
}

/* post.c */
void xucp_post(struct xucp_request *req);
void xucp_cancel(struct xucp_request *req);
unsigned int xucp_backlogs_resume(struct ucp_worker *worker);
void xucp_attach(struct xucp_request *req, struct ucp_ep *ep, uint16_t flags);
void xucp_detach(struct xucp_request *req);
bool xucp_ep_has(const struct ucp_ep *ep, uint16_t flags);
struct xucp_request *xucp_after(struct ucp_ep *ep, uint16_t awaited, const struct xucp_op *op);
int xucp_ep_prepare(struct ucp_ep *ep, enum xucp_channel channel);
ucs_status_ptr_t xucp_send(struct ucp_ep *ep, struct xucp_request *req,
			   const ucp_request_param_t *param);
void xucp_send_done(struct xucp_request *req, const struct xcomm_completion *event);
void xucp_own_done(struct xucp_request *req, const struct xcomm_completion *event);
void xucp_add_part(struct xucp_request *parent, struct xucp_request *part);
void xucp_end_part(struct xucp_request *part, int err);
void xucp_part_done(struct xucp_request *part, const struct xcomm_completion *event);
ucs_status_t xucp_received(struct xucp_request *req, const struct xcomm_completion *event);
int xucp_issue_control(struct xucp_request *req, uint64_t user_data, uint32_t flags);
int xucp_issue_claimed(struct xucp_request *req, uint64_t user_data, uint32_t flags);

/* For the fast paths. Returns whether xcomm has taken the request, which it has said with @err. */
static __always_inline bool xucp_has_started(struct xucp_request *req, struct ucp_ep *ep, int err)
{
	if (likely(!err))
		xucp_attach(req, ep, XUCP_SENDING);
	else if (!(req->flags & XUCP_EXTERNAL))
		xucp_request_put(req);
	return !err;
}

static __always_inline void xucp_complete_sent(struct xucp_request *req, int err)
{
	ucs_status_t status = likely(!err) ? UCS_OK : xucp_ep_status(req->ep, err);

	xucp_detach(req);
	xucp_complete(req, XUCP_SEND_CALLBACK, status);
}

/* tag.c */
extern const struct xucp_op xucp_flat_recv;

/* Here, so that progress needs no call for the commonest completion. */
static inline void xucp_flat_recv_done(struct xucp_request *req,
				       const struct xcomm_completion *event)
{
	req->info = (ucp_tag_recv_info_t){ event->tag, event->length };
	xucp_complete(req, XUCP_RECV_CALLBACK,
		      likely(!event->status) ? UCS_OK : xucp_status(event->status));
}

#endif
