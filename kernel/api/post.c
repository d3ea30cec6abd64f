// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The exported calls that start an operation. */
#include <linux/slab.h>

#include "api/api.h"
#include "proto/wire/arithmetic.h"

static int req_use_slice(struct xcomm_op *op, bool is_source)
{
	struct xcomm_req *req = xcomm_op_req(op);
	struct xcomm_region *region = xcomm_region_get(op->worker->ctx, req->slice.region);
	int err = region ? xcomm_region_begin(region) : -EBADF;

	if (err)
		return err;
	op->region = region;
	if (!is_source && !(op->region->access & XCOMM_ACCESS_LOCAL_WRITE))
		return -EACCES;
	if (!xcomm_memory_contains(&op->region->memory, req->slice.offset, req->slice_length) ||
	    req->slice_length > SSIZE_MAX)
		return -ERANGE;
	xcomm_buf_init_memory(&op->buf, &op->region->memory, req->slice.offset, req->slice_length,
			      !is_source);
	return 0;
}

static int req_copy_from(void *to, const struct iov_iter *from, size_t skip, size_t length)
{
	struct iov_iter cursor = *from;

	if (skip)
		iov_iter_advance(&cursor, skip);
	return copy_from_iter_full(to, length, &cursor) ? 0 : -EFAULT;
}

static int req_inject(struct xcomm_op *op, void *to)
{
	struct xcomm_bounce *bounce = op->bounce;
	size_t length = op->buf.length;
	int err = -EFAULT;

	if (op->buf.memory)
		err = xcomm_buf_read(&op->buf, 0, to, length);
	else if (!op->region || current->mm == op->buf.mm_ctx->mm)
		err = req_copy_from(to, op->buf.start, op->buf.base, length);
	bounce->vec = (struct kvec){ to, length };
	iov_iter_kvec(&bounce->iter, ITER_SOURCE, &bounce->vec, 1, length);
	return err ?: xcomm_buf_init(&op->buf, op->buf.mm_ctx, &bounce->iter);
}

static int req_fill_bounce(struct xcomm_op *op, const struct iov_iter *header, size_t injected)
{
	gfp_t gfp = xcomm_context_is_user(op->worker->ctx) ? GFP_KERNEL_ACCOUNT : GFP_NOIO;
	size_t header_length = header ? iov_iter_count(header) : 0;

	if (injected > XCOMM_MAX_INJECT || header_length > XCOMM_MAX_AM_HEADER)
		return -E2BIG;
	op->bounce = kmalloc(struct_size(op->bounce, bytes, header_length + injected), gfp);
	if (!op->bounce)
		return -ENOMEM;
	if (header_length && req_copy_from(op->bounce->bytes, header, 0, header_length))
		return -EFAULT;
	return injected ? req_inject(op, op->bounce->bytes + header_length) : 0;
}

/* Without the lock, so the copy may fault: the caller has asked to wait for it. */
static int req_copy_ahead(struct xcomm_op *op, const struct iov_iter *header)
{
	size_t injected = xcomm_op_req(op)->flags & XCOMM_INJECT ? op->buf.length : 0;
	bool in_batch = xcomm_in_batch(op->worker);
	int err;

	if (!injected && !(header && iov_iter_count(header)))
		return 0;
	if (in_batch)
		xcomm_batch_end(op->worker);
	err = req_fill_bounce(op, header, injected);
	if (in_batch)
		xcomm_batch_begin(op->worker);
	return err;
}

