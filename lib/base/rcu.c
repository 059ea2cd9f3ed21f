#include "base/rcu.h"

#include <stdlib.h>
#include <unistd.h>

struct rcu_retired {
	rcu_release_fn *release;
	void *context;
	uintptr_t item;
};

bool rcu_init(struct rcu *rcu, unsigned n_readers)
{
	size_t size = RTE_CACHE_LINE_ROUNDUP(rte_rcu_qsbr_get_memsize(n_readers));

	*rcu = (struct rcu){.qsbr = aligned_alloc(RTE_CACHE_LINE_SIZE, size)};
	if (!rcu->qsbr)
		return false;
	rte_rcu_qsbr_init(rcu->qsbr, n_readers);
	for (unsigned reader = 0; reader < n_readers; reader++)
		rte_rcu_qsbr_thread_register(rcu->qsbr, reader);
	return true;
}

void rcu_destroy(struct rcu *rcu)
{
	rcu_drain(rcu);
	free(rcu->recent.items);
	free(rcu->qsbr);
	*rcu = (struct rcu){0};
}

void rcu_retire(struct rcu *rcu, rcu_release_fn *release, void *context, uintptr_t item)
{
	if (array_push(&rcu->recent, (struct rcu_retired){release, context, item}))
		return;
	rcu_drain(rcu);
	rcu_synchronize(rcu);
	release(context, item);
}

static void release_allocation(void *allocation, uintptr_t item __rte_unused)
{
	free(allocation);
}

void rcu_free(struct rcu *rcu, const void *allocation)
{
	if (allocation)
		rcu_retire(rcu, release_allocation, (void *)allocation, 0);
}

void rcu_poll(struct rcu *rcu)
{
	if (rcu->waiting.count && rte_rcu_qsbr_check(rcu->qsbr, rcu->token, false)) {
		rcu_list due = rcu->waiting; /* detached, since a release may retire more */
		rcu->waiting = (rcu_list){0};
		array_foreach(retired, &due)
			retired->release(retired->context, retired->item);
		free(due.items);
	}
	if (!rcu->waiting.count && rcu->recent.count) {
		rcu->waiting = rcu->recent;
		rcu->recent = (rcu_list){0};
		rcu->token = rte_rcu_qsbr_start(rcu->qsbr);
	}
}

void rcu_synchronize(struct rcu *rcu)
{
	uint64_t token = rte_rcu_qsbr_start(rcu->qsbr);

	/* Sleeps rather than spins, as a reader may be waiting for this very core. */
	while (!rte_rcu_qsbr_check(rcu->qsbr, token, false))
		usleep(20);
}

void rcu_drain(struct rcu *rcu)
{
	while (rcu->recent.count || rcu->waiting.count) {
		rcu_synchronize(rcu);
		rcu_poll(rcu);
	}
}
