/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A context with one worker, and the loop that drives all of them. A failure ends the test. */
#ifndef UCP_SUPPORT_NODE_H
#define UCP_SUPPORT_NODE_H

#include <pthread.h>
#include <stdatomic.h>

#include <ucp/api/ucp.h>

#include "support/check.h"
#include "support/net.h"
#include "support/pattern.h"

#define CHECK_OK(status) CHECK_EQ(UCS_OK, status)

#define ALL_FEATURES                                                               \
	(UCP_FEATURE_TAG | UCP_FEATURE_STREAM | UCP_FEATURE_AM | UCP_FEATURE_RMA | \
	 UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64)

/* Only the test's main thread changes it. */
struct node {
	/* May be set before it is opened. The features are all unless the mask names them. */
	ucp_params_t context_params;
	ucp_worker_params_t worker_params;
	const char *rndv_threshold;
	bool sleeps; /* on its descriptor; so must all the others */

	bool is_paused; /* PROGRESS_UNTIL() leaves it out */
	void (*on_error)(struct node *node);

	ucp_context_h context;
	ucp_worker_h worker;
	ucp_ep_h ep;
	ucp_listener_h listener;
	ucp_conn_request_h request; /* the last one */
	unsigned int nr_requests;
	unsigned int nr_errors;
	ucs_status_t error; /* the last one */
};

void node_open(struct node *node);
/* Leaves its endpoint to ucp_worker_destroy(). */
void node_destroy(struct node *node);

#define PROGRESS_UNTIL(condition)                                               \
	do {                                                                    \
		for (struct wait wait__ = { deadline(), false }; !(condition);) \
			progress_once(HERE, #condition, &wait__);               \
	} while (0)

struct wait {
	int64_t limit;
	bool was_idle;
};

void progress_once(const char *where, const char *awaited, struct wait *wait);

/* For calls that block: another thread drives the node meanwhile. */
struct driver {
	struct node *node;
	pthread_t thread;
	atomic_bool must_stop;
};

void drive(struct driver *driver, struct node *node);
void stop_driving(struct driver *driver);

#endif
