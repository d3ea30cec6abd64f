// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include <libsmartcols.h>

#include "format/json.h"
#include "report.h"
#include "format/table.h"
#include "text.h"

static void table_check(bool worked)
{
	if (!worked)
		die("out of memory");
}

void table_begin(struct table *table, const struct column *columns, bool json)
{
	*table = (struct table){ .columns = columns, .is_empty = true };
	if (json)
		return;

	table->rows = scols_new_table();
	table_check(table->rows);
	/* A cell that was cut to fit a terminal could pass for another value. */
	scols_table_set_termforce(table->rows, SCOLS_TERMFORCE_NEVER);
	/* It would escape the escapes that the records have already. */
	scols_table_enable_noencoding(table->rows, true);
	scols_table_set_column_separator(table->rows, "  ");
	for (; columns->heading; columns++)
		table_check(scols_table_new_column(table->rows, columns->heading, 0,
						   columns->to_the_right ? SCOLS_FL_RIGHT : 0));
}

static void table_add_row(struct table *table, struct json_object *record)
{
	struct libscols_line *row = scols_table_new_line(table->rows, NULL);

	table_check(row);
	for (size_t i = 0; table->columns[i].heading; i++) {
		const struct column *column = &table->columns[i];
		struct json_object *value = json_get(record, column->key);
		char cell[CELL_SIZE] = "", escaped[CELL_SIZE * ESCAPE_SIZE];

		if (value && column->write)
			column->write(cell, value, record);
		else if (value)
			snprintf(cell, sizeof(cell), "%s", json_object_get_string(value));
		escape(escaped, *cell ? cell : "-");
		table_check(!scols_line_set_data(row, i, escaped));
	}
}

/* JSON is printed as it comes, so that a long list takes no memory. */
void table_add(struct table *table, struct json_object *record)
{
	if (table->rows)
		table_add_row(table, record);
	else
		printf("%c%s", table->is_empty ? '[' : ',', json_text(record));
	table->is_empty = false;
}

/* libsmartcols prints nothing at all for a table without rows. */
static void table_print_headings(const struct column *column)
{
	for (; column->heading; column++)
		printf("%s%s", column->heading, column[1].heading ? "  " : "\n");
}

void table_end(struct table *table)
{
	if (!table->rows)
		puts(table->is_empty ? "[]" : "]");
	else if (table->is_empty)
		table_print_headings(table->columns);
	else
		table_check(!scols_print_table(table->rows));
	scols_unref_table(table->rows);
}
