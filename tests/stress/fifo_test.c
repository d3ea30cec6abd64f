// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A fuzzer of the memory that XCOMM_WORKER_DIRECT shares. A hostile process scribbles on its FIFOs
 * and on what it shares with its kernel, while its victim also talks to an honest peer.
 */
#include <signal.h>
#include <sys/ioctl.h>

#include <xcomm/ioctl.h>

#include "seed.h"
#include "support/am.h"
#include "support/direct.h"
#include "support/fixture.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT LONGEST_RUN

#define SCRIBBLES 300
#define HONEST_TAG 0x600d

/* Mostly small, since that is what sizes, counts and flags are. */
static uint32_t any_word(void)
{
	uint32_t word = below(ONE_OF(2, 64, 300, 1100, UINT32_MAX));

	return one_in(8) ? ~word : word;
}

static void scribble_on_fifos(struct xcomm_fifo *pair)
{
	struct xcomm_fifo *fifo = &pair[below(2)];
	uint32_t head = fifo->freed_by_library + fifo->freed_by_kernel + below(2);
	uint32_t *words = (uint32_t *)fifo->cells[head % XCOMM_FIFO_CELLS];

	if (one_in(8)) {
		((uint32_t *)fifo)[below(3)] = any_word();
		return;
	}
	for (int i = below(4); i--;)
		words[1 + below(6)] = any_word();
	words[0] = below(16) ? sizeof(struct xcomm_fifo_msg) + below(200) : any_word();
}

static void scribble_on_area(struct xcomm_direct *area)
{
	const struct iovec parts[] = {
		{ area, offsetof(struct xcomm_direct, kernel_receives) },
		{ area->receives, 4 * sizeof(area->receives[0]) },
		{ area->endpoints, sizeof(area->endpoints[0]) },
		{ area->ams, sizeof(struct xcomm_am) + offsetof(struct xcomm_direct_am, record) },
	};
	const struct iovec *part = &parts[below(ARRAY_SIZE(parts))];

	((uint32_t *)part->iov_base)[below(part->iov_len / 4)] = any_word();
}

/* Not through its own library, which trusts the area. */
static void scribble(const struct job *job)
{
	struct xcomm_ioc_enter enter = { .size = sizeof(enter) };
	bool on_area = job->size % 2;
	struct xcomm_direct *area;
	struct iovec fifos;
	struct side side;

	sow(job->size);
	connect_directly(&side, job);
	area = direct_area(&side);
	while (!peer_mappings(&fifos, 1))
		collect(&side, 0);
	for (int i = 0; i < 4; i++)
		post_recv(&side, .ignore = ANY_TAG, .size = SMALL);
	set_handler(&side, 0);
	for (int i = 0; i < SCRIBBLES; i++) {
		if (on_area)
			scribble_on_area(area);
		if (!on_area || i % 16 == 0)
			scribble_on_fifos(fifos.iov_base);
		enter.flags = XCOMM_ENTER_POLL | (below(2) ? XCOMM_ENTER_DRAIN : 0);
		CHECK_EQ(0, ioctl(xcomm_worker_fd(side.worker), XCOMM_IOC_ENTER, &enter));
	}
	raise(SIGKILL);
}

/* Returns false once the hostile peer's endpoint has failed. */
static bool serve_hostile(struct side *victim, xcomm_handle hostile)
{
	struct op *recv =
		post_recv(victim, .handle = hostile, .ignore = ANY_TAG, .size = below(SMALL));

	post_send(victim, .handle = hostile, .size = below(SMALL));
	post_am(victim, .handle = hostile, .size = below(100));
	collect(victim, 0);
	cancel(recv);
	finish(recv);
	CHECK(guards_are_blank(recv->args.buf, recv->args.size));
	CHECK(recv->result.status || recv->result.source == query(victim, hostile).peer);
	return !events_waiting(victim, XCOMM_KIND_ERROR);
}

TEST_F(guest, peer_that_scribbles_spoils_only_its_own_messages)
{
	struct side *honest = &self->client, *victim = &self->server;
	int64_t end = now_ms() + 1000LL * env_number("XCOMM_TEST_DURATION", 3);
	unsigned int seed = env_number("XCOMM_TEST_SEED", 1) - 1;

	do {
		xcomm_handle hostile;
		pid_t child;

		name_case("SEED=%u", ++seed);
		sow(~seed);
		join_directly(honest, victim);
		set_handler(victim, 0);
		start_listening(victim, XCOMM_LISTEN_ACCEPT, NULL);
		child = spawn(scribble, .address = victim->address, .size = seed);
		accept_directly(victim);
		hostile = victim->ep;
		do {
			struct op *recv = post_recv(victim, .handle = peer_of(honest),
						    .tag = HONEST_TAG, .size = SMALL);

			ASSERT_TRUE(delivered(
				post_send(honest, .tag = HONEST_TAG, .size = below(SMALL)), recv));
		} while (serve_hostile(victim, hostile));
		ASSERT_EQ(SIGKILL, await_exit(child));
		side_close(honest);
		side_close(victim);
	} while (now_ms() < end);
}

TEST_HARNESS_MAIN
