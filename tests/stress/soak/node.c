// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A process that uses every kind of operation on the others, and checks every byte.
 * It ends only once all that it began has completed.
 */
#include <string.h>
#include <unistd.h>

#include "../seed.h"
#include "board.h"
#include "kselftest.h"
#include "support/netlink.h"
#include "support/rma.h"

#define RECEIVES 3
#define SLOTS 10
#define MOST (80 * KIB)
/* A region has a word for tickets, and a slice for each of the first that are drawn. */
#define SLICES 12
#define REGION_SIZE (sizeof(uint64_t) + SLICES * MOST)
#define AM_ID 1
#define STREAM_PERIOD 251

struct link {
	xcomm_handle ep;
	uint64_t key;
	uint64_t streamed;
};

/* A chain of operations, of which one is under way at a time. */
struct slot {
	uint64_t id; /* of that one, or zero */
	void (*then)(struct slot *slot, const struct xcomm_completion *got); /* on success */
	struct link link;
	uint64_t seed, offset;
	size_t size;
	char bytes[MOST];
};

static struct side side;
static struct xcomm_worker *worker;
static struct card *own_card;
static struct xcomm_region region;
static struct link links[NODES];
static struct slot slots[SLOTS];
static struct slot *const stream_slot = &slots[RECEIVES];
static bool retiring;

static uint64_t next_id(struct slot *slot, typeof(slot->then) then)
{
	static uint64_t serial;

	slot->then = then;
	slot->id = ++serial * SLOTS + (slot - slots);
	return slot->id;
}