/* Inline for the commonest calls, whose constant arguments leave little of it. */
static __always_inline int req_begin(struct xcomm_worker *worker, struct xcomm_req *req,
				     enum xcomm_kind kind, u32 allowed_flags,
				     const struct iov_iter *header)
{
	/* Only an operation with a buffer allows XCOMM_SLICE, and only a sender XCOMM_INJECT. */
	bool has_iter = allowed_flags & ~req->flags & XCOMM_SLICE;
	bool is_source = allowed_flags & XCOMM_INJECT;
	struct xcomm_op *op = xcomm_req_op(req);
	int err;

	if (req->flags & ~allowed_flags)
		return -EOPNOTSUPP;
	if (has_iter && iov_iter_rw(&req->iter) != (is_source ? WRITE : READ) &&
	    iov_iter_count(&req->iter))
		return -EINVAL;
	err = xcomm_op_init(op, worker, kind, has_iter ? &req->iter : NULL);
	if (!err && (req->flags & XCOMM_SLICE))
		err = req_use_slice(op, is_source);
	if (!err && is_source)
		err = req_copy_ahead(op, header);
	err = err ?: xcomm_engine_enter(worker);
	if (err)
		xcomm_op_undo(op);
	return err;
}

int xcomm_req_begin(struct xcomm_worker *worker, struct xcomm_req *req, enum xcomm_kind kind,
		    u32 allowed_flags, const struct iov_iter *header)
{
	return req_begin(worker, req, kind, allowed_flags, header);
}

int xcomm_req_end(struct xcomm_req *req, int err)
{
	struct xcomm_op *op = xcomm_req_op(req);

	if (err)
		xcomm_op_undo(op);
	xcomm_engine_leave(op->worker, req->flags);
	return err;
}

/* After xcomm_req_begin(): accepts the operation for an endpoint, or returns NULL. */
static struct xcomm_ep *req_accept_on(struct xcomm_req *req, xcomm_handle handle)
{
	struct xcomm_op *op = xcomm_req_op(req);
	struct xcomm_ep *ep = xcomm_ep_find(op->worker, handle);

	if (!ep || ep->closing.asked)
		return NULL;
	req->completion.length = op->buf.length;
	req->completion.handle = handle;
	req->completion.value = ep->attr.value;
	req->completion.source = ep->peer_id;
	xcomm_op_accept(op);
	return ep;
}

static_assert(XCOMM_MAX_INJECT <= XCOMM_MAX_SHORT && XCOMM_MAX_AM_HEADER <= XCOMM_MAX_SHORT);

/* Whether the fast path applies. The general one takes the rest, and reports any error. */
static __always_inline bool req_is_short(const struct xcomm_req *req,
					 const struct xcomm_sending *sending)
{
	const u32 flags = XCOMM_COMMON_FLAGS | XCOMM_INJECT | XCOMM_SPACE_FLAGS | XCOMM_EAGER |
			  XCOMM_HAS_IMM;
	size_t most = req->flags & XCOMM_INJECT ? XCOMM_MAX_INJECT : XCOMM_MAX_SHORT;
	bool has_buffer = sending->allowed_flags & XCOMM_SLICE;

	if (!has_buffer || req->flags & ~(flags & sending->allowed_flags))
		return false;
	if (sending->header) {
		if (iov_iter_count(sending->header) > XCOMM_MAX_AM_HEADER)
			return false;
		most = min(most, XCOMM_MAX_SHORT - iov_iter_count(sending->header));
	}
	return iov_iter_count(&req->iter) <= most && iov_iter_rw(&req->iter) == WRITE;
}

static __always_inline bool req_send_short(struct xcomm_worker *worker, struct xcomm_req *req,
					   const struct xcomm_sending *sending)
{
	u32 flags = req->flags;
	struct xcomm_ep *ep;
	bool sent;

	if (!req_is_short(req, sending) || xcomm_engine_enter(worker))
		return false;

	req->completion = (struct xcomm_completion){
		.user_data = req->user_data,
		.kind = sending->kind,
		.tag = sending->tag,
		.imm = sending->imm,
	};
	ep = xcomm_ep_find(worker, sending->ep);
	sent = ep && xcomm_send_short(ep, req, sending->channel, sending->header);
	xcomm_engine_leave(worker, flags);
	return sent;
}

static noinline int req_send_queued(struct xcomm_worker *worker, struct xcomm_req *req,
				    struct xcomm_sending sending)
{
	int err = xcomm_req_begin(worker, req, sending.kind, sending.allowed_flags, sending.header);
	struct xcomm_ep *ep;

