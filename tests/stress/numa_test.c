// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* In a guest with two NUMA nodes: pages that xcomm touches first follow the program's policy. */
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/fixture.h"

static int node_of(void *page)
{
	int node;

	CHECK_EQ(0, syscall(SYS_get_mempolicy, &node, NULL, 0, page, MPOL_F_NODE | MPOL_F_ADDR));
	return node;
}

TEST_F(pair, untouched_buffer_gets_pages_of_the_bound_node)
{
	for (int node = 0; node < 2; node++) {
		char *buf = map_pages(LARGE, PROT_READ | PROT_WRITE);
		unsigned long nodes = 1UL << node;
		struct op *recv;

		ASSERT_EQ(0, syscall(SYS_set_mempolicy, MPOL_BIND, &nodes, 3));
		recv = post_recv(&self->server, .buf = buf, .size = LARGE);
		ASSERT_EQ(0, finish(post_send(&self->client, .size = LARGE)));
		ASSERT_EQ(0, finish(recv));
		for (size_t at = 0; at < LARGE; at += PAGE)
			ASSERT_EQ(node, node_of(buf + at));
	}
}

TEST_HARNESS_MAIN
