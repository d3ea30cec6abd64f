/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requests to the module's generic netlink family. A failure ends the program. */
#ifndef XCOMM_CLI_ADMIN_H
#define XCOMM_CLI_ADMIN_H

#include <stdbool.h>
#include <stddef.h>

#include <json-c/json_object.h>

#include <xcomm/netlink.h>

/* An attribute of a request. A list of them ends with one of type zero. */
struct admin_arg {
	int type;
	const void *data;
	size_t length;
};

/* @record is as record_decode() gives it, and is put afterwards. False ends a monitor. */
typedef bool admin_visitor(struct json_object *record, void *arg);

bool admin_module_is_loaded(void);

/* Returns the reply, which the caller puts; NULL for a command that has none. */
struct json_object *admin_ask(enum xcomm_genl_cmd command, const struct admin_arg *args);
void admin_dump(enum xcomm_genl_cmd command, admin_visitor *visit, void *arg);
/* The whole dump, as an array that the caller puts. */
struct json_object *admin_collect(enum xcomm_genl_cmd command);

/* Calls @started once no event can be missed. */
void admin_monitor(void (*started)(void), admin_visitor *visit, void *arg);

#endif
