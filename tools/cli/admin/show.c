// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm show: the module's objects, a row for each. */
#include <stdio.h>
#include <string.h>

#include "admin/admin.h"
#include "format/cells.h"
#include "commands.h"
#include "admin/endpoint.h"
#include "format/json.h"
#include "options.h"
#include "report.h"
#include "text.h"

struct view {
	enum xcomm_genl_cmd command;
	const struct column *columns;
	void (*complete)(struct json_object *record);
};

struct listing {
	const struct view *view;
	struct table table;
	uint64_t pid; /* zero for all */
};

static void show_print_help(void)
{
	puts("Usage: xcomm show devices|workers|listeners|endpoints|regions|requests [OPTION...]\n"
	     "\n"
	     "List your own objects in this network namespace; as root, everyone's.\n"
	     "\n"
	     "  devices    the RDMA ports that xcomm can use\n"
	     "  workers    with how much of each quota they use\n"
	     "  listeners  with their ports and transports\n"
	     "  endpoints  with their transport, why that was chosen, and their credit\n"
	     "  regions    registered memory\n"
	     "  requests   unfinished operations and unreceived messages, and what each waits for\n"
	     "  --pid PID  list only those of one process\n"
	     "  --json     print an array of objects, which have more than the table");
}

/* A user's quotas are the same in each of that user's rows, so they show only when they matter. */
static bool show_is_worth_a_mention(struct json_object *quota)
{
	uint64_t used = json_number(quota, "used");

	if (strncmp(json_string(quota, "name"), "user_", strlen("user_")))
		return used;
	return used >= json_number(quota, "max") / 2;
}

static void show_add_limits(char *cell, struct json_object *record)
{
	const char *own = json_string(record, "limit"), *peers = json_string(record, "peer_limit");

	if (*own)
		text_add(cell, CELL_SIZE, " ", "(held back by %s)", own);
	if (*peers)
		text_add(cell, CELL_SIZE, " ", "(held back by the peer's %s)", peers);
}

static void show_write_quotas(char *cell, struct json_object *value, struct json_object *record)
{
	struct json_object *quota;

	json_for_each(quota, value)
		if (show_is_worth_a_mention(quota))
			text_add(cell, CELL_SIZE, " ", "%s=%s/%s", json_string(quota, "name"),
				 json_string(quota, "used"), json_string(quota, "max"));
	show_add_limits(cell, record);
}

static void show_write_ports(char *cell, struct json_object *value, struct json_object *record)
{
	struct json_object *port;

	json_for_each(port, value)
		text_add(cell, CELL_SIZE, ",", "%s:%s", json_string(port, "transport"),
			 json_string(port, "port"));
}

static void show_write_credits(char *cell, struct json_object *value, struct json_object *record)
{
	struct json_object *credit;

	json_for_each(credit, value)
		text_add(cell, CELL_SIZE, ",", "%s:%s/%s", json_string(credit, "channel"),
			 json_string(credit, "messages"),
			 amount(json_number(credit, "bytes")).text);
	show_add_limits(cell, record);
}

static void show_write_sent(char *cell, struct json_object *value, struct json_object *record)
{
	write_size(cell, json_get(value, "bytes_sent"), record);
}

static void show_write_received(char *cell, struct json_object *value, struct json_object *record)
{
	write_size(cell, json_get(value, "bytes_received"), record);
}

static void show_write_moves(char *cell, struct json_object *value, struct json_object *record)
{
	text_add(cell, CELL_SIZE, "", "%s", json_string(value, "moves"));
}

static void show_write_memory(char *cell, struct json_object *value, struct json_object *record)
{
	text_add(cell, CELL_SIZE, "", "%s", json_object_get_string(value));
	if (json_object_get_boolean(json_get(record, "on_demand")))
		text_add(cell, CELL_SIZE, ",", "on_demand");
}

/* With the mask, unless the tag must be exact. */
static void show_write_tag(char *cell, struct json_object *value, struct json_object *record)
{
	const char *mask = json_string(record, "mask");

	text_add(cell, CELL_SIZE, "", "%s", json_object_get_string(value));
	if (*mask && strcmp(mask, "0xffffffffffffffff"))
		text_add(cell, CELL_SIZE, "/", "%s", mask);
}

static void show_write_wait(char *cell, struct json_object *value, struct json_object *record)
{
	static const char *const texts[][2] = {
		{ "message", "the peer to send" },
		{ "receive", "this program to receive it" },
		{ "peer_receive", "the peer to post a matching receive" },
		{ "credit", "the peer to receive earlier messages" },
		{ "peer", "the peer's kernel to answer" },
		{ "connection", "the connection to come up" },
		{ "transfer", "the transport to move data" },
		{ "page", "a page fault in its buffer" },
		{ "fence", "the operations before a fence or flush" },
		{ "arena", "this program to release earlier active messages" },
		{ "region_users", "operations and peers to let go of the region" },
	};
	const char *text = json_object_get_string(value);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (!strcmp(text, texts[i][0]))
			text = texts[i][1];
	text_add(cell, CELL_SIZE, "", "%s", text);
	show_add_limits(cell, record);
}

