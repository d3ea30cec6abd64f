// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and ending rounds, and connecting the two sides. */
#include <linux/in.h>
#include <linux/module.h>
#include <net/net_namespace.h>

#include "rig.h"

/* The guest's address that has an RDMA device: 192.0.2.1. */
#define RDMA_HOST 0xc0000201

/* Workers that never went may still call into this module, and hold its transports. */
static bool wedged;

int rig_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct rig), GFP_KERNEL);
	if (wedged)
		return -EBUSY;
	return test->priv ? 0 : -ENOMEM;
}

void rig_require(struct rig *rig, bool kept, const char *fault)
{
	if (!kept)
		cmpxchg(&rig->fault, NULL, fault);
}

u64 rig_gauge(struct rig *rig, enum xcomm_gauge gauge)
{
	return xcomm_gauge_read(gauge) - rig->gauges[gauge];
}

static bool all_has_gone(struct rig *rig)
{
	for (int gauge = 0; gauge < XCOMM_NR_GAUGES; gauge++)
		if (rig_gauge(rig, gauge))
			return false;
	return true;
}

static void take_down(struct rig *rig)
{
	if (rig->scripted)
		scripted_relent();
	side_destroy(&rig->client);
	side_destroy(&rig->server);
	if (!IS_ERR_OR_NULL(rig->ctx))
		xcomm_context_destroy(rig->ctx);
	if (EVENTUALLY(all_has_gone(rig)))
		return;

	for (int gauge = 0; gauge < XCOMM_NR_GAUGES; gauge++)
		KUNIT_EXPECT_EQ_MSG(rig->test, rig_gauge(rig, gauge), 0, "gauge %d", gauge);
	wedged = rig_gauge(rig, XCOMM_WORKERS);
	if (wedged)
		__module_get(THIS_MODULE);
}

static void end_round(struct rig *rig)
{
	struct op *op, *next;

	take_down(rig);
	if (rig->scripted && !wedged) {
		const char *breach = scripted_uninstall();

		rig_require(rig, !breach, breach);
	}
	list_for_each_entry_safe(op, next, &rig->ops, link)
		op_check_and_free(op);
	side_check_events(&rig->client);
	side_check_events(&rig->server);

	if (rig->fault)
		KUNIT_FAIL(rig->test, "%s", rig->fault);
	if (rig->test->status == KUNIT_FAILURE)
		kunit_err(rig->test, "failed in the round \"%s\"\n", rig->round);
	rig->round[0] = '\0';
}

void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (rig && rig->round[0])
		end_round(rig);
}

static void side_init(struct side *side, struct rig *rig, u8 transport)
{
	side->rig = rig;
	side->attr = (struct xcomm_ep_attr){
		.connect_timeout_ms = XCOMM_FOREVER,
		.attempt_timeout_ms = XCOMM_FOREVER,
		.keepalive_ms = XCOMM_FOREVER,
		.close_timeout_ms = XCOMM_FOREVER,
		.transports = { transport },
	};
}

static struct rig *start_round(struct kunit *test, const char *name, u8 transport, bool scripted)
{
	struct rig *rig = test->priv;
	struct sockaddr_in *addr = (void *)&rig->addr;

	rig_exit(test);
	KUNIT_ASSERT_NE_MSG(test, test->status, KUNIT_FAILURE, "no further round is run");

	memset(rig, 0, sizeof(*rig));
	rig->test = test;
	strscpy(rig->round, name, sizeof(rig->round));
	INIT_LIST_HEAD(&rig->ops);
	side_init(&rig->client, rig, transport);
	side_init(&rig->server, rig, transport);
	addr->sin_family = AF_INET;
	addr->sin_addr.s_addr =
		htonl(transport == XCOMM_TRANSPORT_RDMA ? RDMA_HOST : INADDR_LOOPBACK);
	for (int gauge = 0; gauge < XCOMM_NR_GAUGES; gauge++)
		rig->gauges[gauge] = xcomm_gauge_read(gauge);

	rig->scripted = scripted;
	if (scripted)
		scripted_install();
	rig->ctx = xcomm_context_create(&init_net, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->ctx);
	side_open(&rig->client, NULL);
	side_open(&rig->server, NULL);
	return rig;
}

struct rig *rig_start(struct kunit *test, const char *name, ...)
{
	char round[sizeof_field(struct rig, round)];
	va_list args;

	va_start(args, name);
	vsnprintf(round, sizeof(round), name, args);
	va_end(args);
	return start_round(test, round, FIRST, true);
}

struct rig *rig_start_real(struct kunit *test, u8 transport)
{
	return start_round(test, "over a real transport", transport, false);
}

void rig_listen(struct rig *rig, u32 flags)
{
	struct xcomm_worker *worker = rig->server.worker;
	struct xcomm_info info;

	KUNIT_ASSERT_EQ(
		rig->test,
		xcomm_listen(worker, &rig->storage, flags, &rig->server.attr, &rig->listener), 0);
	KUNIT_ASSERT_EQ(rig->test, xcomm_query(worker, rig->listener, &info), 0);
	rig->storage = info.local;
}

void rig_dial(struct rig *rig)
{
	struct side *client = &rig->client;

	KUNIT_ASSERT_EQ(rig->test,
			xcomm_connect(client->worker, &rig->storage, &client->attr, &client->ep),
			0);
}

void rig_connect(struct rig *rig)
{
	if (!rig->listener)
		rig_listen(rig, XCOMM_LISTEN_ACCEPT);
	rig_dial(rig);
	side_await(&rig->client, XCOMM_KIND_CONNECTED, rig->client.ep);
	rig->server.ep = side_await(&rig->server, XCOMM_KIND_CONNECTED, ANY_HANDLE)->handle;
}

void rig_transfer(struct side *from, u64 tag, size_t length)
{
	struct rig *rig = from->rig;
	struct side *to = from == &rig->client ? &rig->server : &rig->client;
	struct op *recv = op_recv(to, XCOMM_ANY_SOURCE, tag, length);

	KUNIT_ASSERT_EQ(rig->test, op_await(op_send(from, tag, length, 0)), 0);
	KUNIT_ASSERT_EQ(rig->test, op_await(recv), 0);
	KUNIT_EXPECT_EQ(rig->test, recv->req.completion.length, length);
	KUNIT_EXPECT_EQ(rig->test, recv->req.completion.source, xcomm_worker_peer(from->worker));
}
