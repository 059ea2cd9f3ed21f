/* Lists of IPv4 routes whose next hops are known by number, for tests and benchmarks. */
#pragma once

#include "ctrl/route_batch.h"

enum { NO_LABEL, MOST_LABELS = 4096 };

struct entry {
	uint32_t address;
	uint8_t len;
	uint16_t label; /* NO_LABEL withdraws the route */
	uint32_t metric;
};

struct table {
	struct entry *items;
	size_t count, capacity;
};

/* Aborts if memory has run out, as do the others here. */
void table_add(struct table *table, struct entry entry);

/*
 * Reads lines of "PREFIX LABEL", or updates as "A PREFIX" and "W PREFIX", compressed or not.
 * Labels are folded onto 1 to `n_labels`, and each announcement gets one at random.
 */
bool table_read(struct table *table, const char *path, unsigned n_labels, struct error *error);

void table_shuffle(struct table *table, uint64_t seed);

/* A prefix of any length near one of a few places, the ends of the address space among them. */
struct entry entry_clustered(uint64_t *random);

/* A sealed batch, in which the last entry for a prefix and metric wins. */
struct route_batch *batch_of(const struct entry *entries, size_t count);

/* A label's next hop is this gateway, on the link of interface "eth<label_link>". */
static inline uint32_t label_gateway(unsigned label)
{
	return 0x0a640000 + label;
}

static inline unsigned label_link(unsigned label)
{
	return 1 + label % 2;
}

static inline uint32_t mask_of(unsigned len)
{
	return len ? UINT32_MAX << (32 - len) : 0;
}

static inline uint32_t entry_last(struct entry entry)
{
	return entry.address | ~mask_of(entry.len);
}

static inline struct ip_prefix entry_prefix(struct entry entry)
{
	return (struct ip_prefix){ip_addr_from_v4(entry.address), entry.len};
}
