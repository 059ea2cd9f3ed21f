/*
 * The IPv4 forwarding table: address to next-hop number, on either back end.
 *
 * The writer reports each changed route, then flushes. If it works through its changes in address
 * order and flushes only what lies behind it, an address that has a route before and after goes
 * straight from the one to the other. Lookups may run on any RCU reader at any time.
 */
#pragma once

#include "base/error.h"
#include "fib/dxr.h"
#include "fib/fib_kind.h"
#include "fib/lpm.h"

enum { FIB_MAX_BURST = 256 };

struct fib {
	const uint8_t *dxr_table; /* NULL with rte_lpm */
	const struct rte_lpm *lpm_table;
	/*
	 * Kept apart: rte_lpm refuses /0, and DXR would rebuild every chunk for it. The low bits
	 * are its hop, and the others count its changes.
	 */
	uint64_t default_route;

	_Alignas(RTE_CACHE_LINE_SIZE) enum fib_kind kind;
	hop_id next_default; /* as last reported */
	struct dxr *dxr;
	struct lpm lpm;
};

bool fib_init(struct fib *fib, enum fib_kind kind, struct rcu *rcu, struct fib_source source,
	      struct error *error);
void fib_destroy(struct fib *fib);

/* What the back end takes from DPDK's heap. */
size_t fib_heap_needed(enum fib_kind kind);

/* Refuses a table of this many routes, `n_long` of them longer than /24, if it cannot be held. */
bool fib_check_room(const struct fib *fib, size_t n_routes, size_t n_long, struct error *error);

/* The source now has this route, or with HOP_NONE no longer has it. */
void fib_update(struct fib *fib, struct fib_route route);

/* Makes the updates within `span` visible. False if it has to be called again. */
bool fib_flush(struct fib *fib, struct fib_span span, struct slice *slice);

/* The smallest span that, when flushed, makes an update of `route` visible. */
struct fib_span fib_flush_span(struct fib_route route);

/* Whether an update that touches `span` may still be invisible. */
bool fib_is_dirty(const struct fib *fib, struct fib_span span);

struct fib_memory fib_memory(const struct fib *fib);

static inline void fib_lookup_dxr(const uint8_t *table, const uint32_t *addresses, hop_id *hops,
				  size_t count)
{
	const struct dxr_leaf *leaves[FIB_MAX_BURST];
	uint16_t split[FIB_MAX_BURST];
	size_t n_split = 0;

	/* Short loops keep many cache misses in flight at once. */
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		leaves[i] = dxr_leaf_of(table, addresses[i]);
		__builtin_prefetch(leaves[i]);
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		hops[i] = dxr_leaf_lookup(leaves[i], addresses[i]);
		if (__builtin_expect(hops[i] == HOP_SPLIT, 0))
			split[n_split++] = i;
	}
	for (const uint16_t *at = split; at < split + n_split; at++)
		hops[*at] = dxr_lookup_split(table, leaves[*at], addresses[*at]);
}

static inline void fib_lookup_lpm(const struct rte_lpm *table, const uint32_t *addresses,
				  hop_id *hops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&table->tbl24[addresses[i] >> 8]);
	for (size_t i = 0; i < count; i++) {
		uint32_t hop;
		hops[i] = rte_lpm_lookup(table, addresses[i], &hop) == 0 ? hop : HOP_NONE;
	}
	__atomic_thread_fence(__ATOMIC_ACQUIRE); /* rte_lpm's own loads are plain */
}

/* Looks up at most FIB_MAX_BURST addresses. */
static inline void fib_lookup_burst(const struct fib *fib, const uint32_t *addresses, hop_id *hops,
				    size_t count)
{
	uint64_t default_route;

	/* A miss must get the default of its own moment, so a change meanwhile repeats the burst.
	 */
	do {
		default_route = observe(&fib->default_route);
		if (fib->dxr_table)
			fib_lookup_dxr(fib->dxr_table, addresses, hops, count);
		else
			fib_lookup_lpm(fib->lpm_table, addresses, hops, count);
	} while (__builtin_expect(observe(&fib->default_route) != default_route, 0));

	hop_id fallback = default_route % HOP_IDS;
	if (fallback != HOP_NONE)
		for (size_t i = 0; i < count; i++)
			hops[i] = hops[i] == HOP_NONE ? fallback : hops[i];
}

static inline hop_id fib_lookup(const struct fib *fib, uint32_t address)
{
	hop_id hop;

	fib_lookup_burst(fib, &address, &hop, 1);
	return hop;
}
