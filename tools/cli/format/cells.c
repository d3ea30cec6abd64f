// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "format/cells.h"
#include "format/json.h"
#include "text.h"

void write_size(char *cell, struct json_object *value, struct json_object *record)
{
	strcpy(cell, amount(json_object_get_double(value)).text);
}

void write_age(char *cell, struct json_object *value, struct json_object *record)
{
	unsigned long long ms = json_object_get_uint64(value), seconds = ms / 1000;

	if (seconds < 60)
		snprintf(cell, CELL_SIZE, "%.1fs", ms / 1e3);
	else if (seconds < 3600)
		snprintf(cell, CELL_SIZE, "%llum%02llus", seconds / 60, seconds % 60);
	else
		snprintf(cell, CELL_SIZE, "%lluh%02llum", seconds / 3600, seconds / 60 % 60);
}

void write_list(char *cell, struct json_object *value, struct json_object *record)
{
	struct json_object *item;

	json_for_each(item, value)
		text_add(cell, CELL_SIZE, ",", "%s", json_object_get_string(item));
}

/* Rows come grouped by their owner, and each look-up reads a file or asks a server. */
static const char *cells_user_name(uid_t uid)
{
	static char name[CELL_SIZE];
	static uid_t named;
	struct passwd *user;

	if (*name && named == uid)
		return name;
	named = uid;
	user = getpwuid(uid);
	if (user)
		snprintf(name, sizeof(name), "%s", user->pw_name);
	else
		snprintf(name, sizeof(name), "%u", uid);
	return name;
}

void write_owner(char *cell, struct json_object *value, struct json_object *record)
{
	if (json_get(record, "command"))
		text_add(cell, CELL_SIZE, "", "%s:%s",
			 cells_user_name(json_object_get_uint64(value)),
			 json_string(record, "command"));
	else
		strcpy(cell, "(kernel)");
}

/* The transport, and the device of each lane. */
void write_path(char *cell, struct json_object *value, struct json_object *record)
{
	struct json_object *lanes = json_get(record, "lanes"), *lane;

	text_add(cell, CELL_SIZE, "", "%s", json_object_get_string(value));
	json_for_each(lane, lanes)
		if (json_get(lane, "device"))
			text_add(cell, CELL_SIZE, lane_index ? "," : ":", "%s",
				 json_string(lane, "device"));
}
