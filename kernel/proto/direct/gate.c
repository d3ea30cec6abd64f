// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The library's receives. It may be stopped at any instruction, so it shares no lock with the
 * engine. It commits each step by one compare-and-swap on the gate, and the engine takes the gate
 * by one exchange, whose result tells it the step that may be half done.
 *
 * Where a message could fit both, a receive of the library's is younger than one of the kernel's.
 */
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>

#include "proto/direct/direct.h"

#define NR_RECEIVES XCOMM_DIRECT_RECEIVES
#define SHARED_SIZE PAGE_ALIGN(sizeof(struct xcomm_direct))
#define REQS_SIZE (NR_RECEIVES * sizeof(struct xcomm_req))

int xcomm_direct_create(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct;
	int err = xcomm_user_charge(worker->ctx->user, SHARED_SIZE, false);

	if (err)
		return err;
	direct = kzalloc(sizeof(*direct), GFP_KERNEL_ACCOUNT);
	if (direct)
		direct->shared = __vmalloc(SHARED_SIZE, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!direct || !direct->shared) {
		kfree(direct);
		xcomm_user_uncharge(worker->ctx->user, SHARED_SIZE);
		return -ENOMEM;
	}

	direct->worker = worker;
	direct->shared->attention = true;
	INIT_LIST_HEAD(&direct->offered);
	INIT_LIST_HEAD(&direct->sealed);
	INIT_LIST_HEAD(&direct->open);
	worker->direct = direct;
	worker->match.counts = direct->shared;
	return 0;
}

void xcomm_direct_destroy(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;

	if (!direct)
		return;
	xcomm_user_uncharge(worker->ctx->user, SHARED_SIZE + (direct->reqs ? REQS_SIZE : 0));
	kvfree(direct->reqs);
	vfree(direct->shared);
	kfree(direct);
}

/* Ahead of time, so that taking a receive over cannot fail. */
int xcomm_direct_prepare(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;

	if (direct->reqs)
		return 0;
	if (xcomm_user_charge(worker->ctx->user, REQS_SIZE, true))
		return -EDQUOT;
	direct->reqs = kvmalloc(REQS_SIZE, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!direct->reqs) {
		xcomm_user_uncharge(worker->ctx->user, REQS_SIZE);
		return -ENOMEM;
	}
	worker->has_gate = true;
	return 0;
}

void xcomm_gate_close(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;
	u32 posted[NR_RECEIVES / 32];

	if (worker->gate_is_closed)
		return;
	worker->gate_is_closed = true;
	direct->step = xchg(&direct->shared->gate, XCOMM_GATE_CLOSED | XCOMM_GATE_CHANGED);

	for (unsigned int i = 0; i < ARRAY_SIZE(posted); i++)
		posted[i] = READ_ONCE(direct->shared->posted[i]);
	bitmap_from_arr32(direct->live, posted, NR_RECEIVES);
	if (direct->step & XCOMM_GATE_RECV)
		__assign_bit((direct->step >> XCOMM_GATE_RECV_SHIFT) % NR_RECEIVES, direct->live,
			     direct->step & XCOMM_GATE_RECV_BIT);
	bitmap_xor(direct->live, direct->live, direct->taken, NR_RECEIVES);
	bitmap_andnot(direct->live, direct->live, direct->busy, NR_RECEIVES);
}

/* Not while the library could report a message ahead of an earlier one's event. */
void xcomm_gate_open(struct xcomm_worker *worker)
{
	struct xcomm_direct_state *direct = worker->direct;

	if (!list_empty(&worker->done) || !list_empty(&worker->am_queue))
		return;
	worker->gate_is_closed = false;
	/* Pairs with the library's compare-and-swap, after which it reads what has changed. */
	smp_store_release(&direct->shared->gate,
			  (direct->step & ~XCOMM_GATE_CLOSED) | XCOMM_GATE_CHANGED);
}

static void gate_publish_word(u32 *words, const unsigned long *bitmap, unsigned int bit)
{
	unsigned int first = round_down(bit, 32);

	/* Pairs with the library's acquire, before it fills that receive again. */
	smp_store_release(&words[bit / 32],
			  (u32)(bitmap[BIT_WORD(first)] >> first % BITS_PER_LONG));
}

