// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Small messages through the FIFOs of <xcomm/direct.h>. The peer can write those at any moment, so
 * a message is copied before it is looked at.
 */
#include <sys/mman.h>
#include <sys/param.h>

#include "direct.h"

#define SEND_FLAGS (XCOMM_MORE | XCOMM_QUIET | XCOMM_INJECT)
#define SPACE_FLAGS XCOMM_SPACE(UINT8_MAX)
/* A sender waits for room for this many looks, and that often anew while its receiver gets on. */
#define PATIENCE 16384
#define MOST_RENEWALS 1024
#define MOST_BACKOFF 1024
/* More than the usual window of a flow. */
#define MOST_UNPACED 128

_Static_assert(sizeof(struct xcomm_am) + XCOMM_FIFO_MAX_AM + 7 <=
		       sizeof(((struct xcomm_direct_am *)0)->record),
	       "an active message must fit its record");

static struct xcomm_fifo_msg *msg_at(struct xcomm_fifo *fifo, uint32_t position)
{
	return (struct xcomm_fifo_msg *)fifo->cells[position % XCOMM_FIFO_CELLS];
}

static uint32_t cells_for(size_t size)
{
	return howmany(size, XCOMM_FIFO_CELL_SIZE);
}

/* The bucket with that endpoint or peer, or the empty one where it belongs. */
static inline struct link **bucket_of(struct direct *direct, xcomm_handle handle)
{
	for (size_t i = handle;; i++) {
		struct link **bucket = &direct->buckets[i % NR_LINK_BUCKETS];

		if (!*bucket || (*bucket)->ep == handle || (*bucket)->peer == handle)
			return bucket;
	}
}

static void add_to_buckets(struct direct *direct, struct link *link)
{
	*bucket_of(direct, link->ep) = link;
	if (!*bucket_of(direct, link->peer))
		*bucket_of(direct, link->peer) = link;
}

void xcomm_fifos_map(struct xcomm_worker *worker)
{
	struct direct *direct = worker->direct;

	for (uint32_t i = 0; i < XCOMM_DIRECT_ENDPOINTS && direct->shared->has_offers; i++) {
		struct xcomm_ioc_map arg = { .size = sizeof(arg), .key = i };
		struct link *link = &direct->links[i];
		struct xcomm_fifo *pair;

		if (link->ep || direct->shared->endpoints[i].id)
			continue;
		if (xcomm_ioctl(worker->fd, XCOMM_IOC_MAP_FIFOS, &arg))
			return;
		pair = (struct xcomm_fifo *)(uintptr_t)arg.out_addr;
		*link = (struct link){
			.shared = &direct->shared->endpoints[i],
			.ep = arg.out_info.handle,
			.peer = arg.out_info.peer,
			.in = &pair[arg.out_info.side],
			.out = &pair[!arg.out_info.side],
			.index = i,
		};
		add_to_buckets(direct, link);
		direct->nr_links++;
		store_release(&link->shared->is_mapped, true);
	}
}

void xcomm_fifos_unmap(struct direct *direct, bool all)
{
	uint32_t before = direct->nr_links;

	for (struct link *link = direct->links; link < direct->links + ARRAY_SIZE(direct->links);
	     link++) {
		if (!link->ep || (link->shared->id && !all))
			continue;
		munmap(MIN(link->in, link->out), 2 * sizeof(*link->in));
		link->ep = 0;
		direct->nr_links--;
	}
	if (direct->nr_links == before)
		return;
	memset(direct->buckets, 0, sizeof(direct->buckets));
	for (uint32_t i = 0; i < ARRAY_SIZE(direct->links); i++)
		if (direct->links[i].ep)
			add_to_buckets(direct, &direct->links[i]);
}

static uint32_t live_receives(const struct direct *direct, uint32_t word)
{
	return direct->shared->posted[word] ^ direct->taken[word];
}

static void unlink_receive(struct direct *direct, uint8_t older, uint8_t index)
{
	direct->younger[older] = direct->younger[index];
	if (direct->youngest == index)
		direct->youngest = older;
}

