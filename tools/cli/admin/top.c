// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm top: each endpoint's rates, from the difference between two lists. */
#include <stdio.h>
#include <string.h>

#include "admin/admin.h"
#include "admin/watch.h"
#include "format/cells.h"
#include "commands.h"
#include "format/json.h"
#include "options.h"
#include "report.h"

struct top {
	struct watch watch;
	bool json;

	struct json_object *earlier; /* each endpoint's counters, by its id */
	int64_t earlier_ns;
};

static const char *const rates[][2] = {
	{ "bytes_sent", "bytes_sent_per_s" },
	{ "bytes_received", "bytes_received_per_s" },
	{ "messages_sent", "messages_sent_per_s" },
	{ "messages_received", "messages_received_per_s" },
};

static const struct column columns[] = { { "ID", "id", .to_the_right = true },
					 { "PID", "pid", .to_the_right = true },
					 { "OWNER", "uid", .write = write_owner },
					 { "REMOTE", .key = "remote" },
					 { "TRANSPORT", "transport", .write = write_path },
					 { "SENT/S", "bytes_sent_per_s", write_size, true },
					 { "RECEIVED/S", "bytes_received_per_s", write_size, true },
					 { "OUT/S", "messages_sent_per_s", .to_the_right = true },
					 { "IN/S", "messages_received_per_s",
					   .to_the_right = true },
					 {} };

static void top_print_help(void)
{
	puts("Usage: xcomm top [--interval TIME] [--count N] [--json]\n"
	     "\n"
	     "Show each endpoint's bytes and messages per second, the busiest first.\n"
	     "\n" WATCH_HELP "  --json           print each update as an array, on one line");
}

static void top_read_options(struct top *top, int argc, char **argv)
{
	static const struct option options[] = {
		{ INTERVAL_OPTION }, { COUNT_OPTION }, { JSON_OPTION }, { HELP_OPTION }, {}
	};
	const struct option *option;

	while ((option = next_option(argc, argv, options, top_print_help)))
		top->json |= !watch_take_option(&top->watch, option);
	take_no_operands(argc, argv);
}

/* An endpoint that is new has moved all of its bytes within this interval. */
static void top_add_rates(struct json_object *endpoint, struct json_object *before, double seconds)
{
	struct json_object *counters = json_get(endpoint, "counters");

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		uint64_t grown =
			json_number(counters, rates[i][0]) - json_number(before, rates[i][0]);

		json_add(endpoint, rates[i][1], json_object_new_uint64(grown / seconds + 0.5));
	}
}

/* Returns the endpoints, with their rates since the last call. */
static struct json_object *top_sample(struct top *top)
{
	struct json_object *endpoints = admin_collect(XCOMM_CMD_GET_ENDPOINTS), *endpoint;
	struct json_object *later = json_new_object();
	int64_t now = now_ns();

	json_for_each(endpoint, endpoints) {
		const char *id = json_string(endpoint, "id");

		top_add_rates(endpoint, json_get(top->earlier, id), (now - top->earlier_ns) / 1e9);
		json_add(later, id, json_object_get(json_get(endpoint, "counters")));
	}
	json_object_put(top->earlier);
	top->earlier = later;
	top->earlier_ns = now;
	return endpoints;
}

static uint64_t top_traffic(const void *element)
{
	struct json_object *endpoint = *(struct json_object *const *)element;
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		sum += json_number(endpoint, rates[i][1]);
	return sum;
}

static int top_busiest_first(const void *a, const void *b)
{
	return (top_traffic(a) < top_traffic(b)) - (top_traffic(a) > top_traffic(b));
}

static void top_update(struct top *top)
{
	struct json_object *endpoints = top_sample(top), *endpoint;
	size_t lines = top->json ? 0 : watch_clear_screen();
	struct table table;

	json_object_array_sort(endpoints, top_busiest_first);
	table_begin(&table, columns, top->json);
	json_for_each(endpoint, endpoints)
		if (!lines || endpoint_index < lines - 2)
			table_add(&table, endpoint);
	table_end(&table);
	json_object_put(endpoints);
}

void top_main(int argc, char **argv)
{
	struct top top = { .watch = WATCH_DEFAULTS };

	top_read_options(&top, argc, argv);
	json_object_put(top_sample(&top));
	while (watch_next(&top.watch))
		top_update(&top);
	json_object_put(top.earlier);
}
