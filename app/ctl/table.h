/* Aligned columns on standard output. */
#pragma once

#include <stddef.h>

struct table {
	struct libscols_table *columns;
	struct libscols_line *row;
	size_t n_cells;
};

/* `headings` are split by commas; one that starts with '>' is aligned right. */
struct table table_with_headings(const char *headings);

/* Two columns without headings. */
struct table table_of_pairs(void);

/* Cells fill the table row by row. */
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table, if it has rows, and frees it. */
void table_print(struct table *table);
