// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* xcomm config: the quotas and defaults. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "admin/admin.h"
#include "format/cells.h"
#include "commands.h"
#include "format/json.h"
#include "options.h"
#include "report.h"
#include "variables.h"

static void config_print_help(void)
{
	puts("Usage: xcomm config [NAME] [--json]\n"
	     "       xcomm config NAME VALUE|default\n"
	     "\n"
	     "Show the quotas and defaults or, as root, change one. A change holds for what is\n"
	     "created from then on, on the whole machine, until the module is unloaded.\n"
	     "The table is followed by one of the variables that tune a single program.\n"
	     "\n"
	     "  --json  print an array of objects");
}

static const struct column columns[] = {
	{ "NAME", .key = "name" },
	{ "VALUE", "value", .to_the_right = true },
	{ "DEFAULT", "default", .to_the_right = true },
	{ "MIN", "min", .to_the_right = true },
	{ "MAX", "max", .to_the_right = true },
	{ "UNIT", .key = "unit" },
	{ "REFUSALS", "refusals", .to_the_right = true },
	{},
};

static struct json_object *config_find(struct json_object *settings, char *name)
{
	struct json_object *setting;

	for (char *dash; (dash = strchr(name, '-'));)
		*dash = '_';
	json_for_each(setting, settings)
		if (is_word(name, json_string(setting, "name")))
			return setting;
	die("there is no setting '%s'; 'xcomm config' lists them", name);
}

static uint64_t config_read_value(struct json_object *setting, const char *text)
{
	uint64_t min = json_number(setting, "min"), max = json_number(setting, "max"), bytes;
	const char *name = json_string(setting, "name");

	if (is_word(text, "default"))
		return json_number(setting, "default");
	if (!min && max == 1 && (is_word(text, "on") || is_word(text, "off")))
		return is_word(text, "on");
	if (strcmp(json_string(setting, "unit"), "bytes"))
		return parse_count(name, text, min, max);

	bytes = parse_size(name, text);
	if (bytes < min || bytes > max)
		die_usage("%s takes from %" PRIu64 " to %" PRIu64 " bytes, not '%s'", name, min,
			  max, text);
	return bytes;
}

static void config_change(struct json_object *setting, const char *text)
{
	const char *name = json_string(setting, "name");
	uint64_t value = config_read_value(setting, text);
	const struct admin_arg args[] = { { XCOMM_A_NAME, name, strlen(name) + 1 },
					  { XCOMM_A_VALUE, &value, sizeof(value) },
					  {} };

	admin_ask(XCOMM_CMD_SET_SETTING, args);
}

static void config_show(struct json_object *settings, struct json_object *only, bool json)
{
	struct json_object *setting;
	struct table table;

	table_begin(&table, columns, json);
	json_for_each(setting, settings)
		if (!only || setting == only)
			table_add(&table, setting);
	table_end(&table);
}

static void config_show_variables(void)
{
	static const struct column of_variables[] = {
		{ "VARIABLE", .key = "name" },
		{ "VALUE", .key = "value" },
		{ "TAKES", .key = "takes" },
		{},
	};
	struct table table;

	putchar('\n');
	table_begin(&table, of_variables, false);
	for (int id = 0; id < NR_VARIABLES; id++) {
		struct json_object *row = json_new_object();
		const char *value = getenv(variables[id].name);

		json_add(row, "name", json_new_text(variables[id].name));
		json_add(row, "takes", json_new_text(variables[id].takes));
		if (value && *value)
			json_add(row, "value", json_new_text(value));
		table_add(&table, row);
		json_object_put(row);
	}
	table_end(&table);
}

void config_main(int argc, char **argv)
{
	static const char *const names[] = { "NAME", "VALUE", NULL };
	bool json = read_json_option(argc, argv, config_print_help);
	struct json_object *settings = admin_collect(XCOMM_CMD_GET_SETTINGS);
	struct json_object *setting = optind < argc ? config_find(settings, argv[optind]) : NULL;

	if (argc - optind > 1)
		config_change(setting, take_operands(argc, argv, names)[1]);
	else
		config_show(settings, setting, json);
	if (!setting && !json)
		config_show_variables();
	json_object_put(settings);
}
