// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shown.h"

static char *formatted(const char *format, va_list args)
{
	char *text;

	CHECK(vasprintf(&text, format, args) >= 0);
	return text;
}

char *output_of(const char *format, ...)
{
	char *arguments, *command, *text = NULL;
	size_t room = 0;
	FILE *pipe;
	va_list args;

	va_start(args, format);
	arguments = formatted(format, args);
	va_end(args);
	CHECK(asprintf(&command, "exec xcomm %s", arguments) >= 0);
	pipe = popen(command, "r");
	CHECK(pipe);
	if (getdelim(&text, &room, '\0', pipe) < 0)
		text = "";
	CHECK_EQ(0, pclose(pipe));
	return text;
}

struct json_object *listed(const char *what)
{
	const char *text = output_of("show %s --json", what);
	struct json_tokener *parser = json_tokener_new();
	struct json_object *array;

	json_tokener_set_flags(parser, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	array = json_tokener_parse_ex(parser, text, -1);
	if (!json_object_is_type(array, json_type_array))
		fail(HERE, "not a JSON array: %s", text);
	return array;
}

static struct json_object *member_at(struct json_object *object, const char *pointer)
{
	struct json_object *member;

	return json_pointer_getf(object, &member, "/%s", pointer) ? NULL : member;
}

uint64_t number_at(struct json_object *object, const char *pointer)
{
	CHECK(json_object_is_type(member_at(object, pointer), json_type_int));
	return json_object_get_uint64(member_at(object, pointer));
}

static bool fits(struct json_object *object, const char *description)
{
	char *rest = strdupa(description), *pointer;

	while ((pointer = strsep(&rest, "="))) {
		const char *seen = json_object_get_string(member_at(object, pointer));

		if (strcmp(strsep(&rest, " "), seen ?: ""))
			return false;
	}
	return true;
}

static size_t search(struct json_object *array, const char *description, struct json_object **last)
{
	size_t count = 0;

	for (size_t i = 0; i < json_object_array_length(array); i++) {
		if (fits(json_object_array_get_idx(array, i), description)) {
			*last = json_object_array_get_idx(array, i);
			count++;
		}
	}
	return count;
}

size_t count_of(struct json_object *array, const char *format, ...)
{
	struct json_object *last;
	char *description;
	va_list args;

	va_start(args, format);
	description = formatted(format, args);
	va_end(args);
	return search(array, description, &last);
}

struct json_object *find_one(const char *where, struct json_object *array, const char *format, ...)
{
	struct json_object *last = NULL;
	char *description;
	va_list args;

	va_start(args, format);
	description = formatted(format, args);
	va_end(args);
	if (search(array, description, &last) != 1)
		fail(where, "not exactly one has %s: %s", description,
		     json_object_get_string(array));
	return last;
}
