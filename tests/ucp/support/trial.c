// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "support/stats.h"
#include "trial.h"

static const char *carrier; /* NULL on UCX */
static uint64_t carried_before;

static uint64_t carried(void)
{
	return counter(carrier, XCOMM_A_COUNTERS_BYTES_RECEIVED) +
	       counter(carrier, XCOMM_A_COUNTERS_BYTES_ONE_SIDED);
}

void begin_trial(const char *transport)
{
	const char *wanted = getenv("XCOMM_TEST_UCP");
	Dl_info library;

	if (!wanted)
		fail(HERE, "start the test with tests/ucp/on");
	/* Only UCX's own exports more than the header has. */
	CHECK(dladdr(dlsym(RTLD_DEFAULT, "ucp_init_version"), &library));
	if (!strcmp(wanted, "ucx") != !!dlsym(RTLD_DEFAULT, "ucp_ep_create_base"))
		fail(HERE, "%s is not the libucp of %s", library.dli_fname, wanted);
	if (!strcmp(wanted, "ucx"))
		return;
	carrier = transport;
	CHECK_EQ(0, setenv("XCOMM_TRANSPORTS", transport, 1));
	carried_before = carried();
}

void end_trial(struct node *a, struct node *b)
{
	struct node *nodes[] = { a, b };
	struct call *closes[2];

	name_case("the end of the test");
	a->is_paused = false;
	b->is_paused = false;
	for (int i = 0; i < 2; i++)
		closes[i] = nodes[i]->ep ? start_closing(nodes[i], 0) : NULL;
	/* The other may have gone first. */
	for (int i = 0; i < 2; i++)
		if (closes[i])
			finish(closes[i]);
	node_destroy(a);
	node_destroy(b);
	destroy_generic_datatype();
	if (!carrier)
		return;
	await_nothing_left();
	CHECK(carried() - carried_before >= bytes_verified);
}

void open_both(struct node *a, struct node *b)
{
	node_open(a);
	node_open(b);
}

static void speak(struct node *from, struct node *to)
{
	check_tagged(from, BYTES, to, BYTES, TINY, 0);
	check_stream(from, BYTES, to, BYTES, TINY, true);
	check_am(from, BYTES, to, BYTES, 8, TINY, 0);
}

void converse(struct node *a, struct node *b, unsigned int directions)
{
	if (directions & FORTH)
		speak(a, b);
	if (directions & BACK)
		speak(b, a);
}
