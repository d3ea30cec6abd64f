/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Records as the rows of an aligned table, or as the elements of a JSON array. */
#ifndef XCOMM_CLI_TABLE_H
#define XCOMM_CLI_TABLE_H

#include <stdbool.h>

#include <json-c/json_object.h>

#define CELL_SIZE 256

/* Fills @cell, which is empty. @value is the column's member, and is there. */
typedef void cell_writer(char *cell, struct json_object *value, struct json_object *record);

/* A list of them ends with one that has no heading. */
struct column {
	const char *heading;
	const char *key; /* a record without this member gets "-" */
	cell_writer *write; /* by default the member's own text */
	bool to_the_right;
};

struct table {
	const struct column *columns;
	struct libscols_table *rows; /* NULL for JSON */
	bool is_empty;
};

void table_begin(struct table *table, const struct column *columns, bool json);
void table_add(struct table *table, struct json_object *record);
void table_end(struct table *table);

#endif
