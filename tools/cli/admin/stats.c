// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm stats: gathers the counters into a JSON object, and prints that in one of three forms. */
#include <stdio.h>
#include <string.h>

#include <json-c/linkhash.h>

#include "admin/admin.h"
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
	puts("Usage: xcomm stats [--json | --prometheus]\n"
	     "\n"
	     "Show what each transport has carried since the module was loaded and what the\n"
	     "module holds now, for the whole machine; and for each quota, the nearest to it of\n"
	     "the workers that 'xcomm show workers' lists.\n"
	     "\n"
	     "  --json        print one object, with a member for each transport, \"usage\" and\n"
	     "                \"quotas\"\n"
	     "  --prometheus  print Prometheus's text format");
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

static void stats_print_quota_metric(struct json_object *quotas, const char *member)
{
	struct json_object_iter each;

	printf("# TYPE xcomm_quota_%s gauge\n", member);
	json_object_object_foreachC(quotas, each)
		printf("xcomm_quota_%s{quota=\"%s\"} %s\n", member, each.key,
		       json_string(each.val, member));
}

static void stats_print_prometheus(const struct stats *stats)
{
	struct json_object_iter metric, transport;

	json_object_object_foreachC(stats_first(stats->transports), metric) {
		printf("# TYPE xcomm_%s_total counter\n", metric.key);
		json_object_object_foreachC(stats->transports, transport)
			printf("xcomm_%s_total{transport=\"%s\"} %s\n", metric.key, transport.key,
			       json_string(transport.val, metric.key));
	}
	json_object_object_foreachC(stats->usage, metric)
		printf("# TYPE xcomm_%1$s gauge\nxcomm_%1$s %2$s\n", metric.key,
		       json_object_get_string(metric.val));
	stats_print_quota_metric(stats->quotas, "used");
	stats_print_quota_metric(stats->quotas, "max");
}

static void stats_print_json(const struct stats *stats)
{
	json_add(stats->transports, "usage", json_object_get(stats->usage));
	json_add(stats->transports, "quotas", json_object_get(stats->quotas));
	json_print(stats->transports);
}

void stats_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ JSON_OPTION }, { "prometheus", no_argument, NULL, 'p' }, { HELP_OPTION }, {}
	};
	const struct option *option, *form = NULL;
	struct stats stats;

	while ((option = next_option(argc, argv, options, stats_print_help))) {
		if (form && form != option)
			die_usage("choose one of --json and --prometheus");
		form = option;
	}
	take_no_operands(argc, argv);

	stats = stats_gather();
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
