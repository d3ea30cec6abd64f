// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded random ioctls and ring entries on a worker that is connected to itself,
 * while a second thread rewrites the rings. Pointers lead into a sandbox or
 * nowhere, and connections only to the worker's own listeners.
 */
#include <pthread.h>
#include <sys/mman.h>

#include "seed.h"
#include "support/fixture.h"
#include "support/leak.h"
#include "support/raw.h"

#define STEPS 400
#define SANDBOX (256 * KIB)
#define ENTRIES 16
#define MEMORY 16

struct round {
	struct raw raw;
	char *sandbox;
	struct xcomm_iov iov[3];
	struct __kernel_sockaddr_storage listener;
	struct xcomm_address address;
	unsigned int seed;

	/* Both threads read these, and any value will do. */
	volatile xcomm_handle eps[2], handles[MEMORY], region, key;
	volatile bool over;
};

static unsigned long nr_calls, nr_successes;

static uint64_t mostly(uint64_t usual)
{
	return one_in(24) ? edge() : usual;
}

static uint64_t any_handle(struct round *round)
{
	return mostly(round->handles[below(MEMORY)]);
}

static void remember(struct round *round, xcomm_handle handle)
{
	if (handle)
		round->handles[below(MEMORY)] = handle;
}

static uint64_t any_pointer(struct round *round)
{
	if (one_in(12))
		return ONE_OF(0, 1, (uintptr_t)round->sandbox + SANDBOX - 3, 1ULL << 63, ~0ULL);
	return (uintptr_t)round->sandbox + below(SANDBOX - LARGE);
}

static void add_buffer(struct round *round, struct xcomm_sqe *sqe)
{
	sqe->length = mostly(ONE_OF(0, TINY, TINY, SMALL, MEDIUM, LARGE));
	sqe->addr = any_pointer(round);
	if (one_in(8)) {
		sqe->layout = XCOMM_LAYOUT_IOV;
		sqe->addr = (uintptr_t)round->iov;
		sqe->length = below(ARRAY_SIZE(round->iov) + 1);
	} else if (one_in(8)) {
		sqe->layout = XCOMM_LAYOUT_INLINE;
		sqe->addr = 0;
	} else if (one_in(8)) {
		sqe->flags |= XCOMM_SLICE;
		sqe->region = round->region;
		sqe->addr = mostly(0);
	}
}

static void add_fields(struct round *round, struct xcomm_sqe *sqe)
{
	switch (sqe->opcode) {
	case XCOMM_OP_TAG_RECV:
		add_buffer(round, sqe);
		/* fall through */
	case XCOMM_OP_TAG_PROBE:
	case XCOMM_OP_STREAM_READY:
	case XCOMM_OP_CANCEL:
		sqe->handle = one_in(4) ? any_handle(round) : 0;
		break;
	case XCOMM_OP_MSG_RECV:
		add_buffer(round, sqe);
		/* fall through */
	case XCOMM_OP_MSG_DISCARD:
	case XCOMM_OP_REGION_CLOSE:
	case XCOMM_OP_EP_CLOSE:
	case XCOMM_OP_STREAM_SHUTDOWN:
		sqe->handle = any_handle(round);
		break;
	case XCOMM_OP_ATOMIC:
		sqe->length = ONE_OF(4, 8);
		sqe->atomic_op = below(XCOMM_ATOMIC_FMAX + 2);
		sqe->key = mostly(round->key);
		sqe->offset = mostly(0);
		break;
	case XCOMM_OP_PUT:
	case XCOMM_OP_GET:
		sqe->key = mostly(round->key);
		/* fall through */
	case XCOMM_OP_AM_SEND:
		sqe->nr_ranges = one_in(4) ? mostly(2) : 0;
		sqe->ranges = sqe->nr_ranges ? any_pointer(round) : mostly(0);
		/* fall through */
	case XCOMM_OP_TAG_SEND:
	case XCOMM_OP_STREAM_SEND:
	case XCOMM_OP_STREAM_RECV:
		add_buffer(round, sqe);
	}
}

static struct xcomm_sqe any_entry(struct round *round)
{
	struct xcomm_sqe sqe = {
		.opcode = below(XCOMM_OP_REGION_CLOSE + 2),
		.flags = one_in(3) ? 1U << below(11) & ~XCOMM_SLICE : 0,
		.user_data = below(32),
		.handle = one_in(8) ? any_handle(round) : round->eps[below(2)],
		.tag = mostly(0),
	};

	add_fields(round, &sqe);
	return sqe;
}