#define START(slot, then, flags, function, ...) \
	CHECK_EQ(0, function(worker, ##__VA_ARGS__, next_id(slot, then), flags))

static void check_bytes(struct slot *slot, const struct xcomm_completion *got)
{
	CHECK_EQ(slot->size, got->length);
	CHECK(has_pattern(slot->bytes, slot->size, slot->seed));
	TALLY(board->checked);
}

static void check_message(struct slot *slot, const struct xcomm_completion *got)
{
	slot->seed = got->imm;
	slot->size = got->tag;
	check_bytes(slot, got);
}

static void receive_claimed(struct slot *slot, const struct xcomm_completion *got)
{
	START(slot, check_message, 0, xcomm_msg_recv, got->handle, slot->bytes, MOST);
}

static void check_stream(struct slot *slot, const struct xcomm_completion *got)
{
	for (size_t i = 0; i < got->length; i++)
		CHECK((uint8_t)slot->bytes[i] == (slot->offset + i) % STREAM_PERIOD);
	xcomm_ep_set_value(worker, got->handle, slot->offset + got->length);
	TALLY(board->checked);
}

/* An endpoint's value is how much of its stream has been read. */
static void read_stream(struct slot *slot, const struct xcomm_completion *got)
{
	slot->offset = got->value;
	START(slot, check_stream, 0, xcomm_stream_recv, got->handle, slot->bytes, 1 + below(MOST));
}

static void get_back(struct slot *slot, const struct xcomm_completion *got __attribute__((unused)))
{
	fill_blank(slot->bytes, slot->size);
	START(slot, check_bytes, 0, xcomm_get, slot->link.ep, slot->bytes, slot->size,
	      slot->link.key, slot->offset);
}

static void flush(struct slot *slot, const struct xcomm_completion *got __attribute__((unused)))
{
	START(slot, get_back, 0, xcomm_flush, slot->link.ep);
}

/* A ticket that was drawn twice would show as another writer's bytes. */
static void put(struct slot *slot, const struct xcomm_completion *ticket)
{
	if (ticket->imm >= SLICES)
		return;
	slot->offset = sizeof(uint64_t) + ticket->imm * MOST;
	START(slot, flush, 0, xcomm_put, slot->link.ep, slot->bytes, slot->size, slot->link.key,
	      slot->offset);
}

static void send_on_stream(struct slot *slot, struct link *link)
{
	for (size_t i = 0; i < slot->size; i++)
		slot->bytes[i] = link->streamed++ % STREAM_PERIOD;
	START(slot, NULL, 0, xcomm_stream_send, link->ep, slot->bytes, slot->size);
}

static void connect_to(unsigned int node)
{
	struct xcomm_ep_attr *attr =
		EP_ATTR(.transports = { ONE_OF(XCOMM_TRANSPORT_LOCAL, XCOMM_TRANSPORT_RDMA,
					       XCOMM_TRANSPORT_RDMA, XCOMM_TRANSPORT_TCP,
					       XCOMM_TRANSPORT_UD) },
			.scheme = below(3), .connect_timeout_ms = 5000, .close_timeout_ms = 5000);
	struct card *shared = &board->cards[node], card;
	unsigned int version = __atomic_load_n(&shared->version, __ATOMIC_ACQUIRE);

	/* With both, it may move. */
	if (attr->transports[0] == XCOMM_TRANSPORT_RDMA && one_in(2))
		attr->transports[1] = XCOMM_TRANSPORT_UD;
	card = *shared;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!version || version % 2 ||
	    version != __atomic_load_n(&shared->version, __ATOMIC_RELAXED))
		return;
	links[node] = (struct link){ .key = card.key };
	CHECK_EQ(0, xcomm_connect_worker(worker, &card.address, attr, &links[node].ep));
}

static void publish_a_region(void)
{
	struct xcomm_address address;
	unsigned int odd = own_card->version | 1;

	region = register_memory(&side, calloc(1, REGION_SIZE), REGION_SIZE, XCOMM_ACCESS_ALL);
	CHECK_EQ(0, xcomm_worker_address(worker, 0, EP_ATTR(.close_timeout_ms = 5000), &address));
	__atomic_store_n(&own_card->version, odd, __ATOMIC_SEQ_CST);
	own_card->address = address;
	own_card->key = region.key;
	__atomic_store_n(&own_card->version, odd + 1, __ATOMIC_RELEASE);
}

static void replace_region(struct slot *slot)
{
	START(slot, NULL, 0, xcomm_region_close, &region);
	TALLY(board->faults[REGION_CLOSE]);
	publish_a_region();
}

static void close_link(struct slot *slot, struct link *link)
{
	bool forced = one_in(2);

	START(slot, NULL, forced ? XCOMM_FORCE : 0, xcomm_ep_close, link->ep);
	link->ep = 0;
	TALLY(board->faults[forced ? FORCED_CLOSE : CLOSE]);
}

static void start_anything(struct slot *slot)
{
	unsigned int node = below(NODES);
	struct link *link = &links[node];

	if (!link->ep)
		connect_to(node);
	if (!link->ep)
		return;
	slot->link = *link;
	slot->seed = below(~0ULL);
	slot->size = 1 + below(ONE_OF(TINY, SMALL, MEDIUM, MOST));
	fill_pattern(slot->bytes, slot->size, slot->seed);

	switch (below(22)) {
	case 0 ... 7:
		START(slot, NULL, ONE_OF(0, XCOMM_ACK, XCOMM_SYNC, XCOMM_EAGER), xcomm_tag_send,
		      link->ep, slot->bytes, slot->size, slot->size, slot->seed);
		if (one_in(8))
			CHECK_EQ(0, xcomm_cancel(worker, slot->id));
		break;
	case 8 ... 10:
		return send_on_stream(slot, link);
	case 11 ... 13:
		START(slot, NULL, 0, xcomm_am_send, link->ep, AM_ID, &slot->seed,
		      sizeof(slot->seed), slot->bytes, slot->size);
		break;
	case 14 ... 17:
		START(slot, put, 0, xcomm_atomic, link->ep, XCOMM_ATOMIC_ADD, 8, 1, 0, link->key,
		      0);
		break;
	case 18:
		START(slot, NULL, 0, xcomm_fence, XCOMM_ALL_ENDPOINTS);
		break;
	case 19 ... 20:
		if (!ask_to_move(link->ep, ONE_OF(XCOMM_TRANSPORT_RDMA, XCOMM_TRANSPORT_UD)))
			TALLY(board->faults[MOVE]);
		break;
	default:
		return one_in(8) ? replace_region(slot) : close_link(slot, link);
	}
}

static struct slot *free_slot(struct slot *from)
{
	for (struct slot *slot = from; slot < slots + SLOTS; slot++)
		if (!slot->id)
			return slot;
	return NULL;
}

static void take_active_message(const struct xcomm_am *am)
{
	struct slot *slot = free_slot(stream_slot + 1);

	if (!slot) {
		CHECK_EQ(0, xcomm_msg_discard(worker, am->msg, 0, 0));
		return;
	}
	memcpy(&slot->seed, am->data, sizeof(slot->seed));
	slot->size = am->length;
	START(slot, check_bytes, 0, xcomm_msg_recv, am->msg, slot->bytes, am->length);
}

static bool is_to_be_expected(const struct xcomm_completion *got)
{
	/* EBADF: a chain, or a stream's reader, may outlast its endpoint. */
	static const int errors[] = { ECONNRESET,  ESHUTDOWN,	 ECANCELED,    ETIMEDOUT, ENODEV,
				      EREMOTEIO,   EHOSTUNREACH, ECONNREFUSED, ENODATA,	  EPIPE,
				      EKEYREVOKED, EBADF,	 EOWNERDEAD };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (got->status == -errors[i])
			return true;
	return !got->status || (got->status == -ENOMSG && got->kind == XCOMM_KIND_PROBE);
}

static void drop_endpoint(xcomm_handle ep)
{
	for (int node = 0; node < NODES; node++)
		if (links[node].ep == ep)
			links[node].ep = 0;
	CHECK_EQ(0, xcomm_ep_close(worker, ep, 0, XCOMM_FORCE));
}

static void take(const struct xcomm_completion *got)
{
	struct slot *slot = &slots[got->user_data % SLOTS];

	if (!is_to_be_expected(got))
		fail(HERE, "a completion of kind %u has status %d", got->kind, got->status);
	if (got->kind == XCOMM_KIND_ERROR)
		drop_endpoint(got->handle);
	if (got->kind == XCOMM_KIND_AM)
		take_active_message(xcomm_am_of(worker, got));
	if (!got->user_data)
		return;

	if (slot->id != got->user_data)
		fail(HERE, "an operation of kind %u completed twice", got->kind);
	slot->id = 0;
	TALLY(board->completed[-got->status]);
	if (got->kind == XCOMM_KIND_STREAM_RECV && got->status)
		drop_endpoint(got->handle);
	if (!got->status && slot->then && !(retiring && slot == stream_slot))
		slot->then(slot, got);
}

static void take_some(int timeout_ms)
{
	struct xcomm_completion got[8];
	int count = one_in(4) ? xcomm_poll(worker, got, ARRAY_SIZE(got)) :
				xcomm_wait(worker, got, ARRAY_SIZE(got), timeout_ms * MS);

	CHECK(count >= 0 || count == -EINTR);
	for (int i = 0; i < count; i++)
		take(&got[i]);
}

static void start_receiving(struct slot *slot)
{
	if (one_in(4))
		START(slot, receive_claimed, XCOMM_CLAIM, xcomm_tag_probe, XCOMM_ANY_SOURCE, 0, 0);
	else
		START(slot, check_message, 0, xcomm_tag_recv, XCOMM_ANY_SOURCE, slot->bytes, MOST,
		      0, 0);
}

static void keep_receiving(void)
{
	for (struct slot *slot = slots; slot < stream_slot; slot++)
		if (!slot->id)
			start_receiving(slot);
	if (!stream_slot->id)
		START(stream_slot, read_stream, 0, xcomm_stream_ready);
}

static bool is_busy(void)
{
	for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
		if (slot->id)
			return true;
	return false;
}

static void step(void)
{
	/* One slot is left to active messages. */
	struct slot *slot = free_slot(stream_slot + 2);

	keep_receiving();
	if (slot)
		start_anything(slot);
	/* Meanwhile the module's work item moves the data. */
	if (one_in(16))
		usleep(below(600000));
	take_some(slot ? 0 : 50);
	TALLY(board->steps[own_card - board->cards]);
}

/* Its waits have no timeout, which would make up for a lost wake-up. */
static void retire(void)
{
	retiring = true;
	for (int node = 0; node < NODES; node++)
		if (links[node].ep)
			CHECK_EQ(0,
				 xcomm_ep_close(worker, links[node].ep, 0, ONE_OF(0, XCOMM_FORCE)));
	for (struct slot *slot = slots; slot <= stream_slot; slot++)
		CHECK_EQ(0, xcomm_cancel(worker, slot->id));
	while (is_busy())
		take_some(-1);
	TALLY(board->lives);
}

void live(const struct job *job)
{
	sow(job->size);
	own_card = job->extra;
	side_open(&side, "local,rdma,ud,tcp", WORKER_ATTR(.cq_entries = 16, .am_arena_size = MIB));
	worker = side.worker;
	CHECK_EQ(0, xcomm_am_set_handler(worker, AM_ID, 0));
	publish_a_region();

	for (int left = 20 + below(400); left && !PEEK(board->over); left--)
		step();
	retire();
	if (one_in(2))
		side_close(&side);
}
