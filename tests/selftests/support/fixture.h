/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fixtures that the test programs share. Each ends by checking that the
 * module holds nothing any more.
 *
 * pair:  a client and a server, connected; once for each transport
 * apart: the same two, not yet connected
 * guest: two sides that the test opens as it likes; runs once
 *
 * A program that defines NEEDS_PINNING does not run on ud, which copies every message.
 */
#ifndef SUPPORT_FIXTURE_H
#define SUPPORT_FIXTURE_H

#include "kselftest_harness.h"

#include "child.h"
#include "op.h"
#include "stats.h"

/* Longer than any deadline, so that a hang is reported by the wait that met it. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 120

static inline void close_sides(struct __test_metadata *test, struct side *client,
			       struct side *server)
{
	if (!__test_passed(test)) {
		print_case();
		return;
	}
	name_case("teardown");
	side_close(client);
	side_close(server);
	await_nothing_left();
}

FIXTURE(pair)
{
	struct side client, server;
};

FIXTURE_VARIANT(pair)
{
	const char *transport;
	uint8_t id;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(pair, local) { "local", XCOMM_TRANSPORT_LOCAL };
FIXTURE_VARIANT_ADD(pair, rdma) { "rdma", XCOMM_TRANSPORT_RDMA };
FIXTURE_VARIANT_ADD(pair, tcp) { "tcp", XCOMM_TRANSPORT_TCP };
#ifndef NEEDS_PINNING
FIXTURE_VARIANT_ADD(pair, ud) { "ud", XCOMM_TRANSPORT_UD };
#endif
/* clang-format on */

FIXTURE_SETUP(pair)
{
	side_open(&self->client, variant->transport, NULL);
	side_open(&self->server, variant->transport, NULL);
	join(&self->client, &self->server, NULL);
}

FIXTURE_TEARDOWN(pair)
{
	close_sides(_metadata, &self->client, &self->server);
}

FIXTURE(apart)
{
	struct side client, server;
};

FIXTURE_VARIANT(apart)
{
	const char *transport;
	uint8_t id;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(apart, local) { "local", XCOMM_TRANSPORT_LOCAL };
FIXTURE_VARIANT_ADD(apart, rdma) { "rdma", XCOMM_TRANSPORT_RDMA };
FIXTURE_VARIANT_ADD(apart, tcp) { "tcp", XCOMM_TRANSPORT_TCP };
#ifndef NEEDS_PINNING
FIXTURE_VARIANT_ADD(apart, ud) { "ud", XCOMM_TRANSPORT_UD };
#endif
/* clang-format on */

FIXTURE_SETUP(apart)
{
	side_open(&self->client, variant->transport, NULL);
	side_open(&self->server, variant->transport, NULL);
}

FIXTURE_TEARDOWN(apart)
{
	close_sides(_metadata, &self->client, &self->server);
}

FIXTURE(guest)
{
	struct side client, server;
};

FIXTURE_SETUP(guest)
{
}

FIXTURE_TEARDOWN(guest)
{
	close_sides(_metadata, &self->client, &self->server);
}

#endif
