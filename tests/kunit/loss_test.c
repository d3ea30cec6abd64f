// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A transfer and a graceful close, with a failure at each packet or call. */
#include "frame.h"
#include "rig.h"

#define PAGE_CALLS (SCRIPTED_COMMIT_PAGES | SCRIPTED_EXPOSE | SCRIPTED_WRITE | SCRIPTED_READ)
/* Few, so that a small message takes several chunks. */
#define IO_PAGES 5
/* CLOSING, a DONE each way, BYE and its answer. */
#define CLOSE_PACKETS 5

static const struct transfer {
	const char *name;
	size_t length;
	u32 flags;
	enum xcomm_scheme scheme;
	u64 rndv_threshold;
	bool keeps_page_refs;
	bool both_close;
} transfers[] = {
	{ "short", 100 },
	{ "short, as both close", 100, .both_close = true },
	{ "synchronous", 12000, XCOMM_SYNC },
	{ "eager, beyond its credit", 20000, .rndv_threshold = XCOMM_NEVER },
	{ "put", 30000, .scheme = XCOMM_SCHEME_PUT },
	{ "put, lending", 30000, .scheme = XCOMM_SCHEME_PUT, .keeps_page_refs = true },
	{ "get", 30000, .scheme = XCOMM_SCHEME_GET },
	{ "get, as both close", 30000, .scheme = XCOMM_SCHEME_GET, .both_close = true },
};

KUNIT_ARRAY_PARAM_DESC(transfers, transfers, name);

struct outcome {
	int send;
	int recv;
	int close;
	int server; /* its error event, or its own close */
};

static void connect_for(struct rig *rig, const struct transfer *transfer, struct script *script)
{
	struct script faultless = { .max_io_pages = IO_PAGES,
				    .keeps_page_refs = transfer->keeps_page_refs };

	scripted_set(FIRST, &faultless);
	rig->client.attr.scheme = transfer->scheme;
	rig->client.attr.rndv_threshold = transfer->rndv_threshold;
	rig_connect(rig);
	scripted_set(FIRST, script);
}

/* Nothing arrives until all has been submitted, so no fault comes before the close. */
static struct outcome transfer_and_close(struct rig *rig, struct script *script)
{
	const struct transfer *transfer = rig->test->param_value;
	struct scripted_end *end;
	struct op *send, *recv;
	struct outcome outcome;

	connect_for(rig, transfer, script);
	end = scripted_peer(scripted_newest_client());
	scripted_hold(end, SCRIPTED_HOLD_ALL);
	scripted_hold(scripted_peer(end), SCRIPTED_HOLD_ALL);
	recv = op_recv(&rig->server, rig->server.ep, 1, transfer->length);
	send = op_send(&rig->client, 1, transfer->length, transfer->flags);
	side_close(&rig->client, 0);
	if (transfer->both_close)
		side_close(&rig->server, 0);
	scripted_hold(end, SCRIPTED_HOLD_NOTHING);
	scripted_hold(scripted_peer(end), SCRIPTED_HOLD_NOTHING);

	outcome.close = side_await_closed(&rig->client);
	outcome.server = transfer->both_close ? side_await_closed(&rig->server) :
						side_await_error(&rig->server);
	KUNIT_ASSERT_TRUE(rig->test, op_is_done(send) && op_is_done(recv));
	KUNIT_EXPECT_NULL(rig->test, side_find(&rig->client, XCOMM_KIND_ERROR, ANY_HANDLE));
	outcome.send = op_await(send);
	outcome.recv = op_await(recv);
	return outcome;
}

static int orderly_for_server(const struct transfer *transfer)
{
	return transfer->both_close ? 0 : -ESHUTDOWN;
}

static void expect_success(struct kunit *test, struct outcome outcome)
{
	KUNIT_EXPECT_EQ(test, outcome.send, 0);
	KUNIT_EXPECT_EQ(test, outcome.recv, 0);
	KUNIT_EXPECT_EQ(test, outcome.close, 0);
	KUNIT_EXPECT_EQ(test, outcome.server, orderly_for_server(test->param_value));
}

