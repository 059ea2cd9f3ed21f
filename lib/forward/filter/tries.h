/*
 * Finds the first clause that takes a key, with rte_acl.
 *
 * A trie grows with the product of rules that ask about different fields, and rte_acl cannot be
 * stopped once it builds. So a clause that asks about one field stays out of it, the size is worked
 * out beforehand, and what would be too large is split over several tries or refused.
 */
#pragma once

#include "forward/filter/clauses.h"

enum { MAX_TRIES = 32 };

struct tries {
	struct rte_acl_ctx *contexts[MAX_TRIES];
	unsigned count;
	bool is_rehearsal; /* set beforehand: they are planned, but rte_acl is not called */
	rule_number *alone[FIELDS]; /* by class: the first rule that asks for nothing else */
};

/* Of the clauses of one kind. They need freeing after a failure too. */
bool tries_build(struct tries *tries, const clause_list *clauses, enum key_kind kind,
		 const unsigned n_classes[FIELDS], rule_number fallback, struct error *error);
void tries_free(struct tries *tries);

/* Any thread. At most FILTER_MAX_BURST keys. */
void tries_classify(const struct tries *tries, const union key **keys, size_t count,
		    rule_number *rules);
