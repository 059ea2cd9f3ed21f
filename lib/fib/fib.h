/*
 * The forwarding tables: address of either family, or label, to next-hop number.
 *
 * The writer reports each changed route, then flushes. If it works through its changes in address
 * order and flushes only what lies behind it, an address that has a route before and after goes
 * straight from the one to the other. Lookups may run on any RCU reader at any time.
 */
#pragma once

#include "base/error.h"
#include "fib/dxr.h"
#include "fib/fib_kind.h"
#include "fib/label_table.h"
#include "fib/lpm.h"
#include "fib/trie6.h"

struct fib {
	const uint8_t *dxr_table; /* NULL with rte_lpm */
	const struct rte_lpm *lpm_table;
	const uint8_t *trie6_table;
	const hop_id *label_hops; /* NULL but in the main VRF's */
	/*
	 * Kept apart: rte_lpm refuses /0, and the others would be rebuilt whole for it. The low
	 * bits are its hop, and the others count its changes.
	 */
	uint64_t default_routes[IP_FAMILIES];

	_Alignas(RTE_CACHE_LINE_SIZE) enum fib_kind kind; /* for IPv4 */
	hop_id next_defaults[IP_FAMILIES];		  /* as last reported */
	struct dxr *dxr;
	struct lpm lpm;
	struct trie6 *trie6;
	struct label_table labels;
};

/* Addresses of both families, and labels. */
struct fib_span {
	struct fib_range of[ROUTE_FAMILIES];
};

#define FIB_SPAN_OF(first, last)                                                                   \
	((struct fib_span){                                                                        \
		{[IP_V4] = {first, last}, [IP_V6] = {first, last}, [IP_LABEL] = {first, last}}})
#define FIB_EVERYTHING FIB_SPAN_OF(0, ~(ip_bits)0)
#define FIB_NOTHING FIB_SPAN_OF(~(ip_bits)0, 0)

/* Counts routes by what the tables limit. */
struct fib_census {
	size_t n_routes[ROUTE_FAMILIES];
	size_t n_long; /* IPv4 ones longer than /24 */
};

/* See arena_init for `may_stay_small`. */
bool fib_init(struct fib *fib, enum fib_kind kind, struct rcu *rcu, struct fib_source source,
	      bool may_stay_small, struct error *error);
/* Lets it hold label routes too. */
bool fib_add_labels(struct fib *fib, struct error *error);
/* What it has retired must have been released. */
void fib_destroy(struct fib *fib);

/* What the back end takes from DPDK's heap. */
size_t fib_heap_needed(enum fib_kind kind);

/* Refuses more routes if they cannot be held beside the present ones. */
bool fib_check_room(const struct fib *fib, const struct fib_census *present,
		    const struct fib_census *more, struct error *error);

/* The source now has a route for this prefix, or with HOP_NONE no longer has one. */
void fib_update(struct fib *fib, enum ip_family family, ip_bits bits, unsigned len, hop_id hop);

/* Makes the updates within `span` visible. False if it has to be called again. */
bool fib_flush(struct fib *fib, struct fib_span span, struct slice *slice);

/* Widens a span so that, when flushed, it makes an update of `prefix` visible. */
void fib_span_add(struct fib_span *span, const struct ip_prefix *prefix);

/* The part of a span that comes before an address, in the order of the families. */
struct fib_span fib_span_before(struct fib_span span, const struct ip_addr *address);

/* Whether an update that touches `span` may still be invisible. */
bool fib_is_dirty(const struct fib *fib, struct fib_span span);

struct fib_memory fib_memory(const struct fib *fib, enum ip_family family);

static inline void fib_census_add(struct fib_census *census, enum ip_family family, unsigned len,
				  int change)
{
	census->n_routes[family] += change;
	census->n_long += family == IP_V4 && len > 24 ? change : 0;
}

/* Even without `takes_default`, an update that replaces the default may show it for a moment. */
static __rte_always_inline void fib_lookup_burst(const struct fib *fib, enum ip_family family,
						 const void *addresses, hop_id *hops, size_t count,
						 bool takes_default)
{
	uint64_t default_route;

	/* A miss must get the default of its own moment, so a change meanwhile repeats all. */
	do {
		default_route = observe(&fib->default_routes[family]);
		if (family == IP_V6)
			trie6_lookup_burst(fib->trie6_table, addresses, hops, count);
		else if (fib->dxr_table)
			dxr_lookup_burst(fib->dxr_table, addresses, hops, count);
		else
			lpm_lookup_burst(fib->lpm_table, addresses, hops, count);
	} while (__builtin_expect(observe(&fib->default_routes[family]) != default_route, 0));

	hop_id fallback = default_route % HOP_IDS;
	if (takes_default && fallback != HOP_NONE)
		for (size_t i = 0; i < count; i++)
			hops[i] = hops[i] == HOP_NONE ? fallback : hops[i];
}

/* These two look up at most FIB_MAX_BURST addresses. */
static inline void fib_lookup4_burst(const struct fib *fib, const uint32_t *addresses, hop_id *hops,
				     size_t count)
{
	fib_lookup_burst(fib, IP_V4, addresses, hops, count, true);
}

static inline void fib_lookup6_burst(const struct fib *fib, const struct ip6_key *addresses,
				     hop_id *hops, size_t count)
{
	fib_lookup_burst(fib, IP_V6, addresses, hops, count, true);
}

hop_id fib_lookup_one(const struct fib *fib, const struct ip_addr *address, bool takes_default);

/* In the main VRF's FIB. */
static inline hop_id fib_lookup_label(const struct fib *fib, uint32_t label)
{
	return label_table_lookup(fib->label_hops, label);
}

static inline hop_id fib_lookup(const struct fib *fib, const struct ip_addr *address)
{
	return fib_lookup_one(fib, address, true);
}
