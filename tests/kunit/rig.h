/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The fixture: two workers, their events and their operations. A test is one or
 * more rounds, and whatever it asserts, the end of each round checks that:
 *
 *   - each operation completed once, with none of its pages on loan;
 *   - each successful receive had the right bytes, and nothing wrote outside them
 *     or after the completion. A send's buffer is wiped as it completes;
 *   - callbacks ran one at a time, never within a submission or after destroy;
 *   - no endpoint had an event twice or out of order;
 *   - the gauges are back at their start, and the transport's contract was kept.
 */
#ifndef XCOMM_KUNIT_RIG_H
#define XCOMM_KUNIT_RIG_H

#include <linux/xcomm.h>

#include "buffer.h"
#include "core/stats.h"
#include "progress.h"
#include "scripted.h"
#include "suite.h"

/* The scripted transports, in the order that a test which needs two tries them. */
#define FIRST XCOMM_TRANSPORT_LOCAL
#define SECOND XCOMM_TRANSPORT_TCP

#define SIDE_MAX_EVENTS 96
#define ANY_HANDLE 0

struct rig;

struct side {
	struct rig *rig;
	struct xcomm_worker *worker; /* NULL once destroyed */
	struct xcomm_ep_attr attr; /* at first: only FIRST, and no time limits */
	xcomm_handle ep; /* what op_send() uses */
	void (*on_event)(struct side *side, const struct xcomm_completion *event);

	struct task_struct *submitter;
	atomic_t in_callback;
	unsigned int nr_callbacks;
	unsigned int nr_events;
	struct xcomm_completion events[SIDE_MAX_EVENTS];
};

struct rig {
	struct kunit *test;
	char round[80]; /* its name; empty between rounds */
	bool scripted;
	bool any_bytes; /* a raw peer sends them */
	enum buffer_shape shape; /* of the next operations */
	const char *fault; /* the first that a callback found */
	u64 gauges[XCOMM_NR_GAUGES];

	struct xcomm_context *ctx;
	union {
		union xcomm_sockaddr addr;
		struct sockaddr_storage storage;
	};
	xcomm_handle listener;
	struct side client;
	struct side server;
	struct list_head ops;
};

struct op {
	struct xcomm_req req;
	struct side *side;
	struct list_head link;
	struct buffer buffer;
	bool submitted;
	void (*then)(struct op *op); /* runs in its callback */
	struct op *next; /* for @then */
	unsigned int order; /* among its side's callbacks */
	atomic_t completions;
};

/* rig.c. A suite's init and exit; the rig is test->priv. */
int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

#define RIG_SUITE(suite_name, cases)                                                        \
	static struct kunit_suite suite = {                                                 \
		.name = suite_name, .init = rig_init, .exit = rig_exit, .test_cases = cases \
	};                                                                                  \
	kunit_test_suite(suite)

/* Each ends the round before. The name is printed if the round fails. */
__printf(2, 3) struct rig *rig_start(struct kunit *test, const char *name, ...);
struct rig *rig_start_real(struct kunit *test, u8 transport);

void rig_listen(struct rig *rig, u32 flags);
void rig_dial(struct rig *rig);

/* Listens unless it does already, dials, and waits until both sides have their ep. */
void rig_connect(struct rig *rig);

/* One message, from @from to the other side, that must arrive whole. */
void rig_transfer(struct side *from, u64 tag, size_t length);

u64 rig_gauge(struct rig *rig, enum xcomm_gauge gauge);

/* For callbacks, which cannot assert. */
void rig_require(struct rig *rig, bool kept, const char *fault);

/* side.c */
void side_open(struct side *side, const struct xcomm_worker_attr *attr);
void side_destroy(struct side *side);
void side_check_events(struct side *side);
void side_begin_callback(struct side *side);
void side_end_callback(struct side *side);
unsigned int side_count(struct side *side, enum xcomm_kind kind, xcomm_handle handle);

/* The oldest such event. The first gives NULL if there is none. */
const struct xcomm_completion *side_find(struct side *side, enum xcomm_kind kind,
					 xcomm_handle handle);
const struct xcomm_completion *side_await(struct side *side, enum xcomm_kind kind,
					  xcomm_handle handle);

/* The status of that event of side->ep. */
int side_await_error(struct side *side);
int side_await_closed(struct side *side);

void side_close(struct side *side, u32 flags);

/* op.c. The tag chooses a send's bytes and immediate data. */
struct op *op_alloc(struct side *side, size_t length);
int op_submit_send(struct op *op, u64 tag, u32 flags);
int op_submit_recv(struct op *op, xcomm_handle source, u64 tag);
struct op *op_send(struct side *side, u64 tag, size_t length, u32 flags);
struct op *op_recv(struct side *side, xcomm_handle source, u64 tag, size_t length);
bool op_is_done(struct op *op);
int op_await(struct op *op);
void op_check_and_free(struct op *op);

#endif
