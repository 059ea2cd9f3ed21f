#include "fib/label_table.h"

#include "base/arena.h"

bool label_table_init(struct label_table *table)
{
	*table = (struct label_table){.hops = sparse_alloc(LABEL_TABLE_SIZE)};
	return table->hops != NULL;
}

void label_table_destroy(struct label_table *table)
{
	if (table->hops)
		sparse_free(table->hops, LABEL_TABLE_SIZE);
}

static void publish_waiting(struct label_table *table)
{
	size_t page = table->waiting_label * sizeof(hop_id) / LABEL_TABLE_PAGE;

	if (!table->waiting_label)
		return;
	publish(&table->hops[table->waiting_label], table->waiting_hop);
	table->pages_written[page / 64] |= UINT64_C(1) << page % 64;
	table->waiting_label = 0;
}

void label_table_update(struct label_table *table, uint32_t label, hop_id hop)
{
	if (label != table->waiting_label)
		publish_waiting(table);
	table->waiting_label = label;
	table->waiting_hop = hop;
}

void label_table_flush(struct label_table *table, struct fib_range range)
{
	struct ip_prefix waiting = label_prefix(table->waiting_label);

	if (fib_range_contains(range, fib_range_of(ip_addr_bits(&waiting.addr), waiting.len)))
		publish_waiting(table);
}

struct fib_memory label_table_memory(const struct label_table *table)
{
	size_t bytes = 0;

	for (size_t i = 0; i < COUNT_OF(table->pages_written); i++)
		bytes += (size_t)__builtin_popcountll(table->pages_written[i]) * LABEL_TABLE_PAGE;
	return (struct fib_memory){bytes, bytes};
}