static void gate_receive_done(struct xcomm_req *req)
{
	struct xcomm_worker *worker = xcomm_req_op(req)->worker;
	struct xcomm_direct_state *direct = worker->direct;
	unsigned int index = req - direct->reqs;

	if ((!(req->flags & XCOMM_QUIET) || req->completion.status) && !worker->shut_down)
		worker->ops.event(worker->priv, &req->completion);
	__clear_bit(index, direct->busy);
	gate_publish_word(direct->shared->busy, direct->busy, index);
}

static __always_inline struct xcomm_pattern gate_read_pattern(const struct xcomm_direct_recv *recv)
{
	u64 mask = READ_ONCE(recv->pattern.mask);

	return (struct xcomm_pattern){
		.tag = READ_ONCE(recv->pattern.tag) & mask,
		.mask = mask,
		.source = READ_ONCE(recv->pattern.source),
		.space = READ_ONCE(recv->pattern.flags) >> XCOMM_SPACE_SHIFT,
	};
}

static struct xcomm_op *gate_adopt(struct xcomm_worker *worker, unsigned int index)
{
	struct xcomm_direct_state *direct = worker->direct;
	const struct xcomm_direct_recv *recv = &direct->shared->receives[index];
	u64 addr = READ_ONCE(recv->addr), length = READ_ONCE(recv->length);
	struct xcomm_req *req = &direct->reqs[index];
	struct xcomm_op *op = xcomm_req_op(req);

	/* Such a buffer then fails like any other bad one. */
	if (addr > ULONG_MAX || length > SSIZE_MAX || !access_ok(u64_to_user_ptr(addr), length)) {
		addr = 0;
		length = 1;
	}
	req->done = gate_receive_done;
	req->flags = READ_ONCE(recv->pattern.flags) & (XCOMM_QUIET | XCOMM_SPACE(U8_MAX));
	req->user_data = READ_ONCE(recv->user_data);
	iov_iter_ubuf(&req->iter, ITER_DEST, u64_to_user_ptr(addr), length);
	xcomm_op_init(op, worker, XCOMM_KIND_RECV, &req->iter);
	op->posted.pattern = gate_read_pattern(recv);
	op->state = XCOMM_RECV_POSTED;
	xcomm_op_accept(op);
	xcomm_match_post(&worker->match, &op->posted);

	__clear_bit(index, direct->live);
	__set_bit(index, direct->busy);
	__change_bit(index, direct->taken);
	gate_publish_word(direct->shared->busy, direct->busy, index);
	gate_publish_word(direct->shared->taken, direct->taken, index);
	return op;
}

void xcomm_gate_unlist_patterns(struct xcomm_worker *worker)
{
	xcomm_gate_close(worker);
	WRITE_ONCE(worker->direct->shared->nr_patterns, 0);
}

bool xcomm_gate_list_patterns(struct xcomm_worker *worker)
{
	const struct xcomm_pattern *patterns[XCOMM_DIRECT_PATTERNS];
	struct xcomm_direct *shared = worker->direct->shared;
	unsigned int nr = xcomm_match_list_posted(&worker->match, patterns, ARRAY_SIZE(patterns));
	bool is_news = nr && nr != READ_ONCE(shared->nr_patterns);

	xcomm_gate_close(worker);
	for (unsigned int i = 0; i < nr; i++)
		shared->patterns[i] =
			(struct xcomm_direct_pattern){ patterns[i]->tag, patterns[i]->mask,
						       patterns[i]->source,
						       XCOMM_SPACE(patterns[i]->space) };
	WRITE_ONCE(shared->nr_patterns, nr);
	return is_news;
}

/* Returns false if there is no receive to take. A shutdown forgets the library's. */
static bool gate_has_receives(struct xcomm_worker *worker)
{
	xcomm_gate_close(worker);
	return !worker->shut_down && !bitmap_empty(worker->direct->live, NR_RECEIVES);
}

struct xcomm_posted_recv *xcomm_adopt_match(struct xcomm_worker *worker,
					    const struct xcomm_envelope *envelope)
{
	const struct xcomm_direct_recv *receives = worker->direct->shared->receives;
	unsigned int index, oldest = NR_RECEIVES;
	u64 least = U64_MAX;

	if (!gate_has_receives(worker))
		return NULL;
	for_each_set_bit(index, worker->direct->live, NR_RECEIVES) {
		u64 order = READ_ONCE(receives[index].order);
		struct xcomm_pattern pattern;

		if (order >= least)
			continue;
		pattern = gate_read_pattern(&receives[index]);
		if (xcomm_pattern_fits(&pattern, envelope)) {
			least = order;
			oldest = index;
		}
	}
	return oldest < NR_RECEIVES ? &gate_adopt(worker, oldest)->posted : NULL;
}

