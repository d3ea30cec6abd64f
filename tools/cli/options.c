// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "options.h"
#include "report.h"
#include "text.h"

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

uint64_t parse_size(const char *option, const char *text)
{
	uint64_t bytes;

	if (read_size(text, &bytes))
		return bytes;
	die_usage("%s takes a number of bytes such as 4096, 64k or 1.5MiB, not '%s'", option, text);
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

uint64_t parse_time(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t ms;
	const char *rest = read_number(text, &ms);

	if (((rest && !*skip_space(rest)) || read_duration(text, &ms)) && ms >= min && ms <= max)
		return ms;
	die_usage("%s takes a time from %s to %s, such as 500ms or 5s, not '%s'", option,
		  duration(min).text, duration(max).text, text);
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
