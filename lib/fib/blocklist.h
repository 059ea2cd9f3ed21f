/*
 * A blocklist as the workers read it. Its tables are built on any thread and replaced whole. A
 * large one is not built anew for a small change: its successor shares the `base`, and has the
 * differences in two small sets.
 *
 * Most IPv4 addresses are cleared by one word of a Bloom filter, chosen by their top bits.
 */
#pragma once

#include <sys/param.h>

#include "base/prefetch.h"
#include "base/publish.h"
#include "fib/range_set.h"

/* It has the addresses that are in `added`, or in `base` but not in `lifted`. */
struct blocklist_table {
	uint64_t *filter; /* IPv4 only; goes with `base`, and gains the bits of what is added */
	uint8_t filter_shift;
	struct range_set base, lifted, added;
};

struct blocklist_tables {
	struct blocklist_table of[IP_FAMILIES];
};

struct blocklist_counters {
	_Alignas(64) uint64_t by_source, by_destination;
};

struct blocklist {
	const struct blocklist_tables *tables; /* published */
	struct blocklist_counters *counters;   /* for each thread */
};

/* Makes the filter for a finished IPv4 `base`. */
bool blocklist_filter_create(struct blocklist_table *table);
/* Lets the filter pass these addresses too. Workers may be reading it. */
void blocklist_filter_add(const struct blocklist_table *table, struct fib_range range);

/* Frees the parts that it does not share with `kept`. */
void blocklist_table_free(struct blocklist_table *table, const struct blocklist_table *kept);
size_t blocklist_table_memory(const struct blocklist_table *table);

/* Keeps the positions whose address is listed, and returns how many. */
size_t blocklist_confirm(const struct blocklist_table *table, const void *addresses,
			 uint16_t *positions, size_t count);

static inline uint64_t blocklist_filter_bits(uint32_t address)
{
	uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15), one = 1;

	return one << (hash >> 58) | one << (hash >> 52 & 63) | one << (hash >> 46 & 63);
}

/*
 * Both take up to FIB_MAX_BURST addresses, write the positions of the listed ones in order, and
 * return how many. `hits` needs room for `count`.
 */
static inline size_t blocklist_match4(const struct blocklist *list, const uint32_t *addresses,
				      size_t count, uint16_t *hits)
{
	const struct blocklist_table *table = &observe(&list->tables)->of[IP_V4];
	const uint64_t *filter = table->filter;
	unsigned shift = table->filter_shift;
	size_t n_suspects = 0;

	for (size_t i = 0; i < count; i++)
		prefetch(&filter[addresses[i] >> shift]);
	for (size_t first = 0; first < count; first += 64) {
		uint64_t suspects = 0;
		for (size_t i = MIN(first + 64, count); i-- > first;)
			suspects = 2 * suspects + !(blocklist_filter_bits(addresses[i]) &
						    ~load_whole(&filter[addresses[i] >> shift]));
		for (; suspects; suspects &= suspects - 1)
			hits[n_suspects++] = first + __builtin_ctzll(suspects);
	}
	return n_suspects ? blocklist_confirm(table, addresses, hits, n_suspects) : 0;
}

static inline size_t blocklist_match6(const struct blocklist *list, const struct ip6_key *addresses,
				      size_t count, uint16_t *hits)
{
	const struct blocklist_table *table = &observe(&list->tables)->of[IP_V6];

	if (!table->base.count && !table->added.count)
		return 0;
	for (size_t i = 0; i < count; i++)
		hits[i] = i;
	return blocklist_confirm(table, addresses, hits, count);
}

/* `thread` is a worker's index, or the number of workers for the control thread. */
static inline void blocklist_count(const struct blocklist *list, unsigned thread,
				   unsigned by_source, unsigned by_destination)
{
	struct blocklist_counters *counters = &list->counters[thread];

	store_whole(&counters->by_source, counters->by_source + by_source);
	store_whole(&counters->by_destination, counters->by_destination + by_destination);
}
