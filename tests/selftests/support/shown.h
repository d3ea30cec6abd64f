/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the xcomm command shows. */
#ifndef SUPPORT_SHOWN_H
#define SUPPORT_SHOWN_H

#include <json-c/json.h>

#include "side.h"

/* Runs xcomm with these arguments, which must succeed, and returns what it printed. */
char *output_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The array that "xcomm show WHAT --json" prints; it must be valid UTF-8. */
struct json_object *listed(const char *what);

/*
 * A description is a list such as "state=ready lanes/0/device=rxe0 error=", of JSON
 * pointers without their first slash, and their values; nothing for a missing one.
 */
size_t count_of(struct json_object *array, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Fails unless exactly one element fits. */
#define the_one(array, ...) find_one(HERE, array, __VA_ARGS__)
struct json_object *find_one(const char *where, struct json_object *array, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

uint64_t number_at(struct json_object *object, const char *pointer);

static inline unsigned long long id_of(xcomm_handle handle)
{
	return handle << 4 >> 4;
}

#endif
