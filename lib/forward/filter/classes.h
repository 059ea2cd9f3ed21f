/* Parts a field's values into classes: two values are in one if the same clauses take them. */
#pragma once

#include "forward/filter/clauses.h"

/* It lasts until the next. */
struct class_run {
	uint32_t first, class;
};

struct classes {
	ARRAY(struct class_run) runs; /* from 0 */
	unsigned count;
};

/*
 * Of the values below `n_values`. It rewrites that field of each clause in classes. False if memory
 * ran out. Free the runs either way.
 */
bool classes_find(struct classes *classes, clause_list *clauses, enum field field,
		  uint32_t n_values);

unsigned classes_of_value(const struct classes *classes, uint32_t value);
