// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The exported API, called by tests/module/: between two kernel workers, and
 * between one and this program. orders.h there says what a mirror does.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "../exporter/exporter.h"
#include "../module/orders.h"
#include "support/fixture.h"
#include "support/modules.h"

struct mirror {
	struct side side;
	struct xcomm_completion am; /* one that came before its order; or zeros */
	struct xcomm_region region;
	char memory[MIRROR_SIZE];
	uint64_t lent[MIRROR_SIZE / sizeof(uint64_t)];
};

static struct mirror mirror;

/* One operation runs at a time. Returns whether this was its completion. */
static bool next_completion(struct xcomm_completion *done)
{
	int count = xcomm_wait(mirror.side.worker, done, 1, -1);

	if (count == -EINTR || !count)
		return false;
	CHECK_EQ(1, count);
	if (done->kind == XCOMM_KIND_AM)
		mirror.am = *done;
	return done->user_data;
}

#define PERFORM(function, flags, ...) outcome(function(mirror.side.worker, __VA_ARGS__, 1, flags))

static struct xcomm_completion outcome(int submitted)
{
	struct xcomm_completion done;

	CHECK_EQ(0, submitted);
	while (!next_completion(&done))
		;
	return done;
}

static void answer(xcomm_handle ep, int64_t result)
{
	CHECK_EQ(0, PERFORM(xcomm_tag_send, 0, ep, NULL, 0, TAG_ANSWER, result).status);
}

static void echo_tagged(xcomm_handle ep)
{
	struct xcomm_completion got = PERFORM(xcomm_tag_recv, 0, XCOMM_ANY_SOURCE, mirror.memory,
					      MIRROR_SIZE, TAG_DATA, XCOMM_EXACT_TAG);

	CHECK_EQ(0, got.status);
	got = PERFORM(xcomm_tag_send, 0, ep, mirror.memory, got.length, TAG_DATA, got.imm + 1);
	CHECK_EQ(0, got.status);
}

static void echo_stream(xcomm_handle ep, size_t length)
{
	CHECK_EQ(0, PERFORM(xcomm_stream_recv, XCOMM_WAITALL, ep, mirror.memory, length).status);
	CHECK_EQ(0, PERFORM(xcomm_stream_send, 0, ep, mirror.memory, length).status);
}

static void end_stream(xcomm_handle ep)
{
	CHECK_EQ(-ENODATA, PERFORM(xcomm_stream_recv, 0, ep, mirror.memory, 1).status);
	CHECK_EQ(0, PERFORM(xcomm_stream_shutdown, 0, ep).status);
}

static void echo_am(void)
{
	struct xcomm_completion event, done;
	char header[MIRROR_MAX_HEADER];
	const struct xcomm_am *am;
	size_t header_length;

	while (!mirror.am.kind)
		next_completion(&done);
	event = mirror.am;
	mirror.am.kind = 0;

	am = xcomm_am_of(mirror.side.worker, &event);
	header_length = am->header_length;
	CHECK(header_length <= sizeof(header));
	memcpy(header, am->data, header_length);
	CHECK_EQ(0, PERFORM(xcomm_msg_recv, 0, am->msg, mirror.memory, MIRROR_SIZE).status);
	done = PERFORM(xcomm_am_send, 0, event.handle, MIRROR_AM_ID, header, header_length,
		       mirror.memory, event.length);
	CHECK_EQ(0, done.status);
}

static uint64_t lend(void)
{
	struct xcomm_region_attr attr = { .size = sizeof(attr),
					  .access = XCOMM_ACCESS_ALL,
					  .addr = mirror.lent,
					  .length = MIRROR_SIZE };

	memset(mirror.lent, 0, MIRROR_SIZE);
	CHECK_EQ(0, xcomm_region_create(mirror.side.context, &attr, &mirror.region));
	return mirror.region.key;
}

