/*
 * A blocklist as the workers read it. Its tables are built on any thread and replaced whole. A
 * large one is not built anew for a small change: its successor shares the `base`, and has the
 * differences in two small sets.
 *
 * Most addresses are cleared by one word of a Bloom filter, chosen by the top bits of a key. An
 * IPv4 address is its own key. An IPv6 address has one for each granule that is in use: a hash of
 * its first 64, 48, 32 or 16 bits.
 */
#pragma once

#include <sys/param.h>

#include "base/hash.h"
#include "base/publish.h"
#include "fib/range_set.h"

enum { BLOCKLIST_GRANULES = 4 };

/* It has the addresses that are in `added`, or in `base` but not in `lifted`. */
struct blocklist_table {
	uint32_t *filter; /* goes with `base`, and gains the bits of what is added */
	uint8_t filter_shift;
	uint8_t granules; /* a bit for each that is in use */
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

/* Makes the filter for a finished `base`. */
bool blocklist_filter_create(struct blocklist_table *table);
/* Lets the filter pass these addresses too. Workers may be reading it. */
void blocklist_filter_add(struct blocklist_table *table, struct fib_range range);

/* Frees the parts that it does not share with `kept`. */
void blocklist_table_free(struct blocklist_table *table, const struct blocklist_table *kept);
size_t blocklist_table_memory(const struct blocklist_table *table);

/* Writes the positions of those suspects that are listed. Eight zeros follow the marks. */
size_t blocklist_confirm(const struct blocklist_table *table, const void *addresses,
			 const uint8_t *are_suspect, size_t n_addresses, uint16_t *hits);

/* The number of one of a key's three bits in its word. */
static inline uint32_t blocklist_bit(uint32_t key, unsigned which)
{
	return key * 0x9e3779b1u >> (27 - 5 * which) & 31;
}

/* `number` is the address's first 64 bits, less 16 for each step of `granule`. */
static inline uint32_t blocklist_granule_key(unsigned granule, uint64_t number)
{
	return hash_finish(hash_mix((uint64_t)granule << 62, number));
}

/* Marks the keys that pass the filter. The first loop waits for memory, the second is vectors. */
static inline void blocklist_suspect(const struct blocklist_table *table, const uint32_t *keys,
				     size_t count, uint8_t *restrict are_suspect)
{
	const uint32_t *filter = table->filter;
	unsigned shift = table->filter_shift;
	uint32_t words[RANGE_SET_MOST];

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		words[i] = load_whole(&filter[keys[i] >> shift]);
	for (size_t i = 0; i < count; i++)
		are_suspect[i] |= words[i] >> blocklist_bit(keys[i], 0) &
				  words[i] >> blocklist_bit(keys[i], 1) &
				  words[i] >> blocklist_bit(keys[i], 2) & 1;
}

/*
 * Both take up to RANGE_SET_MOST addresses, write the positions of the listed ones in order, and
 * return how many. `hits` needs room for `count`.
 */
static inline size_t blocklist_match4(const struct blocklist *list, const uint32_t *addresses,
				      size_t count, uint16_t *hits)
{
	const struct blocklist_table *table = &observe(&list->tables)->of[IP_V4];
	uint8_t are_suspect[RANGE_SET_MOST + 8];

	memset(are_suspect, false, count + 8);
	blocklist_suspect(table, addresses, count, are_suspect);
	return blocklist_confirm(table, addresses, are_suspect, count, hits);
}

static inline size_t blocklist_match6(const struct blocklist *list, const struct ip6_key *addresses,
				      size_t count, uint16_t *hits)
{
	const struct blocklist_table *table = &observe(&list->tables)->of[IP_V6];
	uint8_t are_suspect[RANGE_SET_MOST + 8];
	uint32_t keys[RANGE_SET_MOST];

	memset(are_suspect, false, count + 8);
	for (unsigned left = table->granules; left; left &= left - 1) {
		unsigned granule = __builtin_ctz(left);
		for (size_t i = 0; i < count; i++) {
			uint64_t first_half = ip_bits_from_bytes(addresses[i].bytes) >> 64;
			keys[i] = blocklist_granule_key(granule, first_half >> 16 * granule);
		}
		blocklist_suspect(table, keys, count, are_suspect);
	}
	return blocklist_confirm(table, addresses, are_suspect, count, hits);
}

/* `thread` is a worker's index, or the number of workers for the control thread. */
static inline void blocklist_count(const struct blocklist *list, unsigned thread,
				   unsigned by_source, unsigned by_destination)
{
	struct blocklist_counters *counters = &list->counters[thread];

	store_whole(&counters->by_source, counters->by_source + by_source);
	store_whole(&counters->by_destination, counters->by_destination + by_destination);
}
