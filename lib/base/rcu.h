/*
 * Tells the control thread when no worker can still hold what it has unpublished. Readers are
 * numbered from 0 and report between bursts; all else is for the control thread alone.
 */
#pragma once

#include <rte_rcu_qsbr.h>

#include "base/array.h"

typedef void rcu_release_fn(void *context, uintptr_t item);
typedef ARRAY(struct rcu_retired) rcu_list;

struct rcu {
	struct rte_rcu_qsbr *qsbr;
	rcu_list recent;  /* retired since the present grace period began */
	rcu_list waiting; /* released when it ends */
	uint64_t token;
};

/* Readers start offline. */
bool rcu_init(struct rcu *rcu, unsigned n_readers);
void rcu_destroy(struct rcu *rcu);

/* Calls `release` after a grace period, in the order of these calls. */
void rcu_retire(struct rcu *rcu, rcu_release_fn *release, void *context, uintptr_t item);
void rcu_free(struct rcu *rcu, const void *allocation);

/* Releases what it can without waiting. Call it often. */
void rcu_poll(struct rcu *rcu);

/* Waits for a grace period. */
void rcu_synchronize(struct rcu *rcu);

/* Waits until everything retired has been released. */
void rcu_drain(struct rcu *rcu);

static inline void rcu_reader_online(struct rcu *rcu, unsigned reader)
{
	rte_rcu_qsbr_thread_online(rcu->qsbr, reader);
}

static inline void rcu_reader_offline(struct rcu *rcu, unsigned reader)
{
	rte_rcu_qsbr_thread_offline(rcu->qsbr, reader);
}

static inline void rcu_reader_quiescent(struct rcu *rcu, unsigned reader)
{
	rte_rcu_qsbr_quiescent(rcu->qsbr, reader);
}