static int invert(xcomm_handle ep, uint64_t key, size_t length)
{
	int status = PERFORM(xcomm_get, 0, ep, mirror.memory, length, key, 0).status;

	if (status)
		return status;
	for (size_t i = 0; i < length; i++)
		mirror.memory[i] ^= 0xff;
	return PERFORM(xcomm_put, XCOMM_ACK, ep, mirror.memory, length, key, 0).status;
}

/* A send shares the fate of its connection. */
static int dial(const struct order *order)
{
	xcomm_handle ep = start_connecting(&mirror.side, reported_address(order->listener),
					   EP_ATTR(.client_id = MIRROR_CLIENT_ID));

	return PERFORM(xcomm_tag_send, XCOMM_ACK, ep, NULL, 0, TAG_DATA, 0).status;
}

static void dial_worker(const struct order *order)
{
	struct xcomm_address own;
	xcomm_handle ep;

	CHECK_EQ(0, xcomm_worker_address(mirror.side.worker, 0, NULL, &own));
	CHECK_EQ(0, xcomm_connect_worker(mirror.side.worker, &order->worker, NULL, &ep));
	CHECK_EQ(0, PERFORM(xcomm_tag_send, 0, ep, &own, sizeof(own), TAG_ANSWER, 0).status);
}

static void obey(xcomm_handle ep, const struct order *order)
{
	switch (order->verb) {
	case ECHO_TAGGED:
		return echo_tagged(ep);
	case ECHO_STREAM:
		return echo_stream(ep, order->length);
	case END_STREAM:
		return end_stream(ep);
	case ECHO_AM:
		return echo_am();
	case LEND:
		return answer(ep, lend());
	case INVERT:
		return answer(ep, invert(ep, order->key, order->length));
	case DIAL:
		return answer(ep, dial(order));
	case DIAL_WORKER:
		return dial_worker(order);
	}
}

/* Serves each case in turn, until it is killed. */
static void be_the_mirror(const struct job *job)
{
	struct order order;

	side_open(&mirror.side, job->transport, NULL);
	CHECK_EQ(0, xcomm_am_set_handler(mirror.side.worker, MIRROR_AM_ID, 0));
	start_listening(&mirror.side, XCOMM_LISTEN_ACCEPT, NULL);
	*(union address *)job->extra = mirror.side.address;
	stop_self();

	for (;;) {
		struct xcomm_completion got = PERFORM(xcomm_tag_recv, 0, XCOMM_ANY_SOURCE, &order,
						      sizeof(order), TAG_ORDER, XCOMM_EXACT_TAG);

		CHECK_EQ(0, got.status);
		obey(got.handle, &order);
	}
}

static int new_dmabuf(void)
{
	struct exporter_request request = { 128 * KIB, EXPORTER_ORDINARY, O_RDWR };
	int fd = ioctl(open(EXPORTER_PATH, O_RDWR), EXPORTER_CREATE, &request);

	CHECK(fd >= 0);
	return fd;
}

static void run_cases(uint8_t transport, union address mirror_address)
{
	struct selftest_run request = { mirror_address.reported, transport,
					.dmabuf = new_dmabuf() };
	int fd = open("/sys/kernel/debug/" SELFTEST_FILE, O_RDWR);
	char report[256] = "";

	CHECK(fd >= 0);
	if (write(fd, &request, sizeof(request)) != sizeof(request)) {
		CHECK(read(fd, report, sizeof(report) - 1) > 0);
		fail(HERE, "%s", report);
	}
	close(fd);
}

TEST_F(apart, each_function_works_between_kernel_workers)
{
	run_cases(variant->id, test_address(0));
}

TEST_F(apart, each_function_works_with_a_program)
{
	union address *address = map_shared(sizeof(*address));
	pid_t child = spawn(be_the_mirror, variant->transport, .extra = address);

	await_stop(child);
	resume(child);
	run_cases(variant->id, *address);
	kill_child(child);
}

int main(int argc, char **argv)
{
	load_module_until_exit("tests/module", "xcomm_selftest");
	return test_harness_run(argc, argv);
}