	if (err)
		return err;

	req->completion.tag = sending.tag;
	req->completion.imm = sending.imm;
	ep = req_accept_on(req, sending.ep);
	if (ep)
		xcomm_send_post(ep, xcomm_req_op(req), sending.channel);
	return xcomm_req_end(req, ep ? 0 : -EBADF);
}

static __always_inline int req_send(struct xcomm_worker *worker, struct xcomm_req *req,
				    const struct xcomm_sending *sending)
{
	return req_send_short(worker, req, sending) ? 0 : req_send_queued(worker, req, *sending);
}

void xcomm_cancel(struct xcomm_worker *worker, u64 user_data)
{
	struct xcomm_id_node *id_node, *next;

	if (xcomm_engine_enter(worker))
		return;
	if (xcomm_has_gate(worker))
		xcomm_adopt_named(worker, user_data);
	for (id_node = xcomm_op_find(worker, user_data); id_node; id_node = next) {
		next = xcomm_id_tree_next(id_node);
		xcomm_op_cancel(container_of(id_node, struct xcomm_op, cancel_node));
		cond_resched();
	}
	xcomm_engine_leave(worker, 0);
}
EXPORT_SYMBOL_XCOMM(xcomm_cancel);

static bool req_is_access(enum xcomm_kind kind)
{
	return kind == XCOMM_KIND_PUT || kind == XCOMM_KIND_GET || kind == XCOMM_KIND_ATOMIC;
}

int xcomm_fail(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_req *req,
	       enum xcomm_kind kind, int status)
{
	struct xcomm_op *op = xcomm_req_op(req);
	int err = xcomm_op_init(op, worker, kind, NULL) ?: xcomm_engine_enter(worker);
	struct xcomm_ep *ep;

	if (err)
		return err;
	op->status = status;
	ep = req_accept_on(req, handle);
	if (!ep)
		xcomm_op_accept(op);
	if (ep && req_is_access(kind))
		xcomm_rma_post(ep, op);
	else if (ep && kind == XCOMM_KIND_STREAM_SEND)
		xcomm_send_post(ep, op, XCOMM_CHANNEL_STREAM);
	else
		xcomm_op_complete(op, status);
	return xcomm_req_end(req, 0);
}
EXPORT_SYMBOL_XCOMM(xcomm_fail);

/* Tagged messages, and claimed ones of any kind. */

int xcomm_tag_send(struct xcomm_worker *worker, xcomm_handle ep, u64 tag, u64 imm,
		   struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.tag = tag,
		.imm = imm,
		.allowed_flags = XCOMM_SEND_FLAGS | XCOMM_SPACE_FLAGS | XCOMM_SYNC | XCOMM_EAGER |
				 XCOMM_HAS_IMM,
		.kind = XCOMM_KIND_SEND,
		.channel = XCOMM_CHANNEL_TAG,
	};

	return req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_tag_send);

static __always_inline int tag_look_for(struct xcomm_worker *worker, struct xcomm_req *req,
					enum xcomm_kind kind, xcomm_handle source, u64 tag,
					u64 mask)
{
	const u32 probe_flags = XCOMM_MORE | XCOMM_CLAIM | XCOMM_WAIT | XCOMM_NEW_ONLY;
	u32 allowed = kind == XCOMM_KIND_RECV ? XCOMM_RECV_FLAGS : probe_flags;
	int err = req_begin(worker, req, kind, allowed | XCOMM_SPACE_FLAGS, NULL);
	struct xcomm_op *op = xcomm_req_op(req);

	if (err)
		return err;
	if (kind == XCOMM_KIND_PROBE && xcomm_has_gate(worker))
		xcomm_fifos_drain(worker, XCOMM_DRAIN_ALL);
	if (xcomm_recv_set_pattern(op, source, tag, mask))
		return xcomm_req_end(req, -EBADF);

	xcomm_op_accept(op);
	if (kind == XCOMM_KIND_RECV)
		xcomm_recv_post(op, source);
	else
		xcomm_recv_probe(op, source);
	xcomm_engine_leave(worker, req->flags);
	return 0;
}

