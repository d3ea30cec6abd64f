// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm check ADDRESS: every kind of operation, from each device here to each port there. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "admin/admin.h"
#include "admin/check.h"
#include "format/json.h"

#define CONNECT_TIMEOUT_MS 5000
#define TIMEOUT_NS (30 * NSEC_PER_SEC)
#define DAMAGED (-EBADMSG)
#define NO_ROUTE (-ENETUNREACH)

enum operation {
	SEND,
	STREAM,
	ACTIVE_MESSAGE,
	PUT,
	ATOMIC
};

struct trial {
	const struct link *link;
	uint64_t key;
	struct xcomm_worker *worker;
	xcomm_handle ep;
	char step[64]; /* that is under way */
};

static unsigned char sent[CHECK_MOST_BYTES], fetched[CHECK_MOST_BYTES];

/* For @count completions, unless @err says that one of them will never come. */
static int trial_await(struct trial *trial, int err, int count)
{
	struct xcomm_completion done;

	while (!err && count--) {
		int got = xcomm_wait(trial->worker, &done, 1, TIMEOUT_NS);

		err = got > 0 ? done.status : got ?: -ETIMEDOUT;
	}
	return err;
}

static int trial_post_message(struct trial *trial, enum operation operation, size_t size)
{
	struct xcomm_worker *worker = trial->worker;
	int err;

	if (operation == SEND)
		return xcomm_tag_send(worker, trial->ep, sent, size, CHECK_DATA, 0, 0, 0);
	if (operation == ACTIVE_MESSAGE)
		return xcomm_am_send(worker, trial->ep, 0, NULL, 0, sent, size, 0, 0);
	err = xcomm_tag_send(worker, trial->ep, NULL, 0, CHECK_STREAM, size, 0,
			     XCOMM_HAS_IMM | XCOMM_QUIET);
	return err ?: xcomm_stream_send(worker, trial->ep, sent, size, 0, 0);
}

/* Leaves the first @size bytes of the peer's region as those of @sent. */
static int trial_write(struct trial *trial, enum operation operation, size_t size)
{
	static unsigned int round;
	int err;

	/* Every byte alike, so that the hosts' byte orders do not matter. */
	if (operation == ATOMIC) {
		for (size_t i = 0; i < size; i++)
			sent[i] = ~sent[i];
		err = xcomm_atomic(trial->worker, trial->ep, XCOMM_ATOMIC_XOR, size, UINT64_MAX, 0,
				   trial->key, 0, 0, 0);
		return trial_await(trial, err, 1);
	}

	round++;
	for (size_t i = 0; i < size; i++)
		sent[i] = i % 251 + round;
	if (operation == PUT) {
		err = xcomm_put(trial->worker, trial->ep, sent, size, trial->key, 0, 0, XCOMM_ACK);
		return trial_await(trial, err, 1);
	}
	err = xcomm_tag_recv(trial->worker, trial->ep, NULL, 0, CHECK_ARRIVED, XCOMM_EXACT_TAG, 0,
			     0);
	return trial_await(trial, err ?: trial_post_message(trial, operation, size), 2);
}

static int trial_step(struct trial *trial, enum operation operation, size_t size)
{
	static const char *const names[] = { "tagged message", "stream", "active message", "put",
					     "atomic" };
	int err;

	snprintf(trial->step, sizeof(trial->step), "the %s of %zu bytes", names[operation], size);
	err = trial_write(trial, operation, size);
	if (err)
		return err;
	snprintf(trial->step, sizeof(trial->step), "the get after the %s of %zu bytes",
		 names[operation], size);
	err = xcomm_get(trial->worker, trial->ep, fetched, size, trial->key, 0, 0, 0);
	return trial_await(trial, err, 1) ?: memcmp(sent, fetched, size) ? DAMAGED : 0;
}

