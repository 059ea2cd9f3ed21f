/*
 * A node of the index cuts the stretch between its lowest and its highest range into equal slots,
 * about one for every three ranges. A slot names the few ranges that reach into it, or else another
 * node. So evenly spread ranges take one step, and each cluster one more, wherever it lies.
 */
#include "fib/range_set.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/huge.h"
#include "base/prefetch.h"

/* A slot has the number of its first range above the count of them, or a node's above CROWDED. */
enum { COUNT_BITS = 4, CROWDED = (1 << COUNT_BITS) - 1, IPV4_SHIFT = 96 };

struct range_node {
	ip_bits low, high; /* addresses beyond these belong to the slots at the ends */
	uint32_t slots;
	uint8_t shift;
};

struct index {
	const struct range_set *set;
	ARRAY(uint32_t) slots;
	ARRAY(struct range_node) nodes;
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static size_t range_size(enum ip_family family)
{
	return 2 * ip_family_bits(family) / 8;
}

/* Here an IPv4 address is a number below 2^32, so that searching needs no wider arithmetic. */
ALWAYS_INLINE ip_bits bound_at(const void *bounds, enum ip_family family, size_t index)
{
	return family == IP_V4 ? ((const uint32_t *)bounds)[index]
			       : ((const ip_bits *)bounds)[index];
}

static ip_bits first_of(const struct range_set *set, size_t index)
{
	return bound_at(set->bounds, set->family, 2 * index);
}

static ip_bits last_of(const struct range_set *set, size_t index)
{
	return bound_at(set->bounds, set->family, 2 * index + 1);
}

static void set_bound(struct range_set *set, size_t index, ip_bits bound)
{
	if (set->family == IP_V4)
		((uint32_t *)set->bounds)[index] = bound;
	else
		((ip_bits *)set->bounds)[index] = bound;
}

bool range_set_begin(struct range_set *set, enum ip_family family, size_t most)
{
	*set = (struct range_set){.family = family};
	return !most || (set->bounds = huge_alloc(most * range_size(family)));
}

void range_set_add(struct range_set *set, struct fib_range range)
{
	unsigned shift = set->family == IP_V4 ? IPV4_SHIFT : 0;
	ip_bits first = range.first >> shift, last = range.last >> shift;

	if (set->count && (first == 0 || first - 1 <= last_of(set, set->count - 1)))
		last = MAX(last, last_of(set, set->count - 1));
	else
		set_bound(set, 2 * (size_t)set->count++, first);
	set_bound(set, 2 * (size_t)set->count - 1, last);
}

struct fib_range range_set_at(const struct range_set *set, size_t index)
{
	if (set->family == IP_V6)
		return (struct fib_range){first_of(set, index), last_of(set, index)};
	return (struct fib_range){first_of(set, index) << IPV4_SHIFT,
				  last_of(set, index) << IPV4_SHIFT | ~ip_bits_mask(32)};
}

ALWAYS_INLINE uint32_t slot_of(const struct range_node *node, enum ip_family family,
			       ip_bits address)
{
	if (family == IP_V6)
		return (MIN(MAX(address, node->low), node->high) - node->low) >> node->shift;
	uint32_t low = node->low, high = node->high;
	return (MIN(MAX((uint32_t)address, low), high) - low) >> node->shift;
}

/* Gives `slot` what stands for the ranges from `begin` up to `end`. */
static bool index_ranges(struct index *index, uint32_t begin, uint32_t end, uint32_t *slot)
{
	const struct range_set *set = index->set;

	if (end - begin < CROWDED) {
		*slot = begin << COUNT_BITS | (end - begin);
		return true;
	}
	struct range_node node = {last_of(set, begin), first_of(set, end - 1), index->slots.count,
				  0};
	while ((node.high - node.low) >> node.shift >= (end - begin) / 2)
		node.shift++;
	uint32_t n_slots = slot_of(&node, set->family, node.high) + 1;
	*slot = index->nodes.count << COUNT_BITS | CROWDED;
	if (!array_push(&index->nodes, node) || !array_reserve(&index->slots, n_slots))
		return false;
	index->slots.count += n_slots;
	for (uint32_t i = 0, beyond = begin, content; i < n_slots; i++) {
		while (beyond < end && slot_of(&node, set->family, first_of(set, beyond)) <= i)
			beyond++;
		if (!index_ranges(index, begin, beyond, &content))
			return false;
		index->slots.items[node.slots + i] = content;
		begin = beyond - (slot_of(&node, set->family, last_of(set, beyond - 1)) > i);
	}
	return true;
}

static void *copy_to_hugepages(struct range_set *set, const void *items, size_t size)
{
	void *copy = huge_alloc(size);

	set->memory += size;
	return copy ? memcpy(copy, items, size) : NULL;
}

bool range_set_finish(struct range_set *set)
{
	struct index index = {.set = set};
	bool done = index_ranges(&index, 0, set->count, &set->root);

	set->memory = set->count * range_size(set->family);
	if (done && index.nodes.count) {
		set->slots = copy_to_hugepages(set, index.slots.items,
					       index.slots.count * sizeof(*set->slots));
		set->nodes = copy_to_hugepages(set, index.nodes.items,
					       index.nodes.count * sizeof(*set->nodes));
		done = set->slots && set->nodes;
	}
	free(index.slots.items);
	free(index.nodes.items);
	return done;
}

void range_set_free(struct range_set *set)
{
	free(set->bounds);
	free(set->slots);
	free(set->nodes);
	*set = (struct range_set){0};
}

ALWAYS_INLINE ip_bits address_at(const void *addresses, enum ip_family family, size_t position)
{
	return family == IP_V4
		       ? ((const uint32_t *)addresses)[position]
		       : ip_bits_from_bytes(((const struct ip6_key *)addresses)[position].bytes);
}

ALWAYS_INLINE bool slot_has(const void *bounds, enum ip_family family, uint32_t slot,
			    ip_bits address)
{
	size_t at = slot >> COUNT_BITS;

	for (size_t left = slot & CROWDED; left > 1; left -= left / 2)
		at += bound_at(bounds, family, 2 * (at + left / 2)) <= address ? left / 2 : 0;
	return (bound_at(bounds, family, 2 * at) <= address) &
	       (address <= bound_at(bounds, family, 2 * at + 1));
}

/* Goes level by level for all the addresses, so that their cache misses overlap. */
ALWAYS_INLINE void mark_family(const struct range_set *set, enum ip_family family,
			       const void *addresses, const uint16_t *positions, size_t count,
			       bool *found, bool mark)
{
	const char *bounds = set->bounds;
	ip_bits lowest = bound_at(bounds, family, 0);
	ip_bits highest = bound_at(bounds, family, 2 * (size_t)set->count - 1);
	uint32_t slots[RANGE_SET_MOST], places[RANGE_SET_MOST];
	bool goes_on = (set->root & CROWDED) == CROWDED;

	for (size_t i = 0; i < count; i++) {
		ip_bits address = address_at(addresses, family, positions[i]);
		slots[i] = (lowest <= address) & (address <= highest) ? set->root : 0;
	}
	while (goes_on) {
		for (size_t i = 0; i < count; i++) {
			if ((slots[i] & CROWDED) != CROWDED)
				continue;
			const struct range_node *node = &set->nodes[slots[i] >> COUNT_BITS];
			places[i] =
				node->slots +
				slot_of(node, family, address_at(addresses, family, positions[i]));
			prefetch(&set->slots[places[i]]);
		}
		goes_on = false;
		for (size_t i = 0; i < count; i++) {
			if ((slots[i] & CROWDED) != CROWDED)
				continue;
			slots[i] = set->slots[places[i]];
			size_t first = slots[i] >> COUNT_BITS, n_ranges = slots[i] & CROWDED;
			if (n_ranges == CROWDED) {
				prefetch(&set->nodes[first]);
				goes_on = true;
			} else if (n_ranges) {
				prefetch(bounds + first * range_size(family));
				prefetch(bounds + (first + n_ranges) * range_size(family) - 1);
			}
		}
	}
	for (size_t i = 0; i < count; i++)
		if (slots[i] & CROWDED &&
		    slot_has(bounds, family, slots[i], address_at(addresses, family, positions[i])))
			found[i] = mark;
}

void range_set_mark(const struct range_set *set, const void *addresses, const uint16_t *positions,
		    size_t count, bool *found, bool mark)
{
	if (set->count && set->family == IP_V4)
		mark_family(set, IP_V4, addresses, positions, count, found, mark);
	else if (set->count)
		mark_family(set, IP_V6, addresses, positions, count, found, mark);
}