static void *rewrite_rings(void *arg)
{
	struct round *round = arg;
	uint32_t *words = (uint32_t *)round->raw.rings;

	sow(~round->seed);
	while (!round->over) {
		uint32_t *position = words + 32 * below(3) + below(2), bit = 1U << below(32);
		volatile uint64_t *entry = (void *)&round->raw.sq[below(ENTRIES)];
		struct xcomm_sqe other = any_entry(round);
		unsigned int word = below(offsetof(struct xcomm_sqe, data) / 8);
		uint64_t old = entry[word], new;

		/* Back and forth, to be caught by whatever reads a field twice. */
		memcpy(&new, (char *)&other + 8 * word, sizeof(new));
		for (int i = 0; i < 200; i++)
			entry[word] = i % 2 ? old : new;
		for (int i = one_in(16) ? 200 : 0; i; i--)
			__atomic_fetch_xor(position, bit, __ATOMIC_RELAXED);
		if (one_in(64))
			round->raw.cq[below(ENTRIES)].handle = edge();
	}
	return NULL;
}

static bool is_documented(int err)
{
	static const int errors[] = { EINVAL,	       EOPNOTSUPP,    E2BIG,	  EFAULT,
				      EBADF,	       ENOENT,	      EDQUOT,	  EOVERFLOW,
				      EAFNOSUPPORT,    EBADFD,	      ENODEV,	  ENOTTY,
				      EPROTONOSUPPORT, EADDRNOTAVAIL, ECONNRESET, EAGAIN,
				      ENOSPC,	       ENOBUFS,	      ENOLCK };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (err == -errors[i])
			return true;
	return false;
}

/* Every argument starts with its size and a word of flags. */
static bool try(int fd, unsigned long command, void *arg)
{
	uint32_t *words = arg;
	int err;

	words[0] = one_in(32) ? ONE_OF(0, words[0] - 1, 4097, ~0U) : words[0];
	words[1] = mostly(words[1]);
	err = call(fd, command, one_in(64) ? NULL : arg);
	if (err && !is_documented(err))
		fail(HERE, "command %#lx gave %d", command, err);
	nr_calls++;
	return !err;
}

static void take_completions(struct round *round)
{
	struct xcomm_rings *rings = round->raw.rings;
	uint32_t tail = __atomic_load_n(&rings->cq_tail, __ATOMIC_ACQUIRE);

	for (uint32_t at = rings->cq_head; tail - at - 1 < ENTRIES; at++) {
		struct xcomm_completion got = round->raw.cq[at % ENTRIES];

		check_for_leaks(&got, sizeof(got));
		nr_successes += !got.status;
		if (got.kind == XCOMM_KIND_CONNECTED)
			round->eps[got.flags & XCOMM_COMPLETION_ACCEPTED] = got.handle;
		if (got.kind == XCOMM_KIND_PROBE || got.kind == XCOMM_KIND_REQUEST || one_in(32))
			remember(round, got.handle);
	}
	__atomic_store_n(&rings->cq_head, tail, __ATOMIC_RELEASE);
}

static void submit_some(struct round *round)
{
	struct raw *raw = &round->raw;

	raw->rings->sq_tail = raw->rings->sq_head;
	for (int count = below(5); count; count--) {
		struct xcomm_sqe sqe = any_entry(round);

		raw_push(raw, &sqe);
	}
	try(raw->worker, XCOMM_IOC_ENTER,
	    IOC(enter, .timeout_ns = 100000,
		.flags = XCOMM_ENTER_SUBMIT | below(4) * XCOMM_ENTER_POLL));
	if (!one_in(4))
		take_completions(round);
}

static struct xcomm_ep_attr any_attr(uint8_t transport)
{
	return *EP_ATTR(.transports = { transport }, .scheme = mostly(below(3)),
			.rndv_threshold = mostly(0), .zcopy_threshold = mostly(0),
			.connect_timeout_ms = mostly(0), .keepalive_ms = mostly(0),
			.close_timeout_ms = mostly(0), .max_lanes = mostly(0));
}

static void open_something(struct round *round)
{
	struct xcomm_ep_attr attr = any_attr(mostly(1 + round->seed % 3));
	struct xcomm_ioc_open *open = IOC(open, .attr = (uintptr_t)&attr, .addr = round->listener);
	struct xcomm_ioc_address *named =
		IOC(address, .attr = open->attr, .address = round->address);
	int worker = round->raw.worker;

	switch (below(4)) {
	case 0:
		open->flags = ONE_OF(XCOMM_LISTEN_ACCEPT, XCOMM_LISTEN_ASK);
		open->addr = test_address(0).reported;
		open->addr.ss_family = one_in(8) ? AF_UNIX : AF_INET;
		if (try(worker, XCOMM_IOC_LISTEN, open))
			remember(round, open->out_handle);
		break;
	case 1:
		try(worker, XCOMM_IOC_CONNECT, open);
		break;
	case 2:
		named->address.peer = mostly(named->address.peer);
		try(worker, ONE_OF(XCOMM_IOC_CONNECT_WORKER, XCOMM_IOC_ADDRESS), named);
		break;
	default:
		try(worker, XCOMM_IOC_ACCEPT,
		    IOC(accept, .attr = open->attr, .request = any_handle(round)));
	}
}

