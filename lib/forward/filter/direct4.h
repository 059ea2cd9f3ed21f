/*
 * The class of an IPv4 address in three loads, by its first 16 bits, the next 8 and the last 8.
 * That is faster than the trie of prefixes.h, for 128 kB and more.
 */
#pragma once

#include <sys/param.h>

#include "forward/filter/prefixes.h"

/*
 * A slot below `n_nodes` names a node, whose number is above its parent's. Any other is a class
 * plus `n_nodes`. One more node is all zeros, so the larger of two steps' slots is the deeper.
 */
struct direct4 {
	uint16_t *top, *nodes; /* NULL if there are too few prefixes to be worth it */
	unsigned n_nodes;
};

/* Once the table has its classes. False if memory ran out. free(top) releases it. */
bool direct4_build(struct direct4 *direct, const struct prefix_table *table);

static inline size_t direct4_step(struct direct4 direct, size_t slot, uint8_t byte)
{
	size_t next = direct.nodes[MIN(slot, direct.n_nodes) << 8 | byte];

	return MAX(slot, next);
}

/* From the slot of its first 16 bits to that of its class. */
static inline size_t direct4_descend(struct direct4 direct, size_t slot, const uint8_t *address)
{
	return direct4_step(direct, direct4_step(direct, slot, address[2]), address[3]);
}
