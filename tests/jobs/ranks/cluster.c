// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of cluster_test.sh. */
#include "ranks.h"

#define NR_PEERS 300

/* For a power of two of ranks. */
static void hypercube(struct side *side)
{
	for (unsigned int bit = 1; bit < nr_ranks; bit *= 2) {
		connect_to_rank(side, rank ^ bit);
		exchange(side, rank ^ bit, SMALL);
		exchange(side, rank ^ bit, LARGE);
	}
}

/* Rank 1 has that many workers, and each sends to rank 0's. */
static void many_peers(struct side *side)
{
	static struct side peers[NR_PEERS];

	for (unsigned int i = 0; i < NR_PEERS; i++) {
		if (!rank) {
			CHECK(received(post_recv(side, .tag = i, .size = SMALL), 1 + i));
			continue;
		}
		open_as_a_rank(&peers[i]);
		connect_to_rank(&peers[i], 0);
		CHECK_EQ(0, finish(post_send(&peers[i], .tag = i, .size = SMALL, .seed = 1 + i)));
	}
}

/* For two ranks. A checkpoint lies between each two rounds. */
static void five_rounds(struct side *side)
{
	connect_to_rank(side, !rank);
	for (int round = 0; round < 5; round++) {
		if (round)
			all_checkpoint();
		for_each_size(size)
			exchange(side, !rank, size);
	}
}

const struct job_case cluster_cases[] = {
	CASE(hypercube),
	CASE(many_peers),
	CASE(five_rounds),
	{},
};
