// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of backlog_test.sh. Each is for two ranks. */
#include <errno.h>
#include <string.h>

#include "ranks.h"
#include "support/rma.h"

#define NR_PEERS 100
#define BLOCK (4 * KIB)
#define BLOCKS (MIB / BLOCK)

/* Rank 1 has that many workers. Rank 0 is busy until the test has seen it fill up. */
static void peers_send_a_mib_each(struct side *side)
{
	static struct side peers[NR_PEERS];
	char *buf = pattern_buffer(BLOCK, 1);

	for (unsigned int i = 0; rank && i < NR_PEERS; i++) {
		open_as_a_rank(&peers[i]);
		connect_to_rank(&peers[i], 0);
		CHECK_EQ(0, connect_status(&peers[i]));
		for (unsigned int n = 0; n < BLOCKS; n++)
			CHECK_EQ(0,
				 xcomm_tag_send(peers[i].worker, peers[i].ep, buf, BLOCK, n, 0, 0,
						XCOMM_QUIET | (n + 1 < BLOCKS ? XCOMM_MORE : 0)));
	}
	all_checkpoint();
	for (unsigned int i = 0; !rank && i < NR_PEERS * BLOCKS; i++) {
		memset(buf, 0, BLOCK);
		CHECK_EQ(0, finish(post_recv(side, .ignore = ANY_TAG, .buf = buf, .size = BLOCK)));
		CHECK(has_pattern(buf, BLOCK, 1));
	}
}

#define OLD 1
#define NEW 2

static void put_and_force_the_close(struct side *side)
{
	char *buf = memset(blank_buffer(MIB), OLD, MIB);
	struct op *key = post_recv(side), *put;

	CHECK_EQ(0, finish(key));
	connect_to_rank(side, 0);
	/* It also opens TCP's window, so that much of the next one is on its way at once. */
	CHECK_EQ(0, finish(post_put(side, .key = key->result.imm, .buf = buf, .size = MIB,
				    .flags = XCOMM_ACK)));
	all_checkpoint();
	put = post_put(side, .key = key->result.imm, .buf = buf, .size = MIB);
	all_checkpoint();
	post_close(side, .flags = XCOMM_FORCE);
	CHECK_EQ(-ECANCELED, finish(put));
	memset(buf, NEW, MIB);
}

static void buffer_is_reused_after_a_forced_close(struct side *side)
{
	struct xcomm_region region;

	if (rank) {
		put_and_force_the_close(side);
		all_checkpoint();
		return;
	}
	region = blank_region(side, MIB);
	connect_to_rank(side, 1);
	CHECK_EQ(0, finish(post_send(side, .seed = region.key)));
	for (int i = 0; i < 3; i++)
		all_checkpoint();
	CHECK(!memchr(region.addr, NEW, MIB));
}

const struct job_case backlog_cases[] = {
	CASE(peers_send_a_mib_each),
	CASE(buffer_is_reused_after_a_forced_close),
	{},
};
