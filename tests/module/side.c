// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/in.h>
#include <linux/slab.h>

#include "side.h"

struct tracked {
	struct xcomm_req req;
	struct kvec vec;
	struct side *side;
	struct list_head link;
	bool accepted;
	atomic_t completions;
};

static struct tracked *tracked_of(struct xcomm_req *req)
{
	return container_of(req, struct tracked, req);
}

static bool has_failed(struct side *side)
{
	return atomic_read(&side->trial->failed);
}

static void on_event(void *priv, const struct xcomm_completion *event)
{
	struct side *side = priv;
	int nr = atomic_read(&side->nr_events);

	might_sleep();
	if (!CHECK(side, nr < SIDE_MAX_EVENTS))
		return;
	side->events[nr] = *event;
	atomic_set_release(&side->nr_events, nr + 1);
	wake_up_all(&side->trial->progress);
}

static bool has_room(void *priv)
{
	struct side *side = priv;

	return !READ_ONCE(side->full);
}

static void batch_done(void *priv)
{
	struct side *side = priv;

	atomic_inc(&side->nr_batches);
}

static int side_init(struct side *side)
{
	static const struct xcomm_worker_ops ops = {
		.event = on_event,
		.has_room = has_room,
		.batch_done = batch_done,
	};
	static const struct xcomm_worker_attr attr = { .am_arena_size = SIDE_ARENA_SIZE };

	if (IS_ERR(side->ctx))
		return PTR_ERR(side->ctx);
	side->worker = xcomm_worker_create(side->ctx, &attr, &ops, side);
	if (IS_ERR(side->worker))
		return PTR_ERR(side->worker);
	return buffer_init(&side->out) ?: buffer_init(&side->in);
}

struct side *side_open(struct trial *trial, struct xcomm_context *ctx)
{
	struct side *side = kzalloc(sizeof(*side), GFP_KERNEL | __GFP_NOFAIL);

	side->trial = trial;
	side->ctx = ctx;
	INIT_LIST_HEAD(&side->requests);
	if (CHECK_EQ(side, 0, side_init(side)))
		return side;
	side_close(side);
	return NULL;
}

void side_close(struct side *side)
{
	struct tracked *tracked, *next;

	if (!IS_ERR_OR_NULL(side->worker))
		xcomm_worker_destroy(side->worker);
	if (!IS_ERR(side->ctx))
		xcomm_context_destroy(side->ctx);

	list_for_each_entry_safe(tracked, next, &side->requests, link) {
		CHECK_EQ(side, tracked->accepted, atomic_read(&tracked->completions));
		kfree(tracked);
	}
	buffer_free(&side->in);
	buffer_free(&side->out);
	kfree(side);
}

xcomm_handle side_listen(struct side *side, u32 flags, struct sockaddr_storage *addr)
{
	struct xcomm_info info = {};
	xcomm_handle listener = 0;

	*addr = side->trial->run.mirror;
	((struct sockaddr_in *)addr)->sin_port = 0;
	CHECK_EQ(side, 0, xcomm_listen(side->worker, addr, flags, NULL, &listener));
	CHECK_EQ(side, 0, xcomm_query(side->worker, listener, &info));
	*addr = info.local;
	return listener;
}

static void on_done(struct xcomm_req *req)
{
	struct tracked *tracked = tracked_of(req);

	might_sleep();
	atomic_inc_return_release(&tracked->completions);
	wake_up_all(&tracked->side->trial->progress);
}

struct xcomm_req *bare(struct side *side, u32 flags)
{
	struct tracked *tracked = kzalloc(sizeof(*tracked), GFP_KERNEL | __GFP_NOFAIL);

	tracked->side = side;
	list_add(&tracked->link, &side->requests);
	/* It is said to need no initialisation. */
	memset(tracked->req.opaque, 0xff, sizeof(tracked->req.opaque));
	iov_iter_kvec(&tracked->req.iter, ITER_SOURCE, NULL, 0, 0);
	tracked->req.flags = flags;
	tracked->req.done = on_done;
	return &tracked->req;
}

struct xcomm_req *flat(struct side *side, unsigned int direction, void *bytes, size_t length)
{
	struct tracked *tracked = tracked_of(bare(side, 0));

	tracked->vec = (struct kvec){ bytes, length };
	iov_iter_kvec(&tracked->req.iter, direction, &tracked->vec, 1, length);
	return &tracked->req;
}

struct xcomm_req *from_out(struct side *side, enum shape shape, size_t length)
{
	struct xcomm_req *req = bare(side, 0);

	buffer_fill(&side->out, length);
	req->iter = buffer_iter(&side->out, shape, ITER_SOURCE, length);
	return req;
}

struct xcomm_req *to_in(struct side *side, enum shape shape, size_t length)
{
	struct xcomm_req *req = bare(side, 0);

	buffer_blank(&side->in);
	req->iter = buffer_iter(&side->in, shape, ITER_DEST, length);
	return req;
}

bool is_done(struct xcomm_req *req)
{
	return atomic_read_acquire(&tracked_of(req)->completions);
}

/* A request that is given up may name memory on the stack, so it has to be ended. */
int finish(struct xcomm_req *req, int submitted)
{
	struct side *side = tracked_of(req)->side;

	if (submitted)
		return submitted;

	tracked_of(req)->accepted = true;
	wait_event_timeout(side->trial->progress, is_done(req) || has_failed(side), TRIAL_PATIENCE);
	if (is_done(req))
		return req->completion.status;
	xcomm_worker_drain(side->worker, 0);
	return -ETIME;
}

static int find_event(struct side *side, enum xcomm_kind kind)
{
	for (int i = 0; i < atomic_read_acquire(&side->nr_events); i++)
		if (side->events[i].kind == kind && !test_bit(i, &side->taken))
			return i;
	return -1;
}

bool has_event(struct side *side, enum xcomm_kind kind)
{
	return find_event(side, kind) >= 0;
}

struct xcomm_completion take_event(struct side *side, enum xcomm_kind kind, const char *where)
{
	int index;

	wait_event_timeout(side->trial->progress, has_event(side, kind) || has_failed(side),
			   TRIAL_PATIENCE);
	index = find_event(side, kind);
	if (!trial_check(side->trial, where, "waiting for an event", true, index >= 0))
		return (struct xcomm_completion){};
	__set_bit(index, &side->taken);
	return side->events[index];
}

const struct xcomm_am *am_of(struct side *side, const struct xcomm_completion *event)
{
	return xcomm_am_arena(side->worker) + event->imm;
}

void send_order(struct side *side, struct order *order)
{
	struct xcomm_req *req = flat(side, ITER_SOURCE, order, sizeof(*order));

	CHECK_EQ(side, 0, PERFORM(side, req, xcomm_tag_send, side->ep, TAG_ORDER, 0));
}

s64 await_answer(struct side *side)
{
	struct xcomm_req *req = bare(side, 0);

	CHECK_EQ(side, 0,
		 PERFORM(side, req, xcomm_tag_recv, side->ep, TAG_ANSWER, XCOMM_EXACT_TAG));
	return req->completion.imm;
}
