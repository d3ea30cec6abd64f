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
#include "text.h"
#include "variables.h"

static void config_print_help(void)
{
	puts("Usage: xcomm config [NAME] [--json]\n"
	     "       xcomm config NAME VALUE\n"
	     "       xcomm config NAME=VALUE...\n"
	     "       xcomm config --modprobe\n"
	     "\n"
	     "Show the quotas and defaults or, as root, change them. A VALUE is as in 4096, 1.5GiB,\n"
	     "5s, on or default. A change holds for what is created from then on, on the whole\n"
	     "machine, until the module is unloaded. To keep all changes for ever, run:\n"
	     "\n"
	     "    xcomm config --modprobe | sudo tee /etc/modprobe.d/xcomm.conf\n"
	     "\n"
	     "The table is followed by one of the variables that tune a single program.\n"
	     "\n"
	     "  --json      print an array of objects\n"
	     "  --modprobe  print the line that gives the module these settings when it loads");
}

static bool config_has_unit(struct json_object *setting, const char *unit)
{
	return !strcmp(json_string(setting, "unit"), unit);
}

static bool config_is_switch(struct json_object *setting)
{
	return !json_number(setting, "min") && json_number(setting, "max") == 1;
}

static void config_write_value(char *cell, struct json_object *value, struct json_object *setting)
{
	uint64_t number = json_object_get_uint64(value);

	if (config_is_switch(setting))
		text_add(cell, CELL_SIZE, "", "%s", number ? "on" : "off");
	else if (config_has_unit(setting, "bytes"))
		text_add(cell, CELL_SIZE, "", "%s", round_amount(number).text);
	else if (config_has_unit(setting, "ms"))
		text_add(cell, CELL_SIZE, "", "%s", duration(number).text);
	else
		text_add(cell, CELL_SIZE, "", "%" PRIu64, number);
}

static const struct column columns[] = {
	{ "NAME", .key = "name" },
	{ "VALUE", "value", config_write_value, true },
	{ "DEFAULT", "default", config_write_value, true },
	{ "MIN", "min", config_write_value, true },
	{ "MAX", "max", config_write_value, true },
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
	if (config_is_switch(setting) && (is_word(text, "on") || is_word(text, "off")))
		return is_word(text, "on");
	if (config_has_unit(setting, "ms"))
		return parse_time(name, text, min, max);
	if (!config_has_unit(setting, "bytes"))
		return parse_count(name, text, min, max);

	bytes = parse_size(name, text);
	if (bytes < min || bytes > max)
		die_usage("%s takes from %s to %s, not '%s'", name, round_amount(min).text,
			  round_amount(max).text, text);
	return bytes;
}

/* Only in the list, so that a mistake in a later operand changes nothing. */
static void config_choose(struct json_object *settings, char *name, const char *text)
{
	struct json_object *setting = config_find(settings, name);

	json_add(setting, "chosen", json_object_new_uint64(config_read_value(setting, text)));
}

static void config_change(struct json_object *settings, char **operands)
{
	struct json_object *setting;

	while (*operands) {
		char *value = *operands++, *name = strsep(&value, "=");

		if (!value && !*operands)
			die_usage("the value of '%s' is missing", name);
		config_choose(settings, name, value ?: *operands++);
	}
	json_for_each(setting, settings) {
		const char *name = json_string(setting, "name");
		uint64_t value = json_number(setting, "chosen");
		const struct admin_arg args[] = { { XCOMM_A_NAME, name, strlen(name) + 1 },
						  { XCOMM_A_VALUE, &value, sizeof(value) },
						  {} };

		if (json_get(setting, "chosen"))
			admin_ask(XCOMM_CMD_SET_SETTING, args);
	}
}

/* modprobe warns of a line without any option. */
static void config_print_options(struct json_object *settings)
{
	const char *start = "options xcomm";
	struct json_object *setting;

	json_for_each(setting, settings) {
		if (json_number(setting, "value") == json_number(setting, "default"))
			continue;
		printf("%s %s=%s", start, json_string(setting, "name"),
		       json_string(setting, "value"));
		start = "";
	}
	puts(*start ? "# xcomm has its default settings." : "");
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
	static const struct option options[] = {
		{ JSON_OPTION }, { "modprobe", no_argument, NULL, 'm' }, { HELP_OPTION }, {}
	};
	bool json = false, for_modprobe = false;
	struct json_object *settings;
	const struct option *option;

	while ((option = next_option(argc, argv, options, config_print_help)))
		*(option->val == 'j' ? &json : &for_modprobe) = true;
	if (for_modprobe && (json || optind < argc))
		die_usage("--modprobe goes with nothing else");
	settings = admin_collect(XCOMM_CMD_GET_SETTINGS);

	if (for_modprobe) {
		config_print_options(settings);
	} else if (optind == argc) {
		config_show(settings, NULL, json);
		if (!json)
			config_show_variables();
	} else if (optind + 1 == argc && !strchr(argv[optind], '=')) {
		config_show(settings, config_find(settings, argv[optind]), json);
	} else {
		config_change(settings, argv + optind);
	}
	json_object_put(settings);
}
