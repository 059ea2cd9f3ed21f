#include "forward/filter/direct4.h"

#include "forward/filter/memory.h"

enum { FEWEST_PREFIXES = 16, TOP_SLOTS = 1 << 16, NODE_SLOTS = 1 << 8 };

_Static_assert(3 * FILTER_MAX_PREFIXES + 2 <= UINT16_MAX, "a class and two nodes for each prefix");

/* Prefixes that need the same node follow each other. */
static unsigned count_nodes(const struct ip_prefix *prefixes, size_t count, unsigned depth)
{
	const struct ip_prefix *last = NULL;
	unsigned n_nodes = 0;

	for (const struct ip_prefix *prefix = prefixes; prefix < prefixes + count; prefix++)
		if (prefix->len > depth * 8) {
			n_nodes +=
				!last || memcmp(last->addr.bytes, prefix->addr.bytes, depth) != 0;
			last = prefix;
		}
	return n_nodes;
}

static void fill(uint16_t *slots, size_t count, uint16_t value)
{
	for (size_t i = 0; i < count; i++)
		slots[i] = value;
}

/* It comes before those within it, so it covers no node yet. */
static void add(struct direct4 *direct, const struct ip_prefix *prefix, unsigned class,
		unsigned *n_used)
{
	const uint8_t *bytes = prefix->addr.bytes;
	uint16_t *slot = &direct->top[bytes[0] << 8 | bytes[1]];
	unsigned reach = 16;

	for (; prefix->len > reach; reach += 8) {
		if (*slot >= direct->n_nodes) {
			fill(&direct->nodes[(size_t)*n_used * NODE_SLOTS], NODE_SLOTS, *slot);
			*slot = (*n_used)++;
		}
		slot = &direct->nodes[*slot * NODE_SLOTS + bytes[reach / 8]];
	}
	fill(slot, (size_t)1 << (reach - prefix->len), direct->n_nodes + class);
}

bool direct4_build(struct direct4 *direct, const struct prefix_table *table)
{
	const struct ip_prefix *prefixes = table->prefixes.items;
	size_t count = prefix_table_within(table, &prefixes[0]).last + 1;
	unsigned n_used = 0;

	if (count < FEWEST_PREFIXES)
		return true;
	direct->n_nodes = count_nodes(prefixes, count, 2) + count_nodes(prefixes, count, 3);
	size_t n_slots = TOP_SLOTS + (direct->n_nodes + 1) * NODE_SLOTS + TOP_SLOTS / 16;
	if (!(direct->top = filter_allocate(n_slots * sizeof(uint16_t))))
		return false;
	direct->nodes = direct->top + TOP_SLOTS;
	for (size_t i = 0; i < count; i++)
		add(direct, &prefixes[i], rte_be_to_cpu_16(table->entries[i].class), &n_used);
	direct->named = (uint32_t *)(direct->nodes + (direct->n_nodes + 1) * NODE_SLOTS);
	direct->unnamed_class = table->entries[0].class;
	for (uint32_t slot = 0; slot < TOP_SLOTS; slot++)
		if (direct->top[slot] != direct->n_nodes + rte_be_to_cpu_16(direct->unnamed_class))
			direct->named[slot / 32] |= 1u << slot % 32;
	return true;
}
