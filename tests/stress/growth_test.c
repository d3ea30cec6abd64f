// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * For a guest whose clock counts instructions: ten times as many objects of a kind
 * take about ten times the instructions, from first to last, and the memory.
 */
#include <inttypes.h>
#include <time.h>

#include "support/am.h"
#include "support/cgroup.h"
#include "support/fixture.h"
#include "support/rma.h"

/* Trees add a logarithm. Quadratic work would make it a hundred. */
#define MOST_GROWTH 14
/* What a cgroup may not have added up yet. */
#define UNCOUNTED (256 * KIB)
#define ENTRIES 20000

struct scene {
	struct side client, server;
	struct xcomm_worker *workers[ENTRIES];
	struct xcomm_region regions[ENTRIES];
	xcomm_handle handles[ENTRIES];
};

/* Not through collect(), whose own lists are searched. */
static struct xcomm_completion await_kind(struct side *side, enum xcomm_kind kind)
{
	struct xcomm_completion got;

	do
		CHECK_EQ(1, xcomm_wait(side->worker, &got, 1, -1));
	while (got.kind != kind);
	CHECK_EQ(0, got.status);
	return got;
}

static void add_worker(struct scene *scene, size_t i)
{
	CHECK_EQ(0, xcomm_worker_create(scene->client.context, NULL, &scene->workers[i]));
}

static void end_worker(struct scene *scene, size_t i)
{
	xcomm_worker_destroy(scene->workers[i]);
}

static void add_endpoint(struct scene *scene, size_t i)
{
	scene->handles[i] = start_connecting(&scene->client, scene->server.address, NULL);
	await_kind(&scene->client, XCOMM_KIND_CONNECTED);
	await_kind(&scene->server, XCOMM_KIND_CONNECTED);
}

static void end_endpoint(struct scene *scene, size_t i)
{
	CHECK_EQ(0, xcomm_ep_close(scene->client.worker, scene->handles[i], 0, 0));
	await_kind(&scene->client, XCOMM_KIND_CLOSED);
}

/* One that a peer has used. */
static void add_region(struct scene *scene, size_t i)
{
	static uint64_t word;

	scene->regions[i] = register_memory(&scene->server, &word, sizeof(word), XCOMM_ACCESS_ALL);
	CHECK_EQ(0, xcomm_atomic(scene->client.worker, scene->client.ep, XCOMM_ATOMIC_ADD,
				 sizeof(word), 1, 0, scene->regions[i].key, 0, 0, 0));
	await_kind(&scene->client, XCOMM_KIND_ATOMIC);
}

static void end_region(struct scene *scene, size_t i)
{
	CHECK_EQ(0, xcomm_region_close(scene->server.worker, &scene->regions[i], 0, 0));
	await_kind(&scene->server, XCOMM_KIND_REGION_CLOSED);
}

static void receive(struct scene *scene, size_t tag)
{
	CHECK_EQ(0, xcomm_tag_recv(scene->server.worker, XCOMM_ANY_SOURCE, NULL, 0, tag,
				   XCOMM_EXACT_TAG, tag, XCOMM_QUIET));
}

static void cancel_receive(struct scene *scene, size_t tag)
{
	struct xcomm_completion got;

	CHECK_EQ(0, xcomm_cancel(scene->server.worker, tag));
	CHECK_EQ(1, xcomm_wait(scene->server.worker, &got, 1, -1));
	CHECK_EQ(-ECANCELED, got.status);
}

static void send_one(struct scene *scene, size_t tag)
{
	CHECK_EQ(0, xcomm_tag_send(scene->client.worker, scene->client.ep, NULL, 0, tag, 0, 0,
				   XCOMM_ACK));
	await_kind(&scene->client, XCOMM_KIND_SEND);
}

/* Each of four kinds of receive would have to pass all the older messages. */
static void receive_with_a_mask(struct scene *scene, size_t tag)
{
	xcomm_handle source = tag & 1 ? peer_of(&scene->client) : XCOMM_ANY_SOURCE;

	CHECK_EQ(0, xcomm_tag_recv(scene->server.worker, source, NULL, 0, tag,
				   tag & 2 ? UINT32_MAX : INT32_MAX, tag, XCOMM_QUIET));
}

static void hold_active_message(struct scene *scene, size_t i)
{
	struct xcomm_completion event;

	if (!i)
		set_handler(&scene->server, 1);
	CHECK_EQ(0, xcomm_am_send(scene->client.worker, scene->client.ep, 1, NULL, 0, NULL, 0, 0,
				  XCOMM_QUIET));
	event = await_kind(&scene->server, XCOMM_KIND_AM);
	scene->handles[i] = xcomm_am_of(scene->server.worker, &event)->msg;
}

static void release_active_message(struct scene *scene, size_t i)
{
	CHECK_EQ(0, xcomm_msg_discard(scene->server.worker, scene->handles[i], 0, XCOMM_QUIET));
}

static const struct kind {
	const char *name;
	size_t usual;
	void (*add)(struct scene *scene, size_t i);
	void (*end)(struct scene *scene, size_t i);
} kinds[] = {
	{ "workers", 32, add_worker, end_worker },
	{ "endpoints", 256, add_endpoint, end_endpoint },
	{ "regions", 2000, add_region, end_region },
	{ "receives, matched", 2000, receive, send_one },
	{ "receives, cancelled", 2000, receive, cancel_receive },
	{ "unexpected messages", 2000, send_one, receive },
	{ "unexpected messages, masked", 2000, send_one, receive_with_a_mask },
	{ "active messages", 2000, hold_active_message, release_active_message },
};

struct trial {
	const struct kind *kind;
	uint64_t instructions, bytes;
};

static uint64_t instructions(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The newest goes first, which a list would find last. */
static void add_and_end(const struct job *job)
{
	struct trial *trial = job->extra;
	static struct scene scene;

	enter_own_cgroup();
	join_locally(&scene.client, &scene.server);
	start_listening(&scene.server, XCOMM_LISTEN_ACCEPT, NULL);
	trial->bytes = -cgroup_stat(getpid(), "kernel");
	trial->instructions = -instructions();
	for (size_t i = 0; i < job->size; i++)
		trial->kind->add(&scene, i);
	trial->bytes += cgroup_stat(getpid(), "kernel") + UNCOUNTED;
	for (size_t i = job->size; i--;)
		trial->kind->end(&scene, i);
	trial->instructions += instructions();
}

static struct trial measure(const struct kind *kind, size_t count)
{
	struct trial *trial = map_shared(sizeof(*trial));

	trial->kind = kind;
	CHECK_EQ(0, await_exit(spawn(add_and_end, .extra = trial, .size = count)));
	await_nothing_left();
	printf("# %5zu %s: %" PRIu64 " instructions and %" PRIu64 " bytes each\n", count,
	       kind->name, trial->instructions / count, (trial->bytes - UNCOUNTED) / count);
	return *trial;
}

TEST_F_TIMEOUT(guest, work_and_memory_grow_linearly_to_ten_times_the_usual_size, 600)
{
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		struct trial usual = measure(kind, kind->usual);
		struct trial large = measure(kind, 10 * kind->usual);

		name_case("%s", kind->name);
		CHECK(large.instructions <= MOST_GROWTH * usual.instructions);
		CHECK(large.bytes > usual.bytes && large.bytes <= 10 * usual.bytes);
	}
}

TEST_HARNESS_MAIN