static const struct column devices[] = {
	{ "DEVICE", .key = "device" },
	{ "PORT", "port", .to_the_right = true },
	{ "STATE", .key = "state" },
	{ "FABRIC", .key = "fabric" },
	{ "SOFTWARE", .key = "software" },
	{ "INTERFACE", .key = "interface" },

	{},
};

static const struct column workers[] = {
	{ "WORKER", .key = "worker" },
	{ "PID", "pid", .to_the_right = true },
	{ "OWNER", "uid", .write = write_owner },
	{ "EXITED", .key = "exited" },
	{ "QUOTAS IN USE", "quotas", .write = show_write_quotas },

	{},
};

static const struct column listeners[] = {
	{ "ID", "id", .to_the_right = true },
	{ "PID", "pid", .to_the_right = true },
	{ "OWNER", "uid", .write = write_owner },
	{ "ADDRESS", .key = "local" },
	{ "TRANSPORTS", "ports", .write = show_write_ports },
	{ "PENDING", "pending", .to_the_right = true },
	{ "KEYED", .key = "keyed" },
	{ "PURPOSE", .key = "purpose" },

	{},
};

static const struct column endpoints[] = {
	{ "ID", "id", .to_the_right = true },
	{ "PID", "pid", .to_the_right = true },
	{ "OWNER", "uid", .write = write_owner },
	{ "STATE", .key = "state" },
	{ "LOCAL", .key = "local" },
	{ "REMOTE", .key = "remote" },
	{ "TRANSPORT", "transport", .write = write_path },
	{ "MOVES", "counters", show_write_moves, true },
	{ "CREDIT", "credits", .write = show_write_credits },
	{ "SENT", "counters", show_write_sent, true },
	{ "RECEIVED", "counters", show_write_received, true },
	{ "ERROR", .key = "error" },
	{ "WHY", .key = "why" },

	{},
};

static const struct column regions[] = {
	{ "ID", "id", .to_the_right = true },
	{ "PID", "pid", .to_the_right = true },
	{ "OWNER", "uid", .write = write_owner },
	{ "SIZE", "bytes", write_size, true },
	{ "MEMORY", "memory", .write = show_write_memory },
	{ "USERS", "users", .to_the_right = true },
	{ "ACCESS", "access", .write = write_list },

	{},
};

static const struct column requests[] = {
	{ "PID", "pid", .to_the_right = true },
	{ "OWNER", "uid", .write = write_owner },
	{ "KIND", .key = "kind" },
	{ "ENDPOINT", "endpoint", .to_the_right = true },
	{ "PEER", .key = "peer" },
	{ "SPACE", "space", .to_the_right = true },
	{ "TAG", "tag", .write = show_write_tag },
	{ "SIZE", "bytes", write_size, true },
	{ "AGE", "age_ms", write_age, true },
	{ "WAITS FOR", "waits_for", .write = show_write_wait },

	{},
};

static const char *const view_names[] = { "devices", "workers",	 "listeners", "endpoints",
					  "regions", "requests", NULL };

static const struct view views[] = {
	{ XCOMM_CMD_GET_DEVICES, devices, NULL },
	{ XCOMM_CMD_GET_WORKERS, workers, NULL },
	{ XCOMM_CMD_GET_LISTENERS, listeners, NULL },
	{ XCOMM_CMD_GET_ENDPOINTS, endpoints, endpoint_complete },
	{ XCOMM_CMD_GET_REGIONS, regions, NULL },
	{ XCOMM_CMD_GET_REQUESTS, requests, NULL },
};

static bool show_list(struct json_object *record, void *arg)
{
	struct listing *listing = arg;

	if (listing->pid && json_number(record, "pid") != listing->pid)
		return true;
	if (listing->view->complete)
		listing->view->complete(record);
	table_add(&listing->table, record);
	return true;
}

void show_main(int argc, char **argv)
{
	static const char *const names[] = { "what to show", NULL };
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' }, { JSON_OPTION }, { HELP_OPTION }, {}
	};
	struct listing listing = {};
	const struct option *option;
	bool json = false;

	while ((option = next_option(argc, argv, options, show_print_help))) {
		if (option->val == 'p')
			listing.pid = parse_count("--pid", optarg, 1, INT32_MAX);
		else
			json = true;
	}
	listing.view =
		&views[parse_choice("show", take_operands(argc, argv, names)[0], view_names)];
	if (listing.pid && listing.view->columns == devices)
		die_usage("devices belong to no process, so leave --pid out");

	table_begin(&listing.table, listing.view->columns, json);
	admin_dump(listing.view->command, show_list, &listing);
	table_end(&listing.table);
}
