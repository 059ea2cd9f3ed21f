#include "table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <libsmartcols.h>

#include "base/text.h"
#include "output.h"

struct table table_with_headings(const char *headings)
{
	struct table table = {.columns = scols_new_table()};
	char *copy = strdup(headings), *rest = copy;

	need_memory(table.columns && copy);
	/* A narrow terminal wraps a line, which is better than losing part of an address. */
	scols_table_set_termforce(table.columns, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table.columns, "  ");
	for (const char *heading; (heading = strsep(&rest, ","));) {
		bool right = heading[0] == '>';
		need_memory(scols_table_new_column(table.columns, heading + right, 0,
						   right ? SCOLS_FL_RIGHT : 0));
	}
	free(copy);
	return table;
}

struct table table_of_pairs(void)
{
	struct table table = table_with_headings("-,-");

	scols_table_enable_noheadings(table.columns, true);
	return table;
}

void table_cell(struct table *table, const char *format, ...)
{
	size_t column = table->n_cells++ % scols_table_get_ncols(table->columns);
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (column == 0)
		table->row = scols_table_new_line(table->columns, NULL);
	need_memory(length >= 0 && table->row);
	text_sanitize(text);
	scols_line_refer_data(table->row, column, text);
}

void table_print(struct table *table)
{
	char *text = NULL;

	if (table->n_cells) {
		need_memory(scols_print_table_to_string(table->columns, &text) == 0);
		output_text(text, strlen(text));
		output_blank_line();
	}
	free(text);
	scols_unref_table(table->columns);
}