int xcomm_tag_recv(struct xcomm_worker *worker, xcomm_handle source, u64 tag, u64 mask,
		   struct xcomm_req *req)
{
	return tag_look_for(worker, req, XCOMM_KIND_RECV, source, tag, mask);
}
EXPORT_SYMBOL_XCOMM(xcomm_tag_recv);

int xcomm_tag_probe(struct xcomm_worker *worker, xcomm_handle source, u64 tag, u64 mask,
		    struct xcomm_req *req)
{
	if ((req->flags & (XCOMM_WAIT | XCOMM_NEW_ONLY)) == XCOMM_NEW_ONLY)
		return -EINVAL;
	return tag_look_for(worker, req, XCOMM_KIND_PROBE, source, tag, mask);
}
EXPORT_SYMBOL_XCOMM(xcomm_tag_probe);

static int tag_take_claimed(struct xcomm_req *req, xcomm_handle handle)
{
	struct xcomm_op *op = xcomm_req_op(req);
	struct xcomm_msg *msg;

	if (handle >= XCOMM_DIRECT_AM_HANDLE && xcomm_has_gate(op->worker))
		msg = xcomm_am_take_from_library(op->worker, handle);
	else
		msg = xcomm_claimed_find(op->worker, handle) ?: ERR_PTR(-EBADF);
	if (!IS_ERR(msg)) {
		xcomm_op_accept(op);
		xcomm_msg_match(msg, op);
	}
	return xcomm_req_end(req, PTR_ERR_OR_ZERO(msg));
}

int xcomm_msg_recv(struct xcomm_worker *worker, xcomm_handle msg, struct xcomm_req *req)
{
	return xcomm_req_begin(worker, req, XCOMM_KIND_RECV, XCOMM_RECV_FLAGS, NULL) ?:
		       tag_take_claimed(req, msg);
}
EXPORT_SYMBOL_XCOMM(xcomm_msg_recv);

/* Every active message that arrives whole ends so, and nothing can hold it up. */
static bool am_discard_at_once(struct xcomm_worker *worker, xcomm_handle handle,
			       struct xcomm_req *req)
{
	u32 flags = req->flags;
	struct xcomm_msg *msg;
	bool is_whole;

	if (flags & ~XCOMM_COMMON_FLAGS || xcomm_engine_enter(worker))
		return false;
	msg = xcomm_claimed_find(worker, handle);
	is_whole = msg && msg->in_arena;
	if (is_whole) {
		req->completion = (struct xcomm_completion){ .user_data = req->user_data,
							     .kind = XCOMM_KIND_DISCARD };
		xcomm_msg_describe(msg, &req->completion);
		xcomm_msg_free(msg);
		xcomm_req_deliver(worker, req);
	}
	xcomm_engine_leave(worker, flags);
	return is_whole;
}

int xcomm_msg_discard(struct xcomm_worker *worker, xcomm_handle msg, struct xcomm_req *req)
{
	if (am_discard_at_once(worker, msg, req))
		return 0;
	return xcomm_req_begin(worker, req, XCOMM_KIND_DISCARD, XCOMM_COMMON_FLAGS, NULL) ?:
		       tag_take_claimed(req, msg);
}
EXPORT_SYMBOL_XCOMM(xcomm_msg_discard);

/* Streams. */

int xcomm_stream_send(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.allowed_flags = XCOMM_SEND_FLAGS,
		.kind = XCOMM_KIND_STREAM_SEND,
		.channel = XCOMM_CHANNEL_STREAM,
	};

	return req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_send);

int xcomm_stream_shutdown(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.allowed_flags = XCOMM_COMMON_FLAGS,
		.kind = XCOMM_KIND_STREAM_SHUTDOWN,
		.channel = XCOMM_CHANNEL_STREAM,
	};

	return req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_shutdown);

