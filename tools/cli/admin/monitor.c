// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm monitor: a line for each connection that comes up or ends. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "admin/admin.h"
#include "format/cells.h"
#include "commands.h"
#include "admin/endpoint.h"
#include "format/json.h"
#include "options.h"
#include "report.h"
#include "text.h"

struct monitor {
	uint64_t count;
	bool json;
};

static void monitor_print_help(void)
{
	puts("Usage: xcomm monitor [--count N] [--json]\n"
	     "\n"
	     "Print a line whenever one of your endpoints connects, closes or fails; as root,\n"
	     "anyone's in this network namespace.\n"
	     "\n"
	     "  --count N  end after so many\n"
	     "  --json     print each as an object");
}

static struct json_object *monitor_time_now(void)
{
	struct timespec now;
	char text[32];

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(text, sizeof(text), "%FT%T", gmtime(&now.tv_sec));
	return json_new_format("%s.%03lldZ", text, now.tv_nsec / NSEC_PER_MSEC);
}

static void monitor_print_line(struct json_object *event)
{
	static const char *const keys[] = { "id", "local", "remote", "transport", "error", "pid" };
	char line[4 * CELL_SIZE] = "", owner[CELL_SIZE] = "", escaped[sizeof(line) * ESCAPE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (json_get(event, keys[i]))
			text_add(line, sizeof(line), " ", "%s=%s", keys[i],
				 json_string(event, keys[i]));
	if (json_object_array_length(json_get(event, "failed_transports")))
		text_add(line, sizeof(line), " ", "(%s)", json_string(event, "why"));
	/* Last, so that no name can pass for another field. */
	write_owner(owner, json_get(event, "uid"), event);
	text_add(line, sizeof(line), " ", "owner=%s", owner);
	escape(escaped, line);
	printf("%s %-9s %s\n", json_string(event, "time"), json_string(event, "event"), escaped);
}

static bool monitor_print_event(struct json_object *event, void *arg)
{
	struct monitor *monitor = arg;

	if (!json_get(event, "event"))
		die("the module was unloaded");
	json_add(event, "time", monitor_time_now());
	endpoint_complete(event);
	if (monitor->json)
		json_print(event);
	else
		monitor_print_line(event);
	flush_output();
	return --monitor->count;
}

static void monitor_announce(void)
{
	say("monitoring connections");
}

void monitor_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'n' }, { JSON_OPTION }, { HELP_OPTION }, {}
	};
	struct monitor monitor = { .count = UINT64_MAX };
	const struct option *option;

	while ((option = next_option(argc, argv, options, monitor_print_help))) {
		if (option->val == 'n')
			monitor.count = parse_count("--count", optarg, 1, UINT64_MAX);
		else
			monitor.json = true;
	}
	take_no_operands(argc, argv);
	admin_monitor(monitor_announce, monitor_print_event, &monitor);
}
