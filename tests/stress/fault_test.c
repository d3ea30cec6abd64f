// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Repeats each working sequence while tests/faults/ fails its first, second, ...
 * call. Each run must end without a stall, in success or an error that names the
 * cause, with every operation completed once and nothing left.
 *
 * The test sleeps in poll(), so work items do all but the submitting.
 */
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../module/orders.h"
#include "seed.h"
#include "support/files.h"
#include "support/fixture.h"
#include "support/modules.h"
#include "support/netlink.h"
#include "support/rma.h"

#define INJECTOR "/sys/module/xcomm/parameters/fail_nth"
#define DMA_MAPPINGS "/sys/module/xcomm/parameters/dma_mappings"
#define SIZE LARGE
#define MOST_OF_A_PACKET 5000
#define SEED 7
#define MAX_OPS 16

struct end {
	struct xcomm_context *context;
	struct xcomm_worker *worker;
	xcomm_handle ep;
	struct xcomm_completion last[XCOMM_KIND_REGION_CLOSED + 1]; /* of each kind */
};

struct run {
	const char *transport;
	const struct xcomm_ep_attr *attr;
	struct end client, server;
	struct xcomm_region region; /* the server's, on the sink */
	char *source, *sink;

	struct end *pending[MAX_OPS + 1]; /* by user data; who owes its completion */
	unsigned int nr_ops, nr_pending;
	int failure; /* the first */
};

static int injector;

static void arm(unsigned int nth)
{
	CHECK(dprintf(injector, "%u", nth) > 0);
}

/* The call that has failed, or an empty string. */
static const char *place_of_fault(void)
{
	static char place[128];

	memset(place, 0, sizeof(place));
	CHECK(pread(injector, place, sizeof(place) - 1, 0) >= 0);
	place[strcspn(place, " ")] = '\0';
	return place;
}

static bool names_the_cause(int status)
{
	static const int causes[] = { ENOMEM,	 EFAULT,    ECONNRESET, ECONNREFUSED, EHOSTUNREACH,
				      EREMOTEIO, ECANCELED, EPIPE,	ENOBUFS };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (status == -causes[i])
			return true;
	return false;
}

static bool ok(struct run *run, int status)
{
	if (status && !run->failure)
		run->failure = status;
	return !run->failure;
}

static bool posted(struct run *run, struct end *end, int err)
{
	CHECK(run->nr_ops <= MAX_OPS);
	if (!err) {
		run->pending[run->nr_ops] = end;
		run->nr_pending++;
	}
	return ok(run, err);
}