int xcomm_stream_recv(struct xcomm_worker *worker, xcomm_handle handle, struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_STREAM_RECV,
				  XCOMM_RECV_FLAGS | XCOMM_WAITALL, NULL);
	struct xcomm_ep *ep;

	if (err)
		return err;
	ep = req_accept_on(req, handle);
	if (ep)
		xcomm_stream_post_recv(ep, xcomm_req_op(req));
	return xcomm_req_end(req, ep ? 0 : -EBADF);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_recv);

int xcomm_stream_ready(struct xcomm_worker *worker, struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_STREAM_READY, XCOMM_MORE, NULL);

	if (err)
		return err;
	xcomm_op_accept(xcomm_req_op(req));
	xcomm_stream_post_waiter(xcomm_req_op(req));
	return xcomm_req_end(req, 0);
}
EXPORT_SYMBOL_XCOMM(xcomm_stream_ready);

/* Active messages. */

const void *xcomm_am_arena(struct xcomm_worker *worker)
{
	/* Pairs with the exchange below. */
	struct xcomm_arena *arena = smp_load_acquire(&worker->arena), *rival;

	if (arena)
		return arena->base;
	arena = xcomm_arena_create(worker->ctx->user, worker->attr.am_arena_size);
	if (IS_ERR(arena))
		return arena;
	rival = cmpxchg(&worker->arena, NULL, arena);
	if (!rival)
		return arena->base;
	xcomm_arena_destroy(arena);
	return rival->base;
}
EXPORT_SYMBOL_XCOMM(xcomm_am_arena);

int xcomm_am_set_handler(struct xcomm_worker *worker, u64 id, u64 user_data)
{
	int err;

	if (id > XCOMM_MAX_AM_ID)
		return -EINVAL;
	err = PTR_ERR_OR_ZERO(xcomm_am_arena(worker)) ?: xcomm_engine_enter(worker);
	if (err)
		return err;
	err = xcomm_am_handler_set(worker, id, user_data);
	xcomm_engine_leave(worker, 0);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_am_set_handler);

int xcomm_am_remove_handler(struct xcomm_worker *worker, u64 id)
{
	int err = id > XCOMM_MAX_AM_ID ? -EINVAL : xcomm_engine_enter(worker);

	if (err)
		return err;
	err = xcomm_am_handler_remove(worker, id);
	xcomm_engine_leave(worker, 0);
	return err;
}
EXPORT_SYMBOL_XCOMM(xcomm_am_remove_handler);

int xcomm_am_send(struct xcomm_worker *worker, xcomm_handle ep, u64 id,
		  const struct iov_iter *header, struct xcomm_req *req)
{
	const struct xcomm_sending sending = {
		.ep = ep,
		.tag = id,
		.imm = header ? iov_iter_count(header) : 0,
		.header = header,
		.allowed_flags = XCOMM_SEND_FLAGS,
		.kind = XCOMM_KIND_AM_SEND,
		.channel = XCOMM_CHANNEL_AM,
	};

	return id > XCOMM_MAX_AM_ID ? -EINVAL : req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_am_send);

/* Puts, gets, atomics, flushes and fences. */

static int rma_req_post(struct xcomm_req *req, xcomm_handle handle)
{
	struct xcomm_ep *ep = req_accept_on(req, handle);

	if (ep)
		xcomm_rma_post(ep, xcomm_req_op(req));
	return xcomm_req_end(req, ep ? 0 : -EBADF);
}

/* An end that wraps lies beyond every region. */
static u64 rma_end(const struct xcomm_range *range)
{
	u64 end;

	return check_add_overflow(range->offset, range->length, &end) ? U64_MAX : end;
}

