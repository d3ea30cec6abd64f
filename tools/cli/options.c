// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "options.h"
#include "report.h"
#include "text.h"

/* As in dd: only a B without an i makes a unit decimal. */
static const struct {
	const char *name;
	uint64_t bytes;
} units[] = {
	{ "", 1 },	  { "B", 1 },	      { "K", 1 << 10 },	    { "KiB", 1 << 10 },
	{ "kB", 1000 },	  { "M", 1 << 20 },   { "MiB", 1 << 20 },   { "MB", 1000000 },
	{ "G", 1 << 30 }, { "GiB", 1 << 30 }, { "GB", 1000000000 },
};

const struct option *next_option(int argc, char **argv, const struct option *options,
				 void (*print_help)(void))
{
	int index;

	switch (getopt_long(argc, argv, ":h", options, &index)) {
	case -1:
		return NULL;
	case 'h':
		print_help();
		exit_success();
	case ':':
		die_usage("%s needs a value", argv[optind - 1]);
	case '?':
		if (optopt && strncmp(argv[optind - 1], "--", 2))
			die_usage("unknown option '-%c'", optopt);
		die_usage("unknown option '%s'", argv[optind - 1]);
	default:
		return &options[index];
	}
}

bool read_json_option(int argc, char **argv, void (*print_help)(void))
{
	static const struct option options[] = { { JSON_OPTION }, { HELP_OPTION }, {} };
	bool json = false;

	while (next_option(argc, argv, options, print_help))
		json = true;
	return json;
}

char **take_operands(int argc, char **argv, const char *const *names)
{
	int next = optind;

	for (; *names; names++)
		if (next++ == argc)
			die_usage("%s is missing", *names);
	if (next < argc)
		die_usage("unexpected argument '%s'", argv[next]);
	return argv + optind;
}

void take_no_operands(int argc, char **argv)
{
	take_operands(argc, argv, (const char *const[]){ NULL });
}

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool is_word(const char *text, const char *word)
{
	text = skip_space(text);
	return !strncasecmp(text, word, strlen(word)) && !*skip_space(text + strlen(word));
}

/* Returns what follows the number, or NULL if there is none or it overflows. */
static const char *read_number(const char *text, uint64_t *number)
{
	char *rest;

	if (!isdigit((unsigned char)*skip_space(text)))
		return NULL;
	errno = 0;
	*number = strtoumax(text, &rest, 10);
	return errno ? NULL : rest;
}

uint64_t parse_size(const char *option, const char *text)
{
	uint64_t number;
	const char *unit = read_number(text, &number);

	for (size_t i = 0; unit && i < ARRAY_SIZE(units); i++)
		if (is_word(unit, units[i].name) && number <= INT64_MAX / units[i].bytes)
			return number * units[i].bytes;
	die_usage("%s takes a whole number of bytes such as 4096, 64k or 1MiB, not '%s'", option,
		  text);
}

uint64_t parse_count(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t number;
	const char *rest = read_number(text, &number);

	if (!rest || *skip_space(rest) || number < min || number > max)
		die_usage("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			  option, min, max, text);
	return number;
}

unsigned int parse_choice(const char *option, const char *text, const char *const *choices)
{
	char list[256] = "";

	for (unsigned int i = 0; choices[i]; i++) {
		if (is_word(text, choices[i]))
			return i;
		text_add(list, sizeof(list), choices[i + 1] ? ", " : " or ", "%s", choices[i]);
	}
	die_usage("%s takes %s, not '%s'", option, list, text);
}