static void expect_no_lie(struct kunit *test, struct outcome outcome)
{
	const struct transfer *transfer = test->param_value;
	bool confirmed = transfer->flags || (transfer->scheme && !transfer->keeps_page_refs);
	int orderly = orderly_for_server(transfer);

	KUNIT_EXPECT_EQ(test, outcome.send ?: -ECONNRESET, -ECONNRESET);
	KUNIT_EXPECT_EQ(test, outcome.recv ?: -ECONNRESET, -ECONNRESET);
	KUNIT_EXPECT_EQ(test, outcome.close ?: -ECONNRESET, -ECONNRESET);
	if (outcome.server != orderly)
		KUNIT_EXPECT_EQ(test, outcome.server, -ECONNRESET);

	if (confirmed && !outcome.send)
		KUNIT_EXPECT_EQ_MSG(test, outcome.recv, 0, "though the send was confirmed");
	if (!outcome.close || outcome.server == orderly)
		KUNIT_EXPECT_EQ_MSG(test, outcome.send ?: outcome.recv, 0,
				    "though a side saw an orderly close");
}

static void each_packet_is_lost(struct kunit *test)
{
	struct script script = {};
	struct outcome outcome;

	for (script.lose_at = 1;; script.lose_at++) {
		script.revokes_late = script.lose_at & 1;
		outcome = transfer_and_close(rig_start(test, "packet %u is lost", script.lose_at),
					     &script);
		if (!scripted_has_struck(FIRST))
			break;
		expect_no_lie(test, outcome);
	}
	expect_success(test, outcome);
	KUNIT_EXPECT_GT(test, script.lose_at, CLOSE_PACKETS + 1);
}

/* Neither a want of room nor a failed loan of pages may show. */
static void each_call_fails(struct kunit *test)
{
	struct script script = { .failing = PAGE_CALLS | SCRIPTED_RESERVE };

	do {
		struct rig *rig = rig_start(test, "call %u fails", ++script.fail_at);

		expect_success(test, transfer_and_close(rig, &script));
	} while (scripted_has_struck(FIRST));
	KUNIT_EXPECT_GT(test, script.fail_at, CLOSE_PACKETS + 1);
}

static const struct copying {
	const char *name;
	unsigned int failing;
	struct transfer transfer;
} copyings[] = {
	{ "eager, no lending", SCRIPTED_COMMIT_PAGES, { .length = 12000 } },
	{ "put, no window", SCRIPTED_EXPOSE, { .length = 70000, .scheme = XCOMM_SCHEME_PUT } },
	{ "put, no write", SCRIPTED_WRITE, { .length = 70000, .scheme = XCOMM_SCHEME_PUT } },
	{ "get, no window", SCRIPTED_EXPOSE, { .length = 70000, .scheme = XCOMM_SCHEME_GET } },
	{ "get, no read", SCRIPTED_READ, { .length = 70000, .scheme = XCOMM_SCHEME_GET } },
};

KUNIT_ARRAY_PARAM_DESC(copyings, copyings, name);

static void falls_back_to_copying(struct kunit *test)
{
	u64 before = xcomm_counter_read(FIRST, XCOMM_BYTES_SENT_ZERO_COPY);
	const struct copying *copying = test->param_value;
	struct rig *rig = rig_start(test, "every call fails");

	connect_for(rig, &copying->transfer, &(struct script){ .failing = copying->failing });
	rig_transfer(&rig->client, 1, copying->transfer.length);
	KUNIT_EXPECT_TRUE(test, scripted_has_struck(FIRST));
	KUNIT_EXPECT_EQ(test, xcomm_counter_read(FIRST, XCOMM_BYTES_SENT_ZERO_COPY), before);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(each_packet_is_lost, transfers_gen_params),
	KUNIT_CASE_PARAM(each_call_fails, transfers_gen_params),
	KUNIT_CASE_PARAM(falls_back_to_copying, copyings_gen_params),
	{},
};

RIG_SUITE("xcomm_loss", cases);
