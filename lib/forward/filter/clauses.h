/*
 * Rules in a form that treats all fields alike. A rule becomes a few clauses, and fits a packet if
 * any of them does. Here is also what a rule means for later fragments.
 */
#pragma once

#include "forward/filter/key.h"
#include "forward/filter/prefixes.h"

struct clause {
	/* In order and apart. Values at first, and then classes. Empty where any will do. */
	span_list fields[FIELDS];
	rule_number rule;
	enum key_kind kind; /* of the packets that it is for */
};

typedef ARRAY(struct clause) clause_list;

/* An address's value is the number of its longest prefix in the table. False if memory ran out. */
bool clauses_make(clause_list *clauses, const struct filter_settings *settings,
		  const struct prefix_table *sources, const struct prefix_table *destinations);
void clauses_free(clause_list *clauses);
