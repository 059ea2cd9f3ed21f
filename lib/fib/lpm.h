/* DPDK's rte_lpm as a back end, for prefixes of length 1 to 32. It cannot grow. */
#pragma once

#include <rte_lpm.h>

#include "base/clock.h"
#include "base/rcu.h"
#include "fib/fib_types.h"

enum {
	LPM_MAX_ROUTES = 4000000,
	LPM_MAX_LONG_ROUTES = 65536, /* longer than /24: each may need a second-level group */
};

#define LPM_MEMORY ((size_t)(64 + 64 + 32) << 20)

struct lpm {
	struct rte_lpm *table;
	struct rcu *rcu;
	ARRAY(struct lpm_change) pending;
	uint32_t n_reported;
	bool is_ordered; /* for applying, from the last to the first */
	uint64_t reach;	 /* no pending change touches this address or a higher one */
};

bool lpm_init(struct lpm *lpm, struct rcu *rcu);
void lpm_destroy(struct lpm *lpm);

/*
 * Changes wait for a flush, which adds the longest prefixes first and then withdraws the shortest
 * first. In that order no address passes through a route that is neither its old nor its new one.
 */
void lpm_update(struct lpm *lpm, struct fib_route route);

/* Both are false if time ran out first. */
bool lpm_flush_additions(struct lpm *lpm, struct slice *slice);
bool lpm_flush(struct lpm *lpm, struct slice *slice);
