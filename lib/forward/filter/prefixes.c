#include "forward/filter/prefixes.h"

#include <stdlib.h>
#include <sys/param.h>

static int compare_prefixes(const void *first, const void *second)
{
	return ip_prefix_compare(first, second);
}

static void sort_and_thin(prefix_list *prefixes)
{
	struct ip_prefix *last = prefixes->items;

	qsort(prefixes->items, prefixes->count, sizeof(*last), compare_prefixes);
	array_foreach(prefix, prefixes)
		if (ip_prefix_compare(prefix, last) != 0)
			*++last = *prefix;
	prefixes->count = last + 1 - prefixes->items;
}

/* The first number after `index` whose prefix is not within that one's. */
static size_t end_of(const struct prefix_table *table, size_t index)
{
	const struct ip_prefix *prefixes = table->prefixes.items;
	size_t low = index, high = table->prefixes.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(ip_prefix_contains(&prefixes[index], &prefixes[middle].addr) ? &low : &high) =
			middle;
	}
	return high;
}

struct span prefix_table_within(const struct prefix_table *table, const struct ip_prefix *prefix)
{
	const struct ip_prefix *found =
		bsearch(prefix, table->prefixes.items, table->prefixes.count, sizeof(*prefix),
			compare_prefixes);
	size_t index = found - table->prefixes.items;

	return (struct span){index, end_of(table, index) - 1};
}

static void fill_entries(struct prefix_table *table)
{
	const struct ip_prefix *prefixes = table->prefixes.items;

	for (size_t i = 0; i < table->prefixes.count; i++) {
		struct prefix_entry *entry = &table->entries[i];
		struct ip_addr mask = ip_addr_from_bits(IP_V6, ip_bits_mask(prefixes[i].len));
		memcpy(entry->bits, prefixes[i].addr.bytes, sizeof(entry->bits));
		memcpy(entry->mask, mask.bytes, sizeof(entry->mask));
		entry->parent = prefixes[i].len ? i - 1 : i;
		while (!ip_prefix_contains(&prefixes[entry->parent], &prefixes[i].addr))
			entry->parent = table->entries[entry->parent].parent;
	}
}

/* The first byte in which two of them differ, or one of them ends. */
static unsigned telling_byte(const struct ip_prefix *first, const struct ip_prefix *last)
{
	unsigned position = 0, shortest = first->len;

	for (const struct ip_prefix *prefix = first; prefix <= last; prefix++)
		shortest = MIN(shortest, prefix->len);
	while ((position + 1) * 8 < shortest &&
	       first->addr.bytes[position] == last->addr.bytes[position])
		position++;
	return position;
}

/* Makes the slot for the prefixes from `first` up to `end`, which lie directly in `cover`. */
static bool branch(struct prefix_table *table, size_t first, size_t end, size_t cover,
		   prefix_slot *slot)
{
	const struct ip_prefix *prefixes = table->prefixes.items;

	if (end - first <= 1) {
		*slot = (prefix_slot)(first < end ? first : cover) << PREFIX_SLOT_SHIFT;
		return true;
	}
	unsigned position = telling_byte(&prefixes[first], &prefixes[end - 1]);
	unsigned reach = (position + 1) * 8;
	prefix_slot slots[PREFIX_NODE_SLOTS];

	for (unsigned byte = 0; byte < PREFIX_NODE_SLOTS; byte++)
		slots[byte] = (prefix_slot)cover << PREFIX_SLOT_SHIFT;
	/* A prefix comes before those within it, so they overwrite it. */
	for (size_t i = first, next; i < end; i = next) {
		unsigned byte = prefixes[i].addr.bytes[position];
		next = i + 1;
		if (prefixes[i].len <= reach) {
			for (unsigned n = 0; n < 1u << (reach - prefixes[i].len); n++)
				slots[byte + n] = (prefix_slot)i << PREFIX_SLOT_SHIFT;
			continue;
		}
		while (next < end && prefixes[next].addr.bytes[position] == byte)
			next++;
		if (!branch(table, i, next, slots[byte] >> PREFIX_SLOT_SHIFT, &slots[byte]))
			return false;
	}
	*slot = table->positions.count;
	if (!array_push(&table->positions, position) ||
	    !array_reserve(&table->slots, PREFIX_NODE_SLOTS))
		return false;
	memcpy(table->slots.items + table->slots.count, slots, sizeof(slots));
	table->slots.count += PREFIX_NODE_SLOTS;
	return true;
}

static bool build_tries(struct prefix_table *table)
{
	size_t ipv6 = end_of(table, 0);

	if (!array_push(&table->positions, 0) || !array_reserve(&table->slots, PREFIX_NODE_SLOTS))
		return false;
	memset(table->slots.items, 0, PREFIX_NODE_SLOTS * sizeof(prefix_slot));
	table->slots.count = PREFIX_NODE_SLOTS;
	return branch(table, 1, ipv6, 0, &table->roots[IP_V4]) &&
	       branch(table, ipv6 + 1, table->prefixes.count, ipv6, &table->roots[IP_V6]);
}

bool prefix_table_build(struct prefix_table *table, struct error *error)
{
	if (!array_push(&table->prefixes, (struct ip_prefix){.addr.family = IP_V4}) ||
	    !array_push(&table->prefixes, (struct ip_prefix){.addr.family = IP_V6}))
		return error_no_memory(error);
	sort_and_thin(&table->prefixes);
	if (table->prefixes.count - 2 > FILTER_MAX_PREFIXES)
		return error_fail(error, ERROR_LIMIT,
				  "it has more than %d different sources or destinations; put "
				  "them in a blocklist",
				  FILTER_MAX_PREFIXES);
	if (!(table->entries = calloc(table->prefixes.count, sizeof(*table->entries))))
		return error_no_memory(error);
	fill_entries(table);
	return build_tries(table) || error_no_memory(error);
}

void prefix_table_free(struct prefix_table *table)
{
	free(table->prefixes.items);
	free(table->entries);
	free(table->slots.items);
	free(table->positions.items);
}
