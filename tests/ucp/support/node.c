// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <poll.h>
#include <sched.h>

#include "node.h"

#define MAX_NODES 8

static struct node *nodes[MAX_NODES];
static size_t nr_nodes;

void node_open(struct node *node)
{
	ucp_params_t params = node->context_params;
	ucp_config_t *config;

	if (!(params.field_mask & UCP_PARAM_FIELD_FEATURES))
		params.features = ALL_FEATURES;
	params.field_mask |= UCP_PARAM_FIELD_FEATURES;
	params.features |= node->sleeps ? UCP_FEATURE_WAKEUP : 0;
	CHECK_OK(ucp_config_read(NULL, NULL, &config));
	if (node->rndv_threshold)
		CHECK_OK(ucp_config_modify(config, "RNDV_THRESH", node->rndv_threshold));
	CHECK_OK(ucp_init(&params, config, &node->context));
	ucp_config_release(config);
	CHECK_OK(ucp_worker_create(node->context, &node->worker_params, &node->worker));
	CHECK(nr_nodes < MAX_NODES);
	nodes[nr_nodes++] = node;
}

void node_destroy(struct node *node)
{
	if (!node->context)
		return;
	for (size_t i = 0; i < nr_nodes; i++)
		if (nodes[i] == node)
			nodes[i] = nodes[--nr_nodes];
	if (node->listener)
		ucp_listener_destroy(node->listener);
	ucp_worker_destroy(node->worker);
	ucp_cleanup(node->context);
	*node = (struct node){};
}

/* A wake-up that is lost shows as a wait that gives up. */
static void sleep_unless_busy(int64_t limit)
{
	struct pollfd fds[MAX_NODES];
	size_t count = 0;

	for (size_t i = 0; i < nr_nodes; i++) {
		ucs_status_t status;

		if (nodes[i]->is_paused)
			continue;
		if (!nodes[i]->sleeps) {
			sched_yield();
			return;
		}
		fds[count] = (struct pollfd){ .events = POLLIN };
		CHECK_OK(ucp_worker_get_efd(nodes[i]->worker, &fds[count++].fd));
		status = ucp_worker_arm(nodes[i]->worker);
		if (status == UCS_ERR_BUSY)
			return;
		CHECK_OK(status);
	}
	poll(fds, count, ms_until(limit));
}

void progress_once(const char *where, const char *awaited, struct wait *wait)
{
	if (wait->was_idle)
		sleep_unless_busy(wait->limit);
	if (!ms_until(wait->limit))
		fail(where, "gave up waiting until %s", awaited);
	wait->was_idle = true;
	for (size_t i = 0; i < nr_nodes; i++)
		if (!nodes[i]->is_paused && ucp_worker_progress(nodes[i]->worker))
			wait->was_idle = false;
}

static void *progress_until_stopped(void *arg)
{
	struct driver *driver = arg;

	while (!driver->must_stop)
		if (!ucp_worker_progress(driver->node->worker))
			sched_yield();
	return NULL;
}

void drive(struct driver *driver, struct node *node)
{
	*driver = (struct driver){ .node = node };
	node->is_paused = true;
	CHECK_EQ(0, pthread_create(&driver->thread, NULL, progress_until_stopped, driver));
}

void stop_driving(struct driver *driver)
{
	driver->must_stop = true;
	CHECK_EQ(0, pthread_join(driver->thread, NULL));
	driver->node->is_paused = false;
}
