// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm check --listen: the target of another host's check. */
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "admin/admin.h"
#include "admin/check.h"
#include "format/json.h"
#include "report.h"

const struct service check_service = {
	.id = 0x786363686b000001, /* "xcchk", version 1 */
	.server_command = "xcomm check --listen",
	.client_command = "xcomm check",
	.server_role = "listening check",
	.client_role = "checking host",
};

static uint64_t landing[CHECK_MOST_BYTES / 8];

/* A port that cannot listen is listed with the reason in the place of its address. */
static void server_offer(struct link *link, FILE *list, const char *name, uint8_t transport,
			 struct sockaddr_storage addr)
{
	struct xcomm_info info = { .size = sizeof(info) };
	char text[XCOMM_SOCKADDR_TEXT_SIZE];
	struct xcomm_ep_attr attr = link->attr;
	xcomm_handle listener;
	int err;

	attr.transports[0] = transport;
	((struct sockaddr_in *)&addr)->sin_port = 0;
	err = xcomm_listen(link->worker, (struct sockaddr *)&addr, sizeof(addr),
			   XCOMM_LISTEN_ACCEPT, &attr, &listener);
	err = err ?: xcomm_query(link->worker, listener, &info);
	err = err ?: xcomm_sockaddr_text((struct sockaddr *)&info.local, text, sizeof(text));
	fprintf(list, "%s %s\n", name, err ? xcomm_strerror(err) : text);
}

static void server_send_list(struct link *link, uint64_t key)
{
	struct json_object *ports = admin_collect(XCOMM_CMD_GET_DEVICES), *port;
	struct xcomm_info info = { .size = sizeof(info) };
	static char text[CHECK_LIST_SIZE];
	FILE *list = fmemopen(text, sizeof(text) - 1, "w");

	if (!list)
		die("cannot list the ports: %s", strerror(errno));
	fprintf(list, "%s\n", check_describe_host());
	json_for_each(port, ports) {
		struct sockaddr_storage addr = {};
		char name[CELL_SIZE];

		snprintf(name, sizeof(name), "%s/%s", json_string(port, "device"),
			 json_string(port, "port"));
		if (check_find_address(port, &addr))
			server_offer(link, list, name, XCOMM_TRANSPORT_RDMA, addr);
		else
			fprintf(list, "%s It has no IP address\n", name);
	}
	link_check_post(link, xcomm_query(link->worker, link->ep, &info));
	server_offer(link, list, "tcp", XCOMM_TRANSPORT_TCP,
		     *(struct sockaddr_storage *)&info.local);
	fclose(list);
	json_object_put(ports);
	link_send(link, text, strlen(text), CHECK_LIST, key, 0, XCOMM_HAS_IMM | XCOMM_QUIET);
}

static void server_await(struct link *link, enum check_tag tag)
{
	link_check_post(link, xcomm_tag_recv(link->worker, XCOMM_ANY_SOURCE, landing,
					     sizeof(landing), tag, XCOMM_EXACT_TAG, tag, 0));
}

/* Whatever fails here, the client sees fail and reports. */
static void server_take(struct link *link, const struct xcomm_completion *done)
{
	struct xcomm_worker *worker = link->worker;

	if (done->kind == XCOMM_KIND_RECV && done->user_data)
		server_await(link, done->user_data);
	if (done->status)
		return;
	if (done->kind == XCOMM_KIND_AM)
		xcomm_msg_recv(worker, xcomm_am_of(worker, done)->msg, landing, sizeof(landing), 0,
			       0);
	else if (done->user_data == CHECK_STREAM)
		xcomm_stream_recv(worker, done->handle, landing, MIN(done->imm, sizeof(landing)), 0,
				  XCOMM_WAITALL);
	else if (done->kind == XCOMM_KIND_RECV || done->kind == XCOMM_KIND_STREAM_RECV)
		xcomm_tag_send(worker, done->handle, NULL, 0, CHECK_ARRIVED, 0, 0, XCOMM_QUIET);
}

void check_serve(struct link *link)
{
	struct xcomm_region_attr attr = { .size = sizeof(attr),
					  .access = XCOMM_ACCESS_ALL,
					  .addr = landing,
					  .length = sizeof(landing) };
	const struct xcomm_completion *done;
	struct xcomm_region region;
	int err;

	link->attr.transports[0] = XCOMM_TRANSPORT_TCP;
	link_listen(link, &check_service);
	link_accept(link, &check_service);
	link_stop_listening(link);
	err = xcomm_region_create(link->context, &attr, &region) ?:
		      xcomm_am_set_handler(link->worker, 0, 0);
	if (err)
		link_abort(link, "cannot set its memory up: %s", xcomm_strerror(err));
	server_await(link, CHECK_DATA);
	server_await(link, CHECK_STREAM);
	server_send_list(link, region.key);

	for (;;) {
		done = link_next_raw(link, true);
		if (done->kind == XCOMM_KIND_ERROR && done->handle == link->ep)
			break;
		if (done->kind == XCOMM_KIND_ERROR || done->user_data == LINK_ABORT)
			link_filter(link, done);
		else
			server_take(link, done);
	}
	if (done->status != -ESHUTDOWN)
		link_filter(link, done);
	say("the other host has finished, and has the report");
}
