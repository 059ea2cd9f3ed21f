/* A box has one range of classes in each field, as rte_acl wants its rules. */
#pragma once

#include "forward/filter/clauses.h"

struct box {
	uint16_t first[FIELDS], last[FIELDS];
	rule_number rule;
	uint8_t open_fields; /* a bit for each that takes anything; the first field's is highest */
};

typedef ARRAY(struct box) box_list;

/* How many boxes a clause makes. */
double boxes_needed(const struct clause *clause);

/* False if memory ran out, here and below. */
bool boxes_add(box_list *boxes, const struct clause *clause);

/*
 * What a trie of these boxes would take to build: the sum, over the nodes of their decision tree,
 * of the boxes that reach each. It stops counting above `limit`.
 */
bool boxes_weigh(const struct box *boxes, size_t count, size_t limit, size_t *weight);

/* Reorders two or more, and says where to cut them so that the parts weigh far less. */
size_t boxes_split(struct box *boxes, size_t count);
