// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm stats: gathers the counters into a JSON object, and prints that in one of three forms. */
#include <stdio.h>
#include <string.h>

#include <json-c/linkhash.h>

#include "admin/admin.h"
#include "admin/watch.h"
#include "commands.h"
#include "format/json.h"
#include "options.h"
#include "report.h"

#define NAME_WIDTH 22
#define VALUE_WIDTH 18

/* All are objects, of counters by transport, of amounts, and of "used" and "max" by quota. */
struct stats {
	struct json_object *transports;
	struct json_object *usage;
	struct json_object *quotas;
};

static void stats_print_help(void)
{
	printf("Usage: xcomm stats [--json | --prometheus] [--watch] [OPTION...]\n"
	       "\n"
	       "Show what each transport has carried since the module was loaded and what the\n"
	       "module holds now, for the whole machine; and for each quota, the nearest to it of\n"
	       "the workers that 'xcomm show workers' lists.\n"
	       "\n"
	       "  --json           print one object, with a member for each transport, \"usage\"\n"
	       "                   and \"quotas\"\n"
	       "  --prometheus     print Prometheus's text format\n"
	       "  --watch          print it again and again, as the next two also do\n" WATCH_HELP);
}

static double stats_share_used(struct json_object *quota)
{
	return (double)json_number(quota, "used") / json_number(quota, "max");
}

/* Files @item under its member "name". */
static void stats_add_by_name(struct json_object *object, struct json_object *item)
{
	json_add(object, json_string(item, "name"), json_object_get(item));
	json_object_object_del(item, "name");
}

static bool stats_keep_fullest(struct json_object *worker, void *arg)
{
	struct json_object *quotas = json_get(worker, "quotas"), *fullest = arg, *quota;

	json_for_each(quota, quotas) {
		struct json_object *so_far = json_get(fullest, json_string(quota, "name"));

		if (!so_far || stats_share_used(quota) > stats_share_used(so_far))
			stats_add_by_name(fullest, quota);
	}
	return true;
}

static struct stats stats_gather(void)
{
	struct json_object *reply = admin_ask(XCOMM_CMD_GET_STATS, NULL), *counters;
	struct stats stats = {
		.transports = json_new_object(),
		.usage = json_object_get(json_get(reply, "usage")),
		.quotas = json_new_object(),
	};

	json_for_each(counters, json_get(reply, "totals"))
		stats_add_by_name(stats.transports, counters);
	json_object_put(reply);
	admin_dump(XCOMM_CMD_GET_WORKERS, stats_keep_fullest, stats.quotas);
	return stats;
}

/* @columns is an object of objects, which all have the same members. */
static struct json_object *stats_first(struct json_object *columns)
{
	return lh_entry_v(lh_table_head(json_object_get_object(columns)));
}

static void stats_print_table(const struct stats *stats)
{
	struct json_object_iter row, column;

	printf("%-*s", NAME_WIDTH, "since loading");
	json_object_object_foreachC(stats->transports, column)
		printf(" %*s", VALUE_WIDTH, column.key);
	json_object_object_foreachC(stats_first(stats->transports), row) {
		printf("\n  %-*s", NAME_WIDTH - 2, row.key);
		json_object_object_foreachC(stats->transports, column)
			printf(" %*s", VALUE_WIDTH, json_string(column.val, row.key));
	}

	printf("\n\nin use now\n");
	json_object_object_foreachC(stats->usage, row)
		printf("  %-*s %*s\n", NAME_WIDTH - 2, row.key, VALUE_WIDTH,
		       json_object_get_string(row.val));

	if (json_object_object_length(stats->quotas))
		printf("\n%-*s %*s %*s\n", NAME_WIDTH, "nearest to a quota", VALUE_WIDTH, "used",
		       VALUE_WIDTH, "max");
	json_object_object_foreachC(stats->quotas, row)
		printf("  %-*s %*s %*s\n", NAME_WIDTH - 2, row.key, VALUE_WIDTH,
		       json_string(row.val, "used"), VALUE_WIDTH, json_string(row.val, "max"));
}

