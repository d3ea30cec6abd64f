/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fixtures, each with the nodes a and b and a variant for each of xcomm's transports.
 *
 * nodes:  the test opens them
 * apart:  they are open
 * pair:   each has an endpoint to the other's worker address
 * joined: a has connected to b's listener, and both have error handlers
 */
#ifndef UCP_SUPPORT_FIXTURE_H
#define UCP_SUPPORT_FIXTURE_H

#include "kselftest_harness.h"

#include "trial.h"

/* clang-format off */
#define DEFINE_FIXTURE(name, setup)				\
	void setup(struct node *a, struct node *b);		\
	FIXTURE(name) { struct node a, b; };			\
	FIXTURE_VARIANT(name) { const char *transport; };	\
	FIXTURE_VARIANT_ADD(name, local) { "local" };		\
	FIXTURE_VARIANT_ADD(name, rdma) { "rdma" };		\
	FIXTURE_VARIANT_ADD(name, tcp) { "tcp" };		\
	FIXTURE_SETUP(name)					\
	{							\
		begin_trial(variant->transport);		\
		setup(&self->a, &self->b);			\
	}							\
	FIXTURE_TEARDOWN(name) { end_trial(&self->a, &self->b); }

/* The body gets the two nodes, and uses the checks of support/check.h. */
#define TEST_ON(fixture, name)						\
	static void name(struct node *a, struct node *b);		\
	TEST_F(fixture, name) { name(&self->a, &self->b); }		\
	static void name(struct node *a __attribute__((unused)),	\
			 struct node *b __attribute__((unused)))

/* The body also gets one of several values, and each makes a test. */
#define TEST_CASE(fixture, body, suffix, ...)				\
	static void body##_##suffix(struct node *a, struct node *b)	\
	{ body(a, b, __VA_ARGS__); }					\
	TEST_F(fixture, body##_##suffix) { body##_##suffix(&self->a, &self->b); }

#define TEST_EACH_DIRECTION(fixture, body)						\
	static void body(struct node *a, struct node *b, unsigned int directions);	\
	TEST_CASE(fixture, body, in_silence, 0)						\
	TEST_CASE(fixture, body, when_the_client_speaks, FORTH)				\
	TEST_CASE(fixture, body, when_the_server_speaks, BACK)				\
	TEST_CASE(fixture, body, when_both_speak, FORTH | BACK)
/* clang-format on */

static inline void open_neither(struct node *a __attribute__((unused)),
				struct node *b __attribute__((unused)))
{
}

static inline void open_pair(struct node *a, struct node *b)
{
	open_both(a, b);
	join_by_address(a, b);
}

static inline void open_joined(struct node *a, struct node *b)
{
	open_both(a, b);
	join_by_listener(a, b);
}

DEFINE_FIXTURE(nodes, open_neither);
DEFINE_FIXTURE(apart, open_both);
DEFINE_FIXTURE(pair, open_pair);
DEFINE_FIXTURE(joined, open_joined);

#endif