/* The program could change an order meanwhile, which spoils the result and nothing else. */
static int gate_compare_ages(const void *a, const void *b, const void *priv)
{
	const struct xcomm_direct_recv *receives = priv;
	u64 x = READ_ONCE(receives[*(const u8 *)a].order);
	u64 y = READ_ONCE(receives[*(const u8 *)b].order);

	return (x > y) - (x < y);
}

/* Oldest first. Returns their number. */
static unsigned int gate_list_live(struct xcomm_direct_state *direct, u8 *indexes)
{
	unsigned int index, nr = 0;

	for_each_set_bit(index, direct->live, NR_RECEIVES)
		indexes[nr++] = index;
	sort_r(indexes, nr, sizeof(*indexes), gate_compare_ages, NULL, direct->shared->receives);
	return nr;
}

static bool gate_is_rival(struct xcomm_direct_state *direct, unsigned int index,
			  const struct xcomm_pattern *a)
{
	struct xcomm_pattern b = gate_read_pattern(&direct->shared->receives[index]);

	return a->space == b.space && !((a->tag ^ b.tag) & a->mask & b.mask) &&
	       (!a->source || !b.source || a->source == b.source);
}

static bool gate_has_rival(struct xcomm_direct_state *direct, const struct xcomm_pattern *pattern)
{
	unsigned int index;

	for_each_set_bit(index, direct->live, NR_RECEIVES)
		if (gate_is_rival(direct, index, pattern))
			return true;
	return false;
}

/* So that it fits every message that @other does. */
static void gate_widen(struct xcomm_pattern *pattern, struct xcomm_pattern other)
{
	pattern->mask &= other.mask & ~(pattern->tag ^ other.tag);
	if (pattern->source != other.source)
		pattern->source = XCOMM_ANY_SOURCE;
}

/* A receive that is taken has older rivals of its own. All the others stay with the library. */
void xcomm_adopt_rivals(struct xcomm_worker *worker, const struct xcomm_pattern *pattern)
{
	struct xcomm_direct_state *direct = worker->direct;
	struct xcomm_pattern wide = *pattern;
	unsigned int nr, first;
	u8 indexes[NR_RECEIVES];

	xcomm_gate_unlist_patterns(worker);
	/* An endpoint that is still connecting may turn out to be any peer. */
	if (xcomm_handle_type(wide.source) != XCOMM_HANDLE_PEER)
		wide.source = XCOMM_ANY_SOURCE;
	if (!gate_has_receives(worker) || !gate_has_rival(direct, &wide))
		return;

	nr = gate_list_live(direct, indexes);
	first = nr;
	for (unsigned int i = nr; i--;) {
		if (!gate_is_rival(direct, indexes[i], &wide))
			continue;
		gate_widen(&wide, gate_read_pattern(&direct->shared->receives[indexes[i]]));
		indexes[--first] = indexes[i];
	}
	while (first < nr)
		gate_adopt(worker, indexes[first++]);
}

void xcomm_adopt_directed(struct xcomm_worker *worker, xcomm_handle source)
{
	struct xcomm_direct_state *direct = worker->direct;
	unsigned int index;

	if (!gate_has_receives(worker))
		return;
	for_each_set_bit(index, direct->live, NR_RECEIVES)
		if (READ_ONCE(direct->shared->receives[index].pattern.source) == source)
			gate_adopt(worker, index);
}

void xcomm_adopt_named(struct xcomm_worker *worker, u64 user_data)
{
	struct xcomm_direct_state *direct = worker->direct;
	unsigned int index;

	if (!gate_has_receives(worker))
		return;
	for_each_set_bit(index, direct->live, NR_RECEIVES)
		if (READ_ONCE(direct->shared->receives[index].user_data) == user_data)
			gate_adopt(worker, index);
}

void xcomm_adopt_all(struct xcomm_worker *worker, unsigned long since)
{
	u8 indexes[NR_RECEIVES];
	unsigned int nr = gate_has_receives(worker) ? gate_list_live(worker->direct, indexes) : 0;

	xcomm_gate_unlist_patterns(worker);
	for (unsigned int i = 0; i < nr; i++)
		gate_adopt(worker, indexes[i])->accepted = since;
}