/* What this reads may be changing again. The next step then fails, and this runs once more. */
static __attribute_noinline__ bool catch_up(struct direct *direct, uint32_t gate)
{
	struct xcomm_direct *shared = direct->shared;
	uint32_t changes, taken = 0;

	if (gate & XCOMM_GATE_CLOSED ||
	    !__atomic_compare_exchange_n(&shared->gate, &gate, 0, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_RELAXED))
		return false;
	direct->gate = 0;
	for (uint32_t i = 0; i < ARRAY_SIZE(direct->taken); i++) {
		uint32_t word = load_acquire(&shared->taken[i]);

		taken |= word ^ direct->taken[i];
		direct->taken[i] = word;
	}
	for (uint8_t older = NO_RECEIVE, i; taken && (i = direct->younger[older]) != NO_RECEIVE;) {
		if (live_receives(direct, i / 32) & 1U << i % 32)
			older = i;
		else
			unlink_receive(direct, older, i);
	}

	changes = load_acquire(&shared->changes);
	if (changes == direct->changes)
		return true;
	direct->changes = changes;
	xcomm_fifos_unmap(direct, false);
	direct->nr_open = 0;
	for (uint32_t i = 0; i < XCOMM_DIRECT_ENDPOINTS; i++)
		if (direct->links[i].ep && load_acquire(&shared->open[i / 32]) & 1U << i % 32)
			direct->open[direct->nr_open++] = &direct->links[i];
	return true;
}

static inline bool gate_is_open(struct direct *direct)
{
	uint32_t gate = load_acquire(&direct->shared->gate);

	return !(gate & XCOMM_GATE_CHANGED) || catch_up(direct, gate);
}