/* Gives NO_ROUTE if no route leads there from the context's device. */
static int trial_connect(struct trial *trial, const struct sockaddr_storage *addr)
{
	struct xcomm_info info = { .size = sizeof(info) };
	struct xcomm_ep_attr attr = trial->link->attr;
	int err;

	strcpy(trial->step, "connecting");
	attr.connect_timeout_ms = CONNECT_TIMEOUT_MS;
	attr.max_lanes = 1;
	err = xcomm_connect(trial->worker, (const struct sockaddr *)addr, sizeof(*addr), &attr,
			    &trial->ep);
	err = trial_await(trial, err, 1);
	if (err && !xcomm_query(trial->worker, trial->ep, &info) && info.reasons[0] == -ENODEV)
		return NO_ROUTE;
	return err;
}

/* Without @device, over tcp. */
static int trial_run(struct trial *trial, const char *device, const struct sockaddr_storage *addr)
{
	/* Inline, one frame, a few pages, and more than an MR holds. */
	static const size_t sizes[] = { 8, 4099, 65537, CHECK_MOST_BYTES };
	struct xcomm_context_attr attr = {
		.size = sizeof(attr),
		.transports = { device ? XCOMM_TRANSPORT_RDMA : XCOMM_TRANSPORT_TCP },
	};
	struct xcomm_context *context = NULL;
	int err;

	snprintf(attr.devices, sizeof(attr.devices), "%s", device ?: "");
	strcpy(trial->step, "setting up");
	trial->worker = NULL;
	err = xcomm_context_create(&attr, &context) ?:
		      xcomm_worker_create(context, NULL, &trial->worker);
	err = err ?: trial_connect(trial, addr);
	for (enum operation operation = 0; operation < ATOMIC; operation++)
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			err = err ?: trial_step(trial, operation, sizes[i]);
	err = err ?: trial_step(trial, ATOMIC, sizeof(uint64_t));
	xcomm_worker_destroy(trial->worker);
	xcomm_context_destroy(context);
	return err;
}

/* Returns whether there is a route between them. */
static bool client_try_pair(struct findings *findings, struct trial *trial, const char *device,
			    const char *name, const struct sockaddr_storage *addr)
{
	int err = trial_run(trial, device, addr);
	char check[CELL_SIZE];

	if (device && err == NO_ROUTE)
		return false;
	snprintf(check, sizeof(check), "%s to %s", device ?: "tcp", name);
	if (err)
		check_note(findings, check, "failed", "%s failed: %s", trial->step,
			   err == DAMAGED ? "The data arrived damaged" : xcomm_strerror(err));
	else
		check_note(findings, check, "ok", "every operation worked, from 8 bytes to 2 MiB");
	return true;
}

static void client_try_port(struct findings *findings, struct trial *trial, const char *name,
			    const char *address)
{
	struct json_object *ports = admin_collect(XCOMM_CMD_GET_DEVICES), *port;
	const char *previous = "";
	struct sockaddr_storage addr;
	char check[CELL_SIZE];
	bool has_route = false;

	snprintf(check, sizeof(check), "peer %s", name);
	if (strchr(address, ' ') || xcomm_resolve(address, &addr, 1) < 0) {
		check_note(findings, check, "failed", "it cannot be reached: %s", address);
	} else if (!strcmp(name, "tcp")) {
		client_try_pair(findings, trial, NULL, name, &addr);
	} else {
		json_for_each(port, ports) {
			const char *device = json_string(port, "device");

			if (strcmp(device, previous))
				has_route |= client_try_pair(findings, trial, device, name, &addr);
			previous = device;
		}
		if (!has_route)
			check_note(findings, check, "warning", "no device here has a route to %s",
				   address);
	}
	json_object_put(ports);
}

void check_peer(struct findings *findings, struct link *link)
{
	static char list[CHECK_LIST_SIZE];
	struct trial trial = { .link = link };
	char *rest = list, *line;

	link_recv(link, list, sizeof(list) - 1, CHECK_LIST, 0, 0);
	trial.key = link_next(link, true)->imm;
	check_note(findings, "this host", "ok", "%s", check_describe_host());
	check_note(findings, "peer", "ok", "%s", strsep(&rest, "\n"));
	while ((line = strsep(&rest, "\n"))) {
		const char *name = strsep(&line, " ");

		if (line)
			client_try_port(findings, &trial, name, line);
	}
	link_close(link);
}
