#include "fib/blocklist.h"

#include "base/huge.h"

enum {
	ADDRESSES_PER_WORD = 8, /* at most; then about 3% of other addresses pass */
	WIDE = 16,		/* a range of more addresses fills its words */
	FEWEST_WORDS = 1 << 10,
	/* Small lists are mostly of wide ranges, so they get more words while those stay cached. */
	WORDS_PER_RANGE = 32,
	CACHED_WORDS = 1 << 15,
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

void blocklist_filter_add(const struct blocklist_table *table, struct fib_range range)
{
	uint64_t first = range.first >> 96, last = range.last >> 96, *filter = table->filter;
	unsigned shift = table->filter_shift;

	if (last - first >= WIDE)
		for (uint64_t word = first >> shift; word <= last >> shift; word++)
			store_whole(&filter[word], UINT64_MAX);
	else
		for (uint64_t address = first; address <= last; address++)
			store_whole(&filter[address >> shift],
				    filter[address >> shift] | blocklist_filter_bits(address));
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
			 uint16_t *positions, size_t count)
{
	bool is_listed[FIB_MAX_BURST] = {0};
	size_t n_listed = 0;

	range_set_mark(&table->base, addresses, positions, count, is_listed, true);
	range_set_mark(&table->lifted, addresses, positions, count, is_listed, false);
	range_set_mark(&table->added, addresses, positions, count, is_listed, true);
	for (size_t i = 0; i < count; i++)
		if (is_listed[i])
			positions[n_listed++] = positions[i];
	return n_listed;
}