static void register_something(struct round *round)
{
	struct xcomm_ioc_region *arg =
		IOC(region, .access = one_in(2) ? XCOMM_ACCESS_ALL : below(16), .type = mostly(0),
		    .addr = any_pointer(round), .length = one_in(8) ? below(SANDBOX) : LARGE);

	if (!try(round->raw.context, XCOMM_IOC_REGION_CREATE, arg))
		return;
	round->region = arg->out_handle;
	round->key = arg->out_key;
	remember(round, arg->out_handle);
}

static void act_on_a_handle(struct round *round)
{
	struct xcomm_info info = { .size = mostly(sizeof(info)) };
	struct xcomm_ioc_handle *question =
		IOC(handle, .handle = any_handle(round), .arg = (uintptr_t)&info);
	int worker = round->raw.worker;

	/* The kernel would clear as much as the size says. */
	if (info.size > sizeof(info))
		info.size = ~0U;
	if (try(worker, XCOMM_IOC_QUERY, question)) {
		check_for_leaks(&info, sizeof(info));
		if (!info.remote.ss_family && !info.status && !info.peer)
			round->listener = info.local;
	}
	try(worker,
	    ONE_OF(XCOMM_IOC_REJECT, XCOMM_IOC_LISTENER_CLOSE, XCOMM_IOC_EP_SET_VALUE,
		   XCOMM_IOC_AM_SET_HANDLER, XCOMM_IOC_AM_REMOVE_HANDLER, XCOMM_IOC_WAKE,
		   XCOMM_IOC_CONTEXT_INIT),
	    IOC(handle, .handle = one_in(3) ? 0 : any_handle(round), .arg = mostly(0)));
}

static void connect_to_itself(struct round *round)
{
	struct xcomm_ep_attr *attr = EP_ATTR(.transports = { 1 + round->seed % 3 });
	struct xcomm_ioc_open *open = IOC(open, .flags = XCOMM_LISTEN_ACCEPT,
					  .attr = (uintptr_t)attr,
					  .addr = test_address(0).reported);
	struct xcomm_ioc_address *named = IOC(address, .attr = open->attr);
	struct xcomm_info info = { .size = sizeof(info) };
	int worker = round->raw.worker;

	CHECK_EQ(0, call(worker, XCOMM_IOC_ADDRESS, named));
	CHECK_EQ(0, call(worker, XCOMM_IOC_LISTEN, open));
	CHECK_EQ(0, call(worker, XCOMM_IOC_QUERY,
			 IOC(handle, .handle = open->out_handle, .arg = (uintptr_t)&info)));
	round->address = named->address;
	round->listener = info.local;
	CHECK_EQ(0, call(worker, XCOMM_IOC_CONNECT,
			 IOC(open, .attr = open->attr, .addr = info.local)));
	round->eps[0] = raw_next(&round->raw).handle;
	round->eps[1] = raw_next(&round->raw).handle;
}

static void play_round(unsigned int seed, char *sandbox)
{
	struct round round = { .seed = seed, .sandbox = sandbox };
	pthread_t rewriter;

	sow(seed);
	memset(sandbox, 0, SANDBOX);
	for (size_t i = 0; i < ARRAY_SIZE(round.iov); i++)
		round.iov[i] = (struct xcomm_iov){ any_pointer(&round), ONE_OF(0, SMALL, MEDIUM) };
	raw_open(&round.raw, WORKER_ATTR(.sq_entries = ENTRIES, .cq_entries = ENTRIES,
					 .max_endpoints = 6, .am_arena_size = MIB));
	connect_to_itself(&round);
	register_something(&round);

	CHECK_EQ(0, pthread_create(&rewriter, NULL, rewrite_rings, &round));
	for (int step = 0; step < STEPS; step++) {
		if (one_in(40))
			open_something(&round);
		else if (one_in(40))
			register_something(&round);
		else if (one_in(8))
			act_on_a_handle(&round);
		else
			submit_some(&round);
	}
	if (one_in(2))
		CHECK_EQ(0, call(round.raw.worker, XCOMM_IOC_SHUTDOWN, NULL));
	round.over = true;
	CHECK_EQ(0, pthread_join(rewriter, NULL));
	raw_close(&round.raw);
	await_nothing_left();
	check_for_leaks(sandbox, SANDBOX);
}

TEST_F_TIMEOUT(guest, seeded_calls_on_rewritten_rings_fail_cleanly_and_leave_nothing, LONGEST_RUN)
{
	unsigned int first = env_number("XCOMM_TEST_SEED", 1), seed = first;
	int64_t end = now_ms() + 1000LL * env_number("XCOMM_TEST_DURATION", 0);
	char *sandbox = map_pages(1024 * MIB, PROT_NONE);

	ASSERT_EQ(0, mprotect(sandbox, SANDBOX, PROT_READ | PROT_WRITE));
	for (; seed - first < 6 || now_ms() < end; seed++) {
		name_case("SEED=%u", seed);
		play_round(seed, sandbox);
	}
	printf("# seeds %u to %u: %lu calls; %lu operations succeeded\n", first, seed - 1, nr_calls,
	       nr_successes);
	EXPECT_LT(0, nr_successes);
}

TEST_HARNESS_MAIN
