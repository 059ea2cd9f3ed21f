/*
 * Finds the longest of a filter's prefixes for an address, in both families. A trie looks only at
 * the bytes in which prefixes differ, so a /128 costs no more than a /24. It yields a candidate,
 * and the answer is that or one of the prefixes around it.
 */
#pragma once

#include <rte_byteorder.h>

#include "forward/filter/rule.h"

/* A node's number in the low half, or else a candidate's in the high one. Node 0 is all zeros. */
typedef uint32_t prefix_slot;

enum { PREFIX_SLOT_SHIFT = 16, PREFIX_NODE_SLOTS = 256 };

struct prefix_entry {
	uint64_t bits[2], mask[2]; /* as they lie in a packet */
	uint16_t parent;
	rte_be16_t class; /* for the table's user */
};

struct prefix_table {
	prefix_list prefixes; /* in order, each once, and with /0 of both families */
	struct prefix_entry *entries;
	ARRAY(prefix_slot) slots;
	ARRAY(uint8_t) positions; /* of the byte that each node looks at */
	prefix_slot roots[IP_FAMILIES];
};

/* After `prefixes` has been filled, in any order. The table needs freeing after a failure too. */
bool prefix_table_build(struct prefix_table *table, struct error *error);
void prefix_table_free(struct prefix_table *table);

/* The numbers of one of its prefixes and of all that lie within that. */
struct span prefix_table_within(const struct prefix_table *table, const struct ip_prefix *prefix);

/* One level down. A slot that has its candidate stays as it is. */
static inline prefix_slot prefix_step(const prefix_slot *slots, const uint8_t *positions,
				      prefix_slot slot, const uint8_t *address)
{
	size_t node = (uint16_t)slot;

	return slots[node * PREFIX_NODE_SLOTS + address[positions[node]]] | (slot - node);
}

static inline bool prefix_entry_contains(const struct prefix_entry *entry, enum ip_family family,
					 const uint8_t *address)
{
	uint64_t words[2];

	/* An IPv4 mask hides what follows the address. */
	memcpy(words, address, family == IP_V4 ? sizeof(words[0]) : sizeof(words));
	return !(((words[0] ^ entry->bits[0]) & entry->mask[0]) |
		 (family == IP_V4 ? 0 : (words[1] ^ entry->bits[1]) & entry->mask[1]));
}
