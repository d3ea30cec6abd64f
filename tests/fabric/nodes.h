/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fixtures. Each ends by checking that the module holds nothing any more.
 *
 * pair:  two nodes that know each other's address; once for each transport
 * nodes: two nodes that the test opens as it likes; runs once
 */
#ifndef FABRIC_NODES_H
#define FABRIC_NODES_H

#include "kselftest_harness.h"

#include "node.h"
#include "support/stats.h"

static inline void close_nodes(struct __test_metadata *test, struct node *a, struct node *b)
{
	if (!__test_passed(test)) {
		print_case();
		return;
	}
	node_close(a);
	node_close(b);
	await_nothing_left();
}

FIXTURE(pair)
{
	struct node a, b;
};

FIXTURE_VARIANT(pair)
{
	const char *transport;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(pair, local) { "local" };
FIXTURE_VARIANT_ADD(pair, rdma) { "rdma" };
FIXTURE_VARIANT_ADD(pair, tcp) { "tcp" };
/* clang-format on */

FIXTURE_SETUP(pair)
{
	open_pair(&self->a, &self->b, variant->transport);
}

FIXTURE_TEARDOWN(pair)
{
	close_nodes(_metadata, &self->a, &self->b);
}

FIXTURE(nodes)
{
	struct node a, b;
};

FIXTURE_SETUP(nodes)
{
}

FIXTURE_TEARDOWN(nodes)
{
	close_nodes(_metadata, &self->a, &self->b);
}

#endif
