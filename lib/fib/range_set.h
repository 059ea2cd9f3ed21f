/*
 * A set of addresses of one family, as sorted ranges with an index. It is built once, on any
 * thread, and then only read.
 */
#pragma once

#include "fib/fib_types.h"

enum { RANGE_SET_MOST = 2 * FIB_MAX_BURST }; /* addresses at a time: both of every packet */

/* A zeroed one is empty. */
struct range_set {
	void *bounds; /* the first and last address of each range: uint32_t or ip_bits */
	uint32_t *slots;
	struct range_node *nodes;
	uint32_t count, root;
	uint8_t family;
	size_t memory; /* in bytes */
};

/* Makes room for `most` ranges. The set needs range_set_free after a failure too. */
bool range_set_begin(struct range_set *set, enum ip_family family, size_t most);
/* In order of their first addresses. They may overlap. */
void range_set_add(struct range_set *set, struct fib_range range);
bool range_set_finish(struct range_set *set);
void range_set_free(struct range_set *set);

struct fib_range range_set_at(const struct range_set *set, size_t index);

/*
 * Sets found[i] to `mark` if the set has addresses[positions[i]], for up to RANGE_SET_MOST
 * positions. The addresses are uint32_t or struct ip6_key, by the set's family.
 */
void range_set_mark(const struct range_set *set, const void *addresses, const uint16_t *positions,
		    size_t count, bool *found, bool mark);
