/*
 * One token bucket for all threads, though none writes what another does. Each keeps a copy of the
 * bucket, and says how much it has let pass. Every millisecond it refills its copy and takes out
 * what the others have let pass meanwhile. What several have spent twice becomes a debt in every
 * copy, so the rate is right however the traffic is spread.
 */
#pragma once

#include <rte_common.h>

#include "base/publish.h"
#include "forward/filter/rule.h"

/* One thread's part. */
struct meter_share {
	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t passed; /* others read these two */
	uint64_t n_refused;
	uint64_t passed_elsewhere, refilled; /* as of the last refill, and its time */
	double tokens;
};

/* Time is counted in ticks, `hertz` to a second. */
struct meter {
	struct filter_rate rate;
	uint64_t hertz, interval;
	unsigned n_threads;
	struct meter_share shares[];
};

/* It is full at first. free() releases it. */
struct meter *meter_create(const struct filter_rate *rate, unsigned n_threads, uint64_t hertz,
			   uint64_t now);

void meter_refill(struct meter *meter, unsigned thread, uint64_t now);

static inline bool meter_admit(struct meter *meter, unsigned thread, unsigned size, uint64_t now)
{
	struct meter_share *own = &meter->shares[thread];
	unsigned cost = meter->rate.counts_bytes ? size : 1;

	if (now >= own->refilled + meter->interval)
		meter_refill(meter, thread, now);
	/* A large packet may overdraw the bucket, or small ones would starve it. */
	if (own->tokens < 1) {
		store_whole(&own->n_refused, own->n_refused + 1);
		return false;
	}
	own->tokens -= cost;
	store_whole(&own->passed, own->passed + cost);
	return true;
}
