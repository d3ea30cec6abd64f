// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <xcomm/xcomm.h>

#include "admin/admin.h"
#include "admin/selftest.h"
#include "format/json.h"
#include "util.h"

/* Large enough for a rendezvous, and so for pinning and one-sided access. */
#define MESSAGE_SIZE (256 << 10)
#define TIMEOUT_NS (10 * NSEC_PER_SEC)

static char sent[MESSAGE_SIZE], received[MESSAGE_SIZE];

static int selftest_start(struct xcomm_worker *worker, const struct sockaddr_storage *addr)
{
	struct xcomm_info info = { .size = sizeof(info) };
	xcomm_handle listener, ep;
	int err;

	err = xcomm_listen(worker, (const struct sockaddr *)addr, sizeof(*addr),
			   XCOMM_LISTEN_ACCEPT, NULL, &listener);
	if (!err)
		err = xcomm_query(worker, listener, &info);
	if (!err)
		err = xcomm_connect(worker, (struct sockaddr *)&info.local, sizeof(info.local),
				    NULL, &ep);
	if (!err)
		err = xcomm_tag_recv(worker, ep, received, sizeof(received), 0, XCOMM_EXACT_TAG, 0,
				     0);
	return err ?: xcomm_tag_send(worker, ep, sent, sizeof(sent), 0, 0, 0, 0);
}

static int selftest_finish(struct xcomm_worker *worker)
{
	struct xcomm_completion done;

	for (int left = 2; left;) {
		int count = xcomm_wait(worker, &done, 1, TIMEOUT_NS);

		if (count <= 0)
			return count ?: -ETIMEDOUT;
		if (done.status)
			return done.status;
		left -= done.kind == XCOMM_KIND_SEND || done.kind == XCOMM_KIND_RECV;
	}
	return 0;
}

static bool selftest_was_copied(struct xcomm_worker *worker)
{
	struct json_object *endpoints = admin_collect(XCOMM_CMD_GET_ENDPOINTS), *endpoint;
	bool was_copied = false;

	json_for_each(endpoint, endpoints)
		if (strtoull(json_string(endpoint, "worker"), NULL, 16) ==
		    xcomm_worker_peer(worker))
			was_copied |=
				json_number(json_get(endpoint, "counters"), "bytes_sent_copied");
	json_object_put(endpoints);
	return was_copied;
}

const char *selftest_transfer(unsigned char transport, const struct sockaddr_storage *addr,
			      bool *was_copied)
{
	struct xcomm_context_attr attr = { .size = sizeof(attr), .transports = { transport } };
	struct xcomm_context *context = NULL;
	struct xcomm_worker *worker = NULL;
	int err;

	for (size_t i = 0; i < sizeof(sent); i++)
		sent[i] = i % 251 + 1;
	memset(received, 0, sizeof(received));

	err = xcomm_context_create(&attr, &context) ?: xcomm_worker_create(context, NULL, &worker);
	err = err ?: selftest_start(worker, addr) ?: selftest_finish(worker);
	*was_copied = !err && selftest_was_copied(worker);
	xcomm_worker_destroy(worker);
	xcomm_context_destroy(context);
	if (err)
		return xcomm_strerror(err);
	return memcmp(sent, received, sizeof(sent)) ? "The data arrived damaged" : NULL;
}