/* Fails if the kernel has been at work since gate_is_open(). */
static inline bool take_step(struct direct *direct, uint32_t step)
{
	uint32_t last = direct->gate;

	if (!__atomic_compare_exchange_n(&direct->shared->gate, &last, step, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
		return false;
	direct->gate = step;
	return true;
}

/* Takes a step that, besides @step, makes a receive live or ends it. */
static inline bool flip_receive(struct direct *direct, uint32_t index, uint32_t step)
{
	uint32_t *posted = &direct->shared->posted[index / 32], word = *posted ^ 1U << index % 32;

	step |= XCOMM_GATE_RECV | index << XCOMM_GATE_RECV_SHIFT;
	if (!take_step(direct, step | (word >> index % 32 & 1) * XCOMM_GATE_RECV_BIT))
		return false;
	store_release(posted, word);
	return true;
}

/*
 * Otherwise one entry that is held back would send all behind it to the kernel, whose answers
 * would then lead to more such entries.
 */
static __attribute_noinline__ bool submit_held_back(struct xcomm_worker *worker)
{
	return !xcomm_ring_enter(worker, XCOMM_ENTER_SUBMIT, 0) && nothing_is_held_back(worker);
}

/* Returns NO_RECEIVE if all are in use. */
static inline uint32_t find_free_receive(const struct direct *direct)
{
	for (uint32_t word = 0; word < ARRAY_SIZE(direct->taken); word++) {
		uint32_t used = live_receives(direct, word) |
				load_acquire(&direct->shared->busy[word]);

		if (~used)
			return 32 * word + __builtin_ctz(~used);
	}
	return NO_RECEIVE;
}

bool xcomm_direct_recv(struct xcomm_worker *worker, xcomm_handle source, void *buf, size_t length,
		       uint64_t tag, uint64_t mask, uint64_t user_data, uint32_t flags)
{
	struct direct *direct = worker->direct;
	struct xcomm_direct *shared = direct->shared;
	xcomm_handle peer = source;
	uint32_t index;

	if (!direct->nr_links || flags & ~(XCOMM_MORE | XCOMM_QUIET | SPACE_FLAGS) ||
	    (length && !buf) || (ssize_t)length < 0)
		return false;
	for (;;) {
		if (!gate_is_open(direct))
			return false;
		if (source) {
			const struct link *link = *bucket_of(direct, source);

			if (!link || (source == link->ep && !link->shared->is_open))
				return false;
			peer = link->peer;
		}
		index = find_free_receive(direct);
		if (index == NO_RECEIVE ||
		    shared->unexpected[XCOMM_DIRECT_BUCKET(flags >> XCOMM_SPACE_SHIFT, peer)])
			return false;
		if (nothing_is_held_back(worker))
			break;
		if (!direct->nr_open || !submit_held_back(worker))
			return false;
	}

	shared->receives[index] = (struct xcomm_direct_recv){ { tag & mask, mask, peer, flags, 0 },
							      (uintptr_t)buf,
							      length,
							      user_data,
							      ++direct->order };
	if (!flip_receive(direct, index, 0))
		return false;
	direct->younger[index] = NO_RECEIVE;
	direct->younger[direct->youngest] = index;
	direct->youngest = index;
	return true;
}

static bool has_room(struct link *link, uint32_t cells)
{
	if (!link->has_begun || !load_acquire(&link->shared->send_limit))
		return false;
	link->limit = load_acquire(&link->out->freed_by_library) +
		      load_acquire(&link->out->freed_by_kernel) + XCOMM_FIFO_CELLS;
	return (int32_t)(link->limit - link->tail - cells) > 0;
}

/*
 * A sender that went on by frames would bury a receiver that is only a little slower in unexpected
 * messages, and so make it slower still. After a wait in vain, ever more are skipped. A wait is
 * renewed at most once for each thing sent, since the peer may only pretend to get on.
 */
static __attribute_noinline__ bool await_room(struct xcomm_worker *worker, struct link *link,
					      uint32_t cells)
{
	uint32_t renewals = 0, progress = load_acquire(&link->out->progress);
	uint32_t sent = link->tail + link->shared->frames_sent;
	uint32_t most = MIN(sent - link->awaited, MOST_RENEWALS);

	/* The gate stays closed while the kernel keeps an event back. */
	if (!link->has_begun) {
		if (load_acquire(&worker->direct->shared->gate) & XCOMM_GATE_CLOSED ||
		    ready(worker->rings))
			return false;
		link->has_begun = true;
	}
	if (has_room(link, cells))
		return true;
	if (link->waits_to_skip) {
		link->waits_to_skip--;
		return false;
	}
	for (;;) {
		for (uint32_t looks = 0; looks < PATIENCE; looks++) {
			if (has_room(link, cells)) {
				link->backoff = 0;
				return true;
			}
		}
		if (progress == load_acquire(&link->out->progress) || renewals == most)
			break;
		progress = load_acquire(&link->out->progress);
		link->awaited = sent - most + ++renewals;
	}
	link->backoff = renewals ? 0 : MIN(2 * link->backoff + 1, MOST_BACKOFF);
	link->waits_to_skip = link->backoff / 2;
	return false;
}

/*
 * While the kernel has sends queued, later ones must follow them there. A sender that adds them
 * faster than its receiver takes them would never get back to the FIFO, so it is slowed down.
 */
static __attribute_noinline__ void pace_sender(struct xcomm_worker *worker, struct link *link)
{
	if (load_acquire(&link->shared->send_limit))
		return;
	if (link->queued_at != link->tail)
		link->nr_queued = 0;
	link->queued_at = link->tail;
	if (link->nr_queued < MOST_UNPACED) {
		link->nr_queued++;
		return;
	}
	/* The kernel's count of frames stands still meanwhile, and would allow no renewal. */
	link->awaited--;
	await_room(worker, link, 1);
}

/* @done is the send's completion, but for what the endpoint adds. */
static __always_inline bool send_message(struct xcomm_worker *worker, struct xcomm_completion done,
					 const void *header, const void *buf, uint32_t flags)
{
	bool is_am = done.kind == XCOMM_KIND_AM_SEND;
	size_t header_length = is_am ? done.imm : 0, length = done.length;
	struct link *link = *bucket_of(worker->direct, done.handle);
	struct xcomm_fifo_msg *to;
	uint32_t size = sizeof(*to) + header_length + length, cells = cells_for(size), empty = 0;

	if (!link || link->ep != done.handle || length > XCOMM_FIFO_MAX_TAGGED || (length && !buf))
		return false;
	to = msg_at(link->out, link->tail);
	if (load_acquire(&to->size) ||
	    (!nothing_is_held_back(worker) && !(has_room(link, cells) && submit_held_back(worker))))
		return false;
	if (unlikely(length >= load_acquire(&link->shared->send_limit))) {
		if (flags & XCOMM_QUIET)
			pace_sender(worker, link);
		return false;
	}
	if (!xcomm_direct_has_room(worker->direct, flags) ||
	    ((int32_t)(link->limit - link->tail - cells) <= 0 && !await_room(worker, link, cells)))
		return false;

	to->after = link->shared->frames_sent;
	to->tag = done.tag;
	to->imm = done.imm;
	to->space = flags >> XCOMM_SPACE_SHIFT;
	to->flags = is_am ? XCOMM_FIFO_AM : !!(flags & XCOMM_HAS_IMM) * XCOMM_FIFO_HAS_IMM;
	copy_bytes(to->data, header, header_length);
	copy_bytes(to->data + header_length, buf, length);
	__atomic_store_n(&msg_at(link->out, link->tail + cells)->size, 0, __ATOMIC_RELAXED);
	if (!__atomic_compare_exchange_n(&to->size, &empty, size, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		return false;

	link->tail += cells;
	link->shared->sent.messages++;
	link->shared->sent.bytes += length;
	done.source = link->peer;
	done.value = link->shared->value;
	xcomm_direct_complete(worker, flags, done);
	return true;
}

bool xcomm_direct_tag_send(struct xcomm_worker *worker, xcomm_handle ep, const void *buf,
			   size_t length, uint64_t tag, uint64_t imm, uint64_t user_data,
			   uint32_t flags)
{
	struct xcomm_completion done = { user_data, length,	  tag,
					 imm,	    .handle = ep, .kind = XCOMM_KIND_SEND };

	return !(flags & ~(SEND_FLAGS | SPACE_FLAGS | XCOMM_EAGER | XCOMM_HAS_IMM)) &&
	       send_message(worker, done, NULL, buf, flags);
}

bool xcomm_direct_am_send(struct xcomm_worker *worker, xcomm_handle ep, uint32_t id,
			  const void *header, size_t header_length, const void *buf, size_t length,
			  uint64_t user_data, uint32_t flags)
{
	struct xcomm_completion done = { user_data,	length,	      id,
					 header_length, .handle = ep, .kind = XCOMM_KIND_AM_SEND };

	return !(flags & ~SEND_FLAGS) && id <= XCOMM_MAX_AM_ID && (header || !header_length) &&
	       header_length <= XCOMM_FIFO_MAX_AM && length <= XCOMM_FIFO_MAX_AM - header_length &&
	       send_message(worker, done, header, buf, flags);
}

enum outcome {
	TAKEN,
	TAKEN_QUIETLY,
	UNWANTED, /* no receive fits it yet */
	FOR_KERNEL,
};

static inline bool fits(const struct xcomm_direct_pattern *pattern,
			const struct xcomm_fifo_msg *msg, xcomm_handle source)
{
	return (msg->tag & pattern->mask) == pattern->tag &&
	       msg->space == pattern->flags >> XCOMM_SPACE_SHIFT &&
	       (pattern->source == source || !pattern->source);
}

static bool kernel_may_want(const struct xcomm_direct *shared, const struct xcomm_fifo_msg *msg,
			    xcomm_handle source)
{
	uint32_t nr = load_acquire(&shared->nr_patterns);

	for (uint32_t i = 0; i < nr; i++)
		if (fits(&shared->patterns[i], msg, source))
			return true;
	return !nr;
}

/* @done has the message's length and endpoint. @step takes it out of its FIFO. */
static inline enum outcome take_tagged(struct direct *direct, const struct xcomm_fifo_msg *msg,
				       uint32_t step, struct xcomm_completion *done)
{
	const uint32_t *in_kernel = direct->shared->kernel_receives;
	const struct xcomm_direct_recv *recv;
	uint8_t older = NO_RECEIVE, i;

	if (unlikely(in_kernel[XCOMM_DIRECT_BUCKET(msg->space, XCOMM_ANY_SOURCE)] |
		     in_kernel[XCOMM_DIRECT_BUCKET(msg->space, done->source)]) &&
	    kernel_may_want(direct->shared, msg, done->source))
		return FOR_KERNEL;
	for (;; older = i) {
		i = direct->younger[older];
		if (i == NO_RECEIVE)
			return UNWANTED;
		recv = &direct->shared->receives[i];
		if (fits(&recv->pattern, msg, done->source))
			break;
	}
	if (!flip_receive(direct, i, step))
		return FOR_KERNEL;

	unlink_receive(direct, older, i);
	copy_bytes((void *)(uintptr_t)recv->addr, msg->data, MIN(done->length, recv->length));
	done->user_data = recv->user_data;
	done->imm = msg->imm;
	done->status = done->length > recv->length ? -EMSGSIZE : 0;
	done->kind = XCOMM_KIND_RECV;
	done->flags = msg->flags & XCOMM_FIFO_HAS_IMM ? XCOMM_COMPLETION_HAS_IMM : 0;
	return recv->pattern.flags & XCOMM_QUIET && !done->status ? TAKEN_QUIETLY : TAKEN;
}

static struct xcomm_am *am_at(struct direct *direct, uint64_t index)
{
	return (struct xcomm_am *)direct->shared->ams[index % XCOMM_DIRECT_AMS].record;
}

static enum outcome take_am(struct xcomm_worker *worker, const struct xcomm_fifo_msg *msg,
			    uint32_t step, struct xcomm_completion *done)
{
	struct direct *direct = worker->direct;
	uint32_t index = direct->next_am;
	struct xcomm_am *am;

	if (!done->handle || msg->tag >= ARRAY_SIZE(direct->handlers) ||
	    !direct->handlers[msg->tag].is_set || done->length > XCOMM_FIFO_MAX_AM ||
	    msg->imm > done->length)
		return FOR_KERNEL;
	while (__atomic_load_n(&(am = am_at(direct, index))->msg, __ATOMIC_ACQUIRE))
		if (++index - direct->next_am == XCOMM_DIRECT_AMS)
			return FOR_KERNEL;
	if (!take_step(direct, step))
		return FOR_KERNEL;

	index %= XCOMM_DIRECT_AMS;
	direct->next_am = index + 1;
	direct->shared->ams[index].source = done->source;
	direct->shared->ams[index].handle = done->handle;
	done->length -= msg->imm;
	*am = (struct xcomm_am){
		.msg = XCOMM_DIRECT_AM_HANDLE | (++direct->order * XCOMM_DIRECT_AMS + index),
		.length = done->length,
		.header_length = msg->imm,
		.payload_offset = roundup(msg->imm, sizeof(uint64_t)),
		.flags = XCOMM_AM_WHOLE,
		.id = msg->tag,
	};
	copy_bytes(am->data, msg->data, msg->imm);
	copy_bytes(am->data + am->payload_offset, msg->data + msg->imm, done->length);
	done->user_data = direct->handlers[msg->tag].user_data;
	done->imm = (uintptr_t)am - (uintptr_t)worker->am_arena;
	done->status = 0;
	done->kind = XCOMM_KIND_AM;
	done->flags = 0;
	return TAKEN;
}

bool xcomm_direct_discard(struct xcomm_worker *worker, xcomm_handle msg, uint32_t flags)
{
	struct direct *direct = worker->direct;
	struct xcomm_am *am = am_at(direct, msg);

	/* Only the kernel knows the endpoint's value by now, which a completion needs. */
	if (!msg || am->msg != msg ||
	    (flags != (XCOMM_QUIET | XCOMM_MORE) &&
	     (flags != XCOMM_QUIET || !nothing_is_held_back(worker))))
		return false;
	am->msg = 0;
	direct->next_am = MIN(direct->next_am, msg % XCOMM_DIRECT_AMS);
	return true;
}

void xcomm_direct_set_handler(struct xcomm_worker *worker, uint32_t id, uint64_t user_data,
			      bool is_set)
{
	if (!worker->direct || id >= ARRAY_SIZE(worker->direct->handlers))
		return;
	xcomm_lock(worker, &worker->sq_lock);
	worker->direct->handlers[id].user_data = user_data;
	worker->direct->handlers[id].is_set = is_set;
	xcomm_unlock(worker, &worker->sq_lock);
}

static inline bool is_message(uint32_t size)
{
	return size && size != XCOMM_FIFO_SEALED;
}

static inline uint32_t head_position(const struct link *link)
{
	return link->shared->taken_by_library + load_acquire(&link->shared->taken_by_kernel);
}

/* For the message of @size bytes at @head. The kernel may free its cells once it is taken. */
static inline enum outcome take_message(struct xcomm_worker *worker, struct link *link,
					uint32_t head, uint32_t size, struct xcomm_completion *done)
{
	union {
		struct xcomm_fifo_msg msg;
		char bytes[XCOMM_FIFO_MAX_SIZE];
	} copy;
	const char *from = (char *)msg_at(link->in, head);
	struct xcomm_direct_ep *shared = link->shared;
	uint32_t taken = shared->taken_by_library + cells_for(size), step;
	enum outcome outcome;

	if (size < sizeof(copy.msg) || size > sizeof(copy))
		return FOR_KERNEL;
	memcpy(copy.bytes, from, XCOMM_FIFO_CELL_SIZE);
	if (size > XCOMM_FIFO_CELL_SIZE)
		memcpy(copy.bytes, from, size);
	__atomic_signal_fence(__ATOMIC_SEQ_CST); /* no later read is served from the FIFO */
	if ((int32_t)(copy.msg.after - load_acquire(&shared->frames_handled)) > 0)
		return FOR_KERNEL;

	done->length = size - sizeof(copy.msg);
	done->tag = copy.msg.tag;
	done->source = link->peer;
	done->handle = shared->handle;
	done->value = shared->value;
	step = XCOMM_GATE_FIFO | link->index << XCOMM_GATE_EP_SHIFT |
	       taken << XCOMM_GATE_TAKEN_SHIFT;
	outcome = copy.msg.flags & XCOMM_FIFO_AM ?
			  take_am(worker, &copy.msg, step, done) :
			  take_tagged(worker->direct, &copy.msg, step, done);
	if (outcome == UNWANTED &&
	    (load_acquire(&worker->direct->shared->has_probes) ||
	     is_message(load_acquire(&msg_at(link->in, head + cells_for(size))->size))))
		return FOR_KERNEL;
	if (outcome >= UNWANTED)
		return outcome;

	store_release(&shared->taken_by_library, taken);
	store_release(&link->in->freed_by_library, taken);
	shared->received.messages++;
	shared->received.bytes += done->length;
	return outcome;
}

unsigned int xcomm_fifos_receive(struct xcomm_worker *worker, struct xcomm_completion *completions,
				 unsigned int max)
{
	struct direct *direct = worker->direct;
	struct xcomm_completion *done = completions, *end = completions + max;

	if (!gate_is_open(direct)) {
		direct->stuck = 1;
		return 0;
	}
	/* They may be earlier messages of the same endpoints. */
	if (ready(worker->rings))
		return 0;
	for (uint32_t i = direct->nr_open; i--;) {
		struct link *link = direct->open[i];

		for (;;) {
			uint32_t head = head_position(link);
			uint32_t size = load_acquire(&msg_at(link->in, head)->size);
			enum outcome outcome;

			if (!is_message(size))
				break;
			outcome = take_message(worker, link, head, size, done);
			if (outcome == FOR_KERNEL) {
				link->polls_stuck++;
				direct->stuck = MAX(direct->stuck, link->polls_stuck);
				break;
			}
			link->polls_stuck = 0;
			if (outcome == UNWANTED)
				break;
			if (outcome == TAKEN && ++done == end) {
				/* The first is looked at last. */
				memmove(direct->open + 1, direct->open, i * sizeof(link));
				direct->open[0] = link;
				return max;
			}
		}
	}
	return done - completions;
}