/* For the functions whose last arguments are the user data and the flags. */
#define POST(end, flags, function, ...) \
	posted(run, end, function((end)->worker, ##__VA_ARGS__, ++run->nr_ops, flags))

static void take(struct run *run, struct end *end, const struct xcomm_completion *got)
{
	end->last[got->kind] = *got;
	if (got->kind == XCOMM_KIND_CONNECTED)
		end->ep = got->handle;
	if (got->kind != XCOMM_KIND_ERROR || got->status != -ESHUTDOWN)
		ok(run, got->status);
	if (!got->user_data)
		return;
	CHECK(got->user_data <= MAX_OPS && run->pending[got->user_data] == end);
	run->pending[got->user_data] = NULL;
	run->nr_pending--;
}

/* With a completion in the ring, the library makes no call that could fail. */
static void collect_some(struct run *run)
{
	struct end *ends[] = { &run->client, &run->server };
	struct pollfd fds[] = { { xcomm_worker_fd(ends[0]->worker), POLLIN, 0 },
				{ xcomm_worker_fd(ends[1]->worker), POLLIN, 0 } };
	struct xcomm_completion got;

	if (poll(fds, 2, ms_until(deadline())) < 1)
		fail(HERE, "%u operations stalled after a fault at %s", run->nr_pending,
		     place_of_fault());
	for (int i = 0; i < 2; i++)
		if (fds[i].revents && xcomm_wait(ends[i]->worker, &got, 1, 0) == 1)
			take(run, ends[i], &got);
}

static bool all_done(struct run *run)
{
	while (run->nr_pending && !run->failure)
		collect_some(run);
	return !run->failure;
}

static bool arrives(struct run *run, struct end *end, enum xcomm_kind kind)
{
	while (!end->last[kind].kind && !run->failure)
		collect_some(run);
	return !run->failure;
}

static bool moved(struct run *run, size_t size)
{
	if (!all_done(run))
		return false;
	CHECK(has_pattern(run->sink, size, SEED));
	return true;
}

static bool open_end(struct run *run, struct end *end)
{
	struct xcomm_context_attr attr = { .size = sizeof(attr) };
	struct xcomm_worker_attr *small =
		WORKER_ATTR(.sq_entries = 8, .cq_entries = 32, .am_arena_size = MIB);

	CHECK_EQ(0, xcomm_parse_transports(run->transport, attr.transports));
	return ok(run, xcomm_context_create(&attr, &end->context)) &&
	       ok(run, xcomm_worker_create(end->context, small, &end->worker));
}

static bool open_ends(struct run *run)
{
	return open_end(run, &run->client) && open_end(run, &run->server);
}

static bool both_come_up(struct run *run)
{
	return arrives(run, &run->client, XCOMM_KIND_CONNECTED) &&
	       arrives(run, &run->server, XCOMM_KIND_CONNECTED);
}

static bool knock(struct run *run, uint32_t flags)
{
	struct xcomm_info info = { .size = sizeof(info) };
	union address address = test_address(0);
	xcomm_handle listener;

	return ok(run, xcomm_listen(run->server.worker, &address.any, sizeof(address), flags,
				    run->attr, &listener)) &&
	       ok(run, xcomm_query(run->server.worker, listener, &info)) &&
	       ok(run, xcomm_connect(run->client.worker, (struct sockaddr *)&info.local,
				     sizeof(info.local), run->attr, &run->client.ep));
}

static bool connecting(struct run *run)
{
	return knock(run, XCOMM_LISTEN_ACCEPT) && both_come_up(run);
}

static bool accepting(struct run *run)
{
	struct end *server = &run->server;

	return knock(run, XCOMM_LISTEN_ASK) && arrives(run, server, XCOMM_KIND_REQUEST) &&
	       ok(run, xcomm_accept(server->worker, server->last[XCOMM_KIND_REQUEST].handle, NULL,
				    &server->ep)) &&
	       both_come_up(run);
}

static bool connecting_by_address(struct run *run)
{
	struct xcomm_address address;

	return ok(run, xcomm_worker_address(run->server.worker, 0, NULL, &address)) &&
	       ok(run, xcomm_connect_worker(run->client.worker, &address, NULL, &run->client.ep)) &&
	       arrives(run, &run->client, XCOMM_KIND_CONNECTED);
}

static bool send_bytes(struct run *run, size_t size, uint32_t flags)
{
	return POST(&run->client, flags, xcomm_tag_send, run->client.ep, run->source, size, 0, 0);
}

static bool receive_bytes(struct run *run, size_t size)
{
	return POST(&run->server, 0, xcomm_tag_recv, XCOMM_ANY_SOURCE, run->sink, size, 0, 0);
}

static bool injecting(struct run *run)
{
	return receive_bytes(run, SMALL) && send_bytes(run, SMALL, XCOMM_INJECT | XCOMM_SYNC) &&
	       moved(run, SMALL);
}

static bool claiming(struct run *run)
{
	return send_bytes(run, MEDIUM, XCOMM_ACK) && all_done(run) &&
	       POST(&run->server, XCOMM_CLAIM, xcomm_tag_probe, XCOMM_ANY_SOURCE, 0, 0) &&
	       all_done(run) &&
	       POST(&run->server, 0, xcomm_msg_recv, run->server.last[XCOMM_KIND_PROBE].handle,
		    run->sink, MEDIUM) &&
	       moved(run, MEDIUM);
}

static bool sending_eagerly(struct run *run)
{
	return receive_bytes(run, MEDIUM) && send_bytes(run, MEDIUM, 0) && moved(run, MEDIUM);
}

static bool rendezvous(struct run *run)
{
	return receive_bytes(run, SIZE) && send_bytes(run, SIZE, 0) && moved(run, SIZE);
}

static bool scattering(struct run *run)
{
	struct iovec from[] = { { run->source, 9 }, { run->source + 9, SIZE - 9 } };
	struct iovec to[] = { { run->sink, SIZE - 5 }, { run->sink + SIZE - 5, 5 } };

	return POST(&run->client, 0, xcomm_tag_sendv, run->client.ep, from, 2, 0, 0) &&
	       POST(&run->server, 0, xcomm_tag_recvv, XCOMM_ANY_SOURCE, to, 2, 0, 0) &&
	       moved(run, SIZE);
}

/* A helper brings in the pages of a shared mapping. */
static bool faulting(struct run *run)
{
	CHECK_EQ(0, madvise(run->source, SIZE, MADV_DONTNEED));
	CHECK_EQ(0, madvise(run->sink, SIZE, MADV_DONTNEED));
	return receive_bytes(run, SMALL) && send_bytes(run, SMALL, 0) && moved(run, SMALL);
}

static bool streaming(struct run *run)
{
	xcomm_handle ep = run->client.ep;

	return POST(&run->client, 0, xcomm_stream_send, ep, run->source, SMALL) &&
	       POST(&run->client, 0, xcomm_stream_send, ep, run->source + SMALL, SIZE - SMALL) &&
	       POST(&run->client, 0, xcomm_stream_shutdown, ep) &&
	       POST(&run->server, 0, xcomm_stream_ready) &&
	       arrives(run, &run->server, XCOMM_KIND_STREAM_READY) &&
	       POST(&run->server, XCOMM_WAITALL, xcomm_stream_recv, run->server.ep, run->sink,
		    SIZE) &&
	       moved(run, SIZE);
}

static bool stream_bytes(struct run *run, size_t size, uint32_t flags)
{
	return POST(&run->server, XCOMM_WAITALL, xcomm_stream_recv, run->server.ep, run->sink,
		    size) &&
	       POST(&run->client, flags, xcomm_stream_send, run->client.ep, run->source, size);
}

/* Four packets use up the credits of a new rdma connection, so the stream's end has to wait. */
static bool crowding(struct run *run)
{
	const size_t size = MOST_OF_A_PACKET;

	if (!stream_bytes(run, size, XCOMM_MORE))
		return false;
	for (int i = 0; i < 3; i++)
		if (!receive_bytes(run, size) || !send_bytes(run, size, XCOMM_MORE))
			return false;
	return POST(&run->client, 0, xcomm_stream_shutdown, run->client.ep) && moved(run, size);
}

static bool send_active(struct run *run, size_t size)
{
	struct end *server = &run->server;

	server->last[XCOMM_KIND_AM].kind = 0;
	return POST(&run->client, 0, xcomm_am_send, run->client.ep, 1, run->source, 100,
		    run->source, size) &&
	       arrives(run, server, XCOMM_KIND_AM) &&
	       POST(&run->server, 0, xcomm_msg_recv,
		    xcomm_am_of(server->worker, &server->last[XCOMM_KIND_AM])->msg, run->sink,
		    size) &&
	       moved(run, size);
}

static bool set_handler(struct run *run)
{
	return ok(run, xcomm_am_set_handler(run->server.worker, 1, 0));
}

static bool active_messages(struct run *run)
{
	return send_active(run, SMALL) && send_active(run, SIZE);
}

static bool register_bytes(struct run *run, char *bytes)
{
	struct xcomm_region_attr *attr =
		REGION_ATTR(.addr = bytes, .length = SIZE, .access = XCOMM_ACCESS_ALL);

	return ok(run, xcomm_region_create(run->server.context, attr, &run->region));
}

static bool putting(struct run *run)
{
	xcomm_handle ep = run->client.ep;

	return register_bytes(run, run->sink) && receive_bytes(run, 0) &&
	       POST(&run->client, 0, xcomm_put, ep, run->source, SMALL, run->region.key, 0) &&
	       POST(&run->client, 0, xcomm_fence, XCOMM_ALL_ENDPOINTS) &&
	       POST(&run->client, 0, xcomm_put_notify, ep, run->source, SIZE, run->region.key, 0, 0,
		    0) &&
	       POST(&run->client, 0, xcomm_flush, XCOMM_ALL_ENDPOINTS) && moved(run, SIZE) &&
	       POST(&run->server, 0, xcomm_region_close, &run->region) && all_done(run);
}

static bool getting(struct run *run)
{
	const struct xcomm_range ranges[] = { { 0, 9 }, { 9, SIZE - 9 } };
	struct iovec to = { run->sink, SIZE };

	return register_bytes(run, run->source) &&
	       POST(&run->client, 0, xcomm_getv, run->client.ep, &to, 1, run->region.key, ranges,
		    2) &&
	       moved(run, SIZE);
}

static bool adding(struct run *run)
{
	if (!register_bytes(run, run->sink) ||
	    !POST(&run->client, 0, xcomm_atomic, run->client.ep, XCOMM_ATOMIC_ADD, 8, 5, 0,
		  run->region.key, 0) ||
	    !all_done(run))
		return false;
	CHECK_EQ(run->client.last[XCOMM_KIND_ATOMIC].imm + 5, *(uint64_t *)run->sink);
	return true;
}

static bool registering_a_dmabuf(struct run *run)
{
	struct dma_heap_allocation_data buffer = { .len = SIZE, .fd_flags = O_RDWR };
	struct xcomm_region_attr *attr = REGION_ATTR(.type = XCOMM_MEMORY_DMABUF, .length = SIZE,
						     .access = XCOMM_ACCESS_ALL);
	int heap = open("/dev/dma_heap/system", O_RDONLY);

	CHECK_EQ(0, ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &buffer));
	attr->fd = buffer.fd;
	ok(run, xcomm_region_create(run->server.context, attr, &run->region));
	close(buffer.fd);
	close(heap);
	return !run->failure;
}

static bool registering_kernel_memory(struct run *run)
{
	const struct selftest_run request = { .only_registers = true };
	int fd = open("/sys/kernel/debug/" SELFTEST_FILE, O_WRONLY);

	CHECK(fd >= 0);
	ok(run, write(fd, &request, sizeof(request)) < 0 ? -errno : 0);
	close(fd);
	return !run->failure;
}

static bool closing(struct run *run)
{
	return receive_bytes(run, SMALL) && send_bytes(run, SMALL, 0) &&
	       POST(&run->client, 0, xcomm_ep_close, run->client.ep) && moved(run, SMALL) &&
	       arrives(run, &run->server, XCOMM_KIND_ERROR);
}

/* Each request has a socket of its own, so that no answer need be read to its end. */
static int administer(int command, int flags, int type, const void *data, size_t length)
{
	struct asker *asker = open_asker();
	struct nl_msg *request = new_request(asker, command, flags);
	int status;

	CHECK(!type || !nla_put(request, type, length, data));
	status = ask(asker, request);
	close_asker(asker);
	return status;
}

static bool administering(struct run *run)
{
	const union address address = test_address(0);
	const uint64_t nobody = 0;
	int status;

	if (!ok(run, administer(XCOMM_CMD_GET_STATS, 0, 0, NULL, 0)) ||
	    !ok(run, administer(XCOMM_CMD_GET_ENDPOINTS, NLM_F_DUMP, 0, NULL, 0)) ||
	    !ok(run, administer(XCOMM_CMD_GET_ROUTE, 0, XCOMM_A_REMOTE, &address, sizeof(address))))
		return false;
	status = administer(XCOMM_CMD_CLOSE_ENDPOINT, 0, XCOMM_A_ID, &nobody, sizeof(nobody));
	return ok(run, status == -ENOENT ? 0 : status);
}

/* An event that is lost must leave its error on the socket. */
static bool monitoring(struct run *run)
{
	struct asker *monitor = open_asker();

	if (ok(run, ask(monitor, new_request(monitor, XCOMM_CMD_MONITOR, NLM_F_ACK))) &&
	    closing(run))
		ok(run, recv(monitor->fd, monitor->bytes, 1, MSG_DONTWAIT) < 0 ? -errno : 0);
	close_asker(monitor);
	return !run->failure;
}

static bool is_on(struct run *run, uint8_t transport)
{
	struct xcomm_info info = { .size = sizeof(info) };

	return ok(run, xcomm_query(run->server.worker, run->server.ep, &info)) &&
	       info.transport == transport;
}

/* A move that fails may just leave the endpoint where it was. */
static bool move_to(struct run *run, uint8_t transport)
{
	int status = ask_to_move(run->client.ep, transport);
	int64_t limit = deadline();

	if (!ok(run, status == -ENOTCONN ? -ECONNRESET : status))
		return false;
	do {
		CHECK(ms_until(limit));
		run->nr_ops = 0;
		fill_blank(run->sink, SMALL);
	} while (injecting(run) && !is_on(run, transport) && !*place_of_fault());
	return !run->failure;
}

static bool moving(struct run *run)
{
	return move_to(run, XCOMM_TRANSPORT_RDMA) && rendezvous(run) &&
	       move_to(run, XCOMM_TRANSPORT_UD);
}

static bool connected(struct run *run)
{
	return open_ends(run) && connecting(run);
}

static bool connected_to_move(struct run *run)
{
	run->transport = "ud,rdma";
	return connected(run);
}

static bool connected_with_handler(struct run *run)
{
	return connected(run) && set_handler(run);
}

/* A stream has no credit until it has been used. */
static bool connected_with_stream(struct run *run)
{
	return connected(run) && stream_bytes(run, TINY, 0) && all_done(run);
}

static const struct sequence {
	const char *name;
	bool (*prepare)(struct run *run); /* without faults; may be NULL */
	bool (*steps)(struct run *run);
	uint8_t scheme;
	size_t zcopy_threshold;
	const char *only_on; /* a transport, where the others would add nothing */
	const char *reaches; /* a function in which a call must fail; no call is then left out */
} sequences[] = {
	{ "opening", NULL, open_ends, .only_on = "local" },
	{ "setting a handler", open_ends, set_handler, .only_on = "local" },
	{ "connecting", open_ends, .steps = connecting },
	{ "accepting", open_ends, .steps = accepting },
	{ "connecting by address", open_ends, .steps = connecting_by_address },
	{ "injecting", connected, .steps = injecting },
	{ "claiming", connected, .steps = claiming },
	{ "lending pages to packets", connected, sending_eagerly, .zcopy_threshold = 1,
	  .only_on = "rdma" },
	{ "a rendezvous by get", connected, rendezvous, .scheme = XCOMM_SCHEME_GET },
	{ "a rendezvous by put", connected, rendezvous, .scheme = XCOMM_SCHEME_PUT },
	{ "scattering", connected, .steps = scattering },
	{ "faulting", connected, .steps = faulting },
	{ "streaming", connected, .steps = streaming },
	{ "crowding", connected_with_stream, crowding, .only_on = "rdma",
	  .reaches = "xcomm_send_ctrl" },
	{ "active messages", connected_with_handler, .steps = active_messages },
	{ "putting", connected, .steps = putting },
	{ "getting", connected, .steps = getting },
	{ "adding", connected, .steps = adding },
	{ "registering a dma-buf", open_ends, .steps = registering_a_dmabuf },
	{ "registering kernel memory", NULL, registering_kernel_memory, .only_on = "local" },
	{ "moving", connected_to_move, moving, .only_on = "ud" },
	{ "closing", connected, .steps = closing },
	{ "administering", connected, administering, .only_on = "local" },
	{ "monitoring", connected, monitoring, .only_on = "local", .reaches = "send_event" },
};

static void give_up(struct run *run, struct end *end)
{
	for (unsigned int op = 1; op <= run->nr_ops; op++)
		if (run->pending[op] == end)
			CHECK_EQ(0, xcomm_cancel(end->worker, op));
	if (end->ep)
		CHECK_EQ(0, xcomm_ep_close(end->worker, end->ep, 0, XCOMM_FORCE));
}

static void end_run(struct run *run)
{
	if (run->nr_pending) {
		give_up(run, &run->client);
		give_up(run, &run->server);
	}
	while (run->nr_pending)
		collect_some(run);
	xcomm_worker_destroy(run->client.worker);
	xcomm_worker_destroy(run->server.worker);
	xcomm_context_destroy(run->client.context);
	xcomm_context_destroy(run->server.context);
	await_nothing_left();
}

/* Returns whether the fault struck. */
static bool run_once(struct run run, const struct sequence *sequence, unsigned int nth)
{
	const char *place;
	bool succeeded;

	name_case("%s, with call %u failing", sequence->name, nth);
	run.attr =
		EP_ATTR(.scheme = sequence->scheme, .zcopy_threshold = sequence->zcopy_threshold);
	fill_pattern(run.source, SIZE, SEED);
	fill_blank(run.sink, SIZE);
	CHECK(!sequence->prepare || sequence->prepare(&run));

	arm(nth);
	succeeded = sequence->steps(&run);
	arm(0);
	place = place_of_fault();
	name_case("%s, with call %u failing at %s", sequence->name, nth, place);
	if (getenv("XCOMM_TEST_VERBOSE"))
		printf("# %s: call %u, at %s, gave %d\n", sequence->name, nth, place, run.failure);
	if (!succeeded && !(*place && names_the_cause(run.failure)))
		fail(HERE, "the sequence ended with %d", run.failure);
	end_run(&run);
	return *place;
}

/* Returns how many faults struck. */
static unsigned int sweep(const struct run *run, const struct sequence *sequence,
			  unsigned int first, unsigned int stride)
{
	bool reached = !sequence->reaches;
	unsigned int count = 0;

	for (unsigned int nth = first; run_once(*run, sequence, nth); nth += stride) {
		reached = reached || strstr(place_of_fault(), sequence->reaches);
		count++;
	}
	name_case("%s", sequence->name);
	CHECK(reached);
	WAIT_UNTIL(!number_in_file(DMA_MAPPINGS, ""));
	return count;
}

FIXTURE(faults)
{
	struct run run;
};

FIXTURE_VARIANT(faults)
{
	const char *transport;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(faults, local) { "local" };
FIXTURE_VARIANT_ADD(faults, rdma) { "rdma" };
FIXTURE_VARIANT_ADD(faults, tcp) { "tcp" };
FIXTURE_VARIANT_ADD(faults, ud) { "ud" };
/* clang-format on */

FIXTURE_SETUP(faults)
{
	injector = open(INJECTOR, O_RDWR);
	ASSERT_LE(0, injector) TH_LOG("only the checked guest's module can fail its calls");
	load_module("tests/module", "xcomm_selftest");
	self->run.transport = variant->transport;
	self->run.source = map_shared(SIZE);
	self->run.sink = map_shared(SIZE);
}

FIXTURE_TEARDOWN_PARENT(faults)
{
	write_file(INJECTOR, "0");
	unload_module("xcomm_selftest");
}

/* A brief run fails one call in twenty, and the seed chooses which. */
TEST_F_TIMEOUT(faults, each_call_of_each_sequence_fails_cleanly, 3600)
{
	unsigned int seed = env_number("XCOMM_TEST_SEED", 1), nr_faults = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sequences); i++) {
		const struct sequence *sequence = &sequences[i];
		unsigned int stride = getenv("XCOMM_TEST_BRIEF") && !sequence->reaches ? 20 : 1;

		if (!sequence->only_on || !strcmp(variant->transport, sequence->only_on))
			nr_faults += sweep(&self->run, sequence, 1 + (seed + i) % stride, stride);
	}
	printf("# SEED=%u: %u faults\n", seed, nr_faults);
	EXPECT_LT(0, nr_faults);
}

TEST_F(guest, loading_fails_cleanly_at_each_call)
{
	int module = open(required_env("XCOMM_TEST_MODULE"), O_RDONLY), nr_failures = 0;
	bool struck = true;

	ASSERT_EQ(0, syscall(SYS_delete_module, "xcomm", 0));
	for (unsigned int nth = 1; struck; nth++) {
		char options[32];

		name_case("loading, with call %u failing", nth);
		snprintf(options, sizeof(options), "fail_nth=%u", nth);
		if (syscall(SYS_finit_module, module, options, 0)) {
			ASSERT_EQ(ENOMEM, errno);
			nr_failures++;
			continue;
		}
		/* It does without an RDMA device that it cannot take up. */
		injector = open(INJECTOR, O_RDWR);
		arm(0);
		struck = *place_of_fault();
		close(injector);
		if (struck)
			ASSERT_EQ(0, syscall(SYS_delete_module, "xcomm", 0));
	}
	EXPECT_LT(0, nr_failures);
}

TEST_HARNESS_MAIN
