#include "fib/blocklist.h"

#include "base/huge.h"

enum {
	ADDRESSES_PER_WORD = 4, /* at most; then about 4% of other addresses pass */
	WIDE = 8,		/* a range of more addresses fills its words */
	WIDE_GRANULES = 4,	/* a range that reaches into more takes coarser ones */
	FEWEST_WORDS = 1 << 11,
	/* Small lists are mostly of wide ranges, so they get more words while those stay cached. */
	WORDS_PER_RANGE = 64,
	CACHED_WORDS = 1 << 16,
};

static size_t filter_size(const struct blocklist_table *table)
{
	return sizeof(*table->filter) << (32 - table->filter_shift);
}

bool blocklist_filter_create(struct blocklist_table *table)
{
	size_t n_ranges = table->base.count;
	size_t n_words = MAX(MIN(FEWEST_WORDS + n_ranges * WORDS_PER_RANGE, CACHED_WORDS),
			     n_ranges / ADDRESSES_PER_WORD);

	table->filter_shift = __builtin_clz(n_words - 1);
	if (!(table->filter = huge_alloc(filter_size(table))))
		return false;
	memset(table->filter, 0, filter_size(table));
	for (size_t i = 0; i < n_ranges; i++)
		blocklist_filter_add(table, range_set_at(&table->base, i));
	return true;
}

static void add_key(const struct blocklist_table *table, uint32_t key)
{
	uint32_t *word = &table->filter[key >> table->filter_shift];

	for (unsigned which = 0; which < 3; which++)
		store_whole(word, *word | 1u << blocklist_bit(key, which));
}

static void add_ipv4(const struct blocklist_table *table, uint64_t first, uint64_t last)
{
	unsigned shift = table->filter_shift;

	if (last - first >= WIDE)
		for (uint64_t word = first >> shift; word <= last >> shift; word++)
			store_whole(&table->filter[word], UINT32_MAX);
	else
		for (uint64_t address = first; address <= last; address++)
			add_key(table, address);
}

static void add_ipv6(struct blocklist_table *table, uint64_t first, uint64_t last)
{
	unsigned granule = 0;

	for (; granule < BLOCKLIST_GRANULES - 1 && last - first >= WIDE_GRANULES; granule++) {
		first >>= 16;
		last >>= 16;
	}
	table->granules |= 1u << granule;
	for (uint64_t step = 0; step <= last - first; step++)
		add_key(table, blocklist_granule_key(granule, first + step));
}

void blocklist_filter_add(struct blocklist_table *table, struct fib_range range)
{
	if (table->base.family == IP_V4)
		add_ipv4(table, range.first >> 96, range.last >> 96);
	else
		add_ipv6(table, range.first >> 64, range.last >> 64);
}

static void free_unshared(struct range_set *set, const struct range_set *kept)
{
	if (set->bounds != kept->bounds)
		range_set_free(set);
}

void blocklist_table_free(struct blocklist_table *table, const struct blocklist_table *kept)
{
	if (table->filter != kept->filter)
		free(table->filter);
	free_unshared(&table->base, &kept->base);
	free_unshared(&table->lifted, &kept->lifted);
	free_unshared(&table->added, &kept->added);
}

size_t blocklist_table_memory(const struct blocklist_table *table)
{
	return (table->filter ? filter_size(table) : 0) + table->base.memory +
	       table->lifted.memory + table->added.memory;
}

size_t blocklist_confirm(const struct blocklist_table *table, const void *addresses,
			 const uint8_t *are_suspect, size_t n_addresses, uint16_t *hits)
{
	bool is_listed[RANGE_SET_MOST];
	size_t count = 0, n_listed = 0;

	for (size_t first = 0; first < n_addresses; first += 64) {
		uint64_t marks = 0, eight;
		for (size_t i = 0; i < 64 && first + i < n_addresses; i += 8) {
			memcpy(&eight, are_suspect + first + i, sizeof(eight));
			marks |=
				eight * UINT64_C(0x0102040810204080) >> 56 << i; /* bytes to bits */
		}
		for (; marks; marks &= marks - 1)
			hits[count++] = first + __builtin_ctzll(marks);
	}
	if (!count)
		return 0;
	memset(is_listed, false, count);
	range_set_mark(&table->base, addresses, hits, count, is_listed, true);
	range_set_mark(&table->lifted, addresses, hits, count, is_listed, false);
	range_set_mark(&table->added, addresses, hits, count, is_listed, true);
	for (size_t i = 0; i < count; i++)
		if (is_listed[i])
			hits[n_listed++] = hits[i];
	return n_listed;
}
