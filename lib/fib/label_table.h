/* Incoming label to next-hop number: one array, of which only what is written takes memory. */
#pragma once

#include "base/label.h"
#include "base/publish.h"
#include "fib/fib_types.h"

enum { LABEL_TABLE_PAGE = 4096, LABEL_TABLE_SIZE = LABEL_COUNT * sizeof(hop_id) };

/*
 * Changes come in the order of their labels. The latest waits for a flush or for another label's,
 * so that one with several changes goes straight from its old route to its new one.
 */
struct label_table {
	hop_id *hops;
	uint32_t waiting_label; /* 0, which has no route, if none waits */
	hop_id waiting_hop;
	uint64_t pages_written[LABEL_TABLE_SIZE / LABEL_TABLE_PAGE / 64];
};

bool label_table_init(struct label_table *table);
void label_table_destroy(struct label_table *table);

void label_table_update(struct label_table *table, uint32_t label, hop_id hop);
void label_table_flush(struct label_table *table, struct fib_range range);

struct fib_memory label_table_memory(const struct label_table *table);

/* For any RCU reader. The label is below LABEL_COUNT; reserved ones give HOP_NONE. */
static inline hop_id label_table_lookup(const hop_id *hops, uint32_t label)
{
	return observe(&hops[label]);
}
