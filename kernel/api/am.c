// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Active messages. */
#include "api/request.h"
#include "proto/am.h"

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

	return id > XCOMM_MAX_AM_ID ? -EINVAL : xcomm_req_send(worker, req, &sending);
}
EXPORT_SYMBOL_XCOMM(xcomm_am_send);
