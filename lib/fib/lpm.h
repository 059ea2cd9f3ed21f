/* DPDK's rte_lpm as a back end, for prefixes of length 1 to 32. It cannot grow. */
#pragma once

#include <rte_lpm.h>

#include "base/clock.h"
#include "base/keyset.h"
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
	struct keyset withdrawn; /* still in the table, until a flush passes over them */
};

bool lpm_init(struct lpm *lpm, struct rcu *rcu);
void lpm_destroy(struct lpm *lpm);

/* A route is used at once; a withdrawal waits for lpm_flush, so that its successors come first. */
void lpm_update(struct lpm *lpm, struct fib_route route);
bool lpm_flush(struct lpm *lpm, struct fib_span span, struct slice *slice);