static void stats_describe_metric(const char *name, bool is_counter)
{
	static const char *const helps[][2] = {
		{ "bytes_sent", "Payload sent, without headers." },
		{ "bytes_sent_zero_copy", "Payload taken straight from the sender's pages." },
		{ "bytes_sent_copied", "Payload copied into frames." },
		{ "bytes_received", "Payload received, without headers." },
		{ "bytes_buffered",
		  "Payload that came before its buffer, and took one more copy." },
		{ "bytes_one_sided", "Bytes put or got without the target's CPU." },
		{ "messages_sent", "Messages begun." },
		{ "messages_received", "Messages that began to arrive." },
		{ "accesses_served", "Peers' puts, gets and atomics that took this host's CPU." },
		{ "am_dropped", "Active messages that found no handler." },
		{ "connections", "Endpoints that came up." },
		{ "errors", "Connections that failed." },
		{ "failed_attempts", "Attempts to connect that found no listener or no answer." },
		{ "fallbacks", "Connections that a transport got because a better one failed." },
		{ "moves", "Live endpoints that moved to a transport." },
		{ "auth_failures", "Clients that were turned away for their key or identity." },
		{ "contexts", "Contexts that exist." },
		{ "workers", "Workers that exist, including those that still drain." },
		{ "endpoints", "Endpoints in any state." },
		{ "pinned_bytes", "Programs' memory that is pinned." },
		{ "unexpected_bytes", "Memory held for messages that no receive has taken yet." },
		{ "regions", "Regions, including those that are closing." },
		{ "quota_used", "How much of a quota the worker that is nearest to it uses." },
		{ "quota_max", "That worker's quota." },
	};
	const char *suffix = is_counter ? "_total" : "";

	for (size_t i = 0; i < ARRAY_SIZE(helps); i++)
		if (!strcmp(name, helps[i][0]))
			printf("# HELP xcomm_%s%s %s\n", name, suffix, helps[i][1]);
	printf("# TYPE xcomm_%s%s %s\n", name, suffix, is_counter ? "counter" : "gauge");
}

static void stats_print_quota_metric(struct json_object *quotas, const char *name,
				     const char *member)
{
	struct json_object_iter each;

	stats_describe_metric(name, false);
	json_object_object_foreachC(quotas, each)
		printf("xcomm_%s{quota=\"%s\"} %s\n", name, each.key,
		       json_string(each.val, member));
}

static void stats_print_prometheus(const struct stats *stats)
{
	struct json_object_iter metric, transport;

	json_object_object_foreachC(stats_first(stats->transports), metric) {
		stats_describe_metric(metric.key, true);
		json_object_object_foreachC(stats->transports, transport)
			printf("xcomm_%s_total{transport=\"%s\"} %s\n", metric.key, transport.key,
			       json_string(transport.val, metric.key));
	}
	json_object_object_foreachC(stats->usage, metric) {
		stats_describe_metric(metric.key, false);
		printf("xcomm_%s %s\n", metric.key, json_object_get_string(metric.val));
	}
	stats_print_quota_metric(stats->quotas, "quota_used", "used");
	stats_print_quota_metric(stats->quotas, "quota_max", "max");
}

static void stats_print_json(const struct stats *stats)
{
	json_add(stats->transports, "usage", json_object_get(stats->usage));
	json_add(stats->transports, "quotas", json_object_get(stats->quotas));
	json_print(stats->transports);
}

/* @form is the option that chose it, or NULL for the table. */
static void stats_print(const struct option *form)
{
	struct stats stats = stats_gather();

	if (!form)
		stats_print_table(&stats);
	else if (form->val == 'j')
		stats_print_json(&stats);
	else
		stats_print_prometheus(&stats);
	json_object_put(stats.transports);
	json_object_put(stats.usage);
	json_object_put(stats.quotas);
}

void stats_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ JSON_OPTION },
		{ "prometheus", no_argument, NULL, 'p' },
		{ "watch", no_argument, NULL, 'w' },
		{ INTERVAL_OPTION },
		{ COUNT_OPTION },
		{ HELP_OPTION },
		{},
	};
	const struct option *option, *form = NULL;
	struct watch watch = WATCH_DEFAULTS;
	bool repeats = false;

	while ((option = next_option(argc, argv, options, stats_print_help))) {
		if (watch_take_option(&watch, option) || option->val == 'w')
			repeats = true;
		else if (form && form != option)
			die_usage("choose one of --json and --prometheus");
		else
			form = option;
	}
	take_no_operands(argc, argv);

	watch.count = repeats ? watch.count - 1 : 0;
	do {
		if (repeats && !form && !watch_clear_screen())
			putchar('\n');
		stats_print(form);
	} while (watch_next(&watch));
}