/* A mismatch fails the accepted operation, so that a flush hears of it too. */
static void rma_aim_at_list(struct xcomm_op *op, const struct xcomm_remote *remote)
{
	u64 left = op->buf.length;

	op->rma.range = remote->ranges[0];
	op->rma.next_range = remote->ranges + 1;
	op->rma.end = 0;
	for (unsigned int i = 0; i < remote->nr_ranges; i++) {
		op->rma.end = max(op->rma.end, rma_end(&remote->ranges[i]));
		if (check_sub_overflow(left, remote->ranges[i].length, &left))
			op->status = -EINVAL;
	}
	if (left)
		op->status = -EINVAL;
}

static int rma_req_transfer(struct xcomm_req *req, xcomm_handle ep,
			    const struct xcomm_remote *remote)
{
	struct xcomm_op *op = xcomm_req_op(req);

	if (remote->nr_ranges > XCOMM_MAX_RANGES)
		return xcomm_req_end(req, -E2BIG);
	op->rma.key = remote->key;
	op->rma.is_list = remote->nr_ranges > 1;
	if (remote->nr_ranges) {
		rma_aim_at_list(op, remote);
	} else {
		op->rma.range = (struct xcomm_range){ remote->offset, op->buf.length };
		op->rma.end = rma_end(&op->rma.range);
	}
	return rma_req_post(req, ep);
}

int xcomm_put(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_remote *to, u64 tag,
	      u64 imm, struct xcomm_req *req)
{
	u32 allowed = XCOMM_SEND_FLAGS;
	int err;

	if (req->flags & XCOMM_NOTIFY)
		allowed |= XCOMM_NOTIFY | XCOMM_SPACE_FLAGS;
	else if (tag || imm)
		return -EINVAL;
	err = xcomm_req_begin(worker, req, XCOMM_KIND_PUT, allowed, NULL);
	if (err)
		return err;
	req->completion.tag = tag;
	req->completion.imm = imm;
	return rma_req_transfer(req, ep, to);
}
EXPORT_SYMBOL_XCOMM(xcomm_put);

int xcomm_get(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_remote *from,
	      struct xcomm_req *req)
{
	return xcomm_req_begin(worker, req, XCOMM_KIND_GET, XCOMM_RECV_FLAGS, NULL) ?:
		       rma_req_transfer(req, ep, from);
}
EXPORT_SYMBOL_XCOMM(xcomm_get);

int xcomm_atomic(struct xcomm_worker *worker, xcomm_handle ep, const struct xcomm_atomic_args *args,
		 struct xcomm_req *req)
{
	int err = xcomm_req_begin(worker, req, XCOMM_KIND_ATOMIC, XCOMM_COMMON_FLAGS, NULL);
	struct xcomm_op *op = xcomm_req_op(req);

	if (err)
		return err;
	op->rma.atomic = *args;
	if (args->op > XCOMM_ATOMIC_LAST)
		op->status = -EOPNOTSUPP;
	else if (!xcomm_atomic_takes_size(args->op, args->size) ||
		 (args->expected && args->op != XCOMM_ATOMIC_COMPARE_SWAP))
		op->status = -EINVAL;
	return rma_req_post(req, ep);
}
EXPORT_SYMBOL_XCOMM(xcomm_atomic);

static int rma_req_post_barrier(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req,
				enum xcomm_kind kind)
{
	int err = xcomm_req_begin(worker, req, kind, XCOMM_COMMON_FLAGS, NULL);

	if (err)
		return err;
	if (ep != XCOMM_ALL_ENDPOINTS)
		return rma_req_post(req, ep);
	xcomm_op_accept(xcomm_req_op(req));
	xcomm_rma_post_everywhere(xcomm_req_op(req));
	return xcomm_req_end(req, 0);
}

int xcomm_flush(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	return rma_req_post_barrier(worker, ep, req, XCOMM_KIND_FLUSH);
}
EXPORT_SYMBOL_XCOMM(xcomm_flush);

int xcomm_fence(struct xcomm_worker *worker, xcomm_handle ep, struct xcomm_req *req)
{
	return rma_req_post_barrier(worker, ep, req, XCOMM_KIND_FENCE);
}
EXPORT_SYMBOL_XCOMM(xcomm_fence);
