// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "format/json.h"
#include "report.h"
#include "text.h"

static struct json_object *json_made(struct json_object *object)
{
	if (!object)
		die("out of memory");
	return object;
}

struct json_object *json_new_object(void)
{
	return json_made(json_object_new_object());
}

struct json_object *json_new_array(void)
{
	return json_made(json_object_new_array());
}

struct json_object *json_new_format(const char *format, ...)
{
	char text[64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return json_made(json_object_new_string(text));
}

/* JSON is UTF-8 whatever the user's locale, and json-c does not check. */
struct json_object *json_new_text(const char *text)
{
	char escaped[strlen(text) * ESCAPE_SIZE + 1];
	static locale_t utf8;
	locale_t users;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (!utf8)
		die("the locale C.UTF-8 is missing");
	users = uselocale(utf8);
	escape(escaped, text);
	uselocale(users);
	return json_made(json_object_new_string(escaped));
}

struct json_object *json_add(struct json_object *object, const char *key, struct json_object *value)
{
	if (json_object_object_add(object, key, json_made(value)))
		die("out of memory");
	return value;
}

/* By itself json-c prints seventeen digits, most of them noise. */
void json_add_decimal(struct json_object *object, const char *key, double value)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*f", value < 1 ? 6 : 3, value);
	json_add(object, key, json_object_new_double_s(value, text));
}

void json_append(struct json_object *array, struct json_object *value)
{
	if (json_object_array_add(array, json_made(value)))
		die("out of memory");
}

struct json_object *json_array_at(struct json_object *object, const char *key)
{
	return json_get(object, key) ?: json_add(object, key, json_new_array());
}

struct json_object *json_get(const struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *json_string(const struct json_object *object, const char *key)
{
	return json_object_get_string(json_get(object, key)) ?: "";
}

uint64_t json_number(const struct json_object *object, const char *key)
{
	return json_object_get_uint64(json_get(object, key));
}

const char *json_text(struct json_object *object)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		die("out of memory");
	return text;
}

void json_print(struct json_object *object)
{
	puts(json_text(object));
}
