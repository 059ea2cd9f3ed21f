/*
 * The class of an IPv4 address in three loads, by its first 16 bits, the next 8 and the last 8.
 * That is faster than the trie of prefixes.h, for 128 kB and more. Most addresses need only one
 * bit, which says that no prefix touches their /16.
 */
#pragma once

#include "forward/filter/prefixes.h"

/*
 * A slot below `n_nodes` names a node, whose number is above its parent's. Any other is a class
 * plus `n_nodes`. One more node is all zeros, so the larger of two steps' slots is the deeper.
 */
struct direct4 {
	uint16_t *top, *nodes; /* NULL if there are too few prefixes to be worth it */
	uint32_t *named;       /* those bits */
	unsigned n_nodes;
	rte_be16_t unnamed_class;
};

/* Once the table has its classes. False if memory ran out. free(top) releases it. */
bool direct4_build(struct direct4 *direct, const struct prefix_table *table);
