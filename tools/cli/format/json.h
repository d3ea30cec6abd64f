/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Building and printing JSON. Running out of memory ends the program. */
#ifndef XCOMM_CLI_JSON_H
#define XCOMM_CLI_JSON_H

#include <json-c/json_object.h>

#include "util.h"

/* @array may be NULL. */
#define json_for_each(item, array)    \
	for (size_t item##_index = 0; \
	     (array) && ((item) = json_object_array_get_idx(array, item##_index)); item##_index++)

struct json_object *json_new_object(void);
struct json_object *json_new_array(void);
/* For a short string of the program's own. */
struct json_object *__printf(1, 2) json_new_format(const char *format, ...);
/* For any bytes: those that are no printable UTF-8 become \xNN. */
struct json_object *json_new_text(const char *text);

/* Returns @value, which @object now owns. */
struct json_object *json_add(struct json_object *object, const char *key,
			     struct json_object *value);
void json_add_decimal(struct json_object *object, const char *key, double value);
void json_append(struct json_object *array, struct json_object *value);
/* The array that is this member of @object; an empty one is added if need be. */
struct json_object *json_array_at(struct json_object *object, const char *key);

/* A member of @object, which may be NULL. A missing one gives NULL, "" or zero. */
struct json_object *json_get(const struct json_object *object, const char *key);
const char *json_string(const struct json_object *object, const char *key);
uint64_t json_number(const struct json_object *object, const char *key);

/* On one line. The text lasts as long as @object. */
const char *json_text(struct json_object *object);
void json_print(struct json_object *object);

#endif
