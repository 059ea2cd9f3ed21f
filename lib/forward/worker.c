#include "forward/worker.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

enum { IDLE_ROUNDS_BEFORE_NAP = 4096, NAP_MICROSECONDS = 500 };

static pipeline_fn *const pipelines[SIMD_KINDS] = {
	[SIMD_BASELINE] = pipeline_baseline,
#ifdef __x86_64__
	[SIMD_AVX2] = pipeline_avx2,
	[SIMD_AVX512] = pipeline_avx512,
#endif
};

static const struct worker_plan empty_plan = {.may_nap = true};

enum simd worker_choose_simd(enum simd simd)
{
	if (simd == SIMD_AUTO)
		for (simd = SIMD_KINDS - 1; !simd_is_supported(simd);)
			simd--;
	return simd;
}

struct worker *worker_create(unsigned index, int node, struct plane *plane, enum simd simd)
{
	struct worker *worker = rte_zmalloc_socket("worker", sizeof(*worker), 0, node);
	char name[RTE_RING_NAMESIZE];

	if (!worker && !(worker = rte_zmalloc("worker", sizeof(*worker), 0)))
		return NULL;
	snprintf(name, sizeof(name), "worker_%" PRIxPTR, (uintptr_t)worker);
	worker->exceptions = rte_ring_create(name, POLICER_LARGEST_BACKLOG, SOCKET_ID_ANY,
					     RING_F_SP_ENQ | RING_F_SC_DEQ);
	worker->neighbor_used = calloc(WORKER_NEIGHBORS, sizeof(bool));
	worker->plan = &empty_plan;
	worker->index = index;
	worker->plane = plane;
	worker->pipeline = pipelines[worker_choose_simd(simd)];
	policer_init(&worker->policer, rte_get_tsc_hz());
	if (worker->exceptions && worker->neighbor_used)
		return worker;
	worker_destroy(worker);
	return NULL;
}

void worker_destroy(struct worker *worker)
{
	void *packet;

	while (worker->exceptions && rte_ring_dequeue(worker->exceptions, &packet) == 0)
		rte_pktmbuf_free(packet);
	rte_ring_free(worker->exceptions);
	free(worker->neighbor_used);
	rte_free(worker);
}

int worker_run(void *argument)
{
	struct worker *worker = argument;
	struct rcu *rcu = &worker->plane->rcu;
	unsigned idle_rounds = 0;

	rcu_reader_online(rcu, worker->index);
	while (!load_whole(&worker->stop)) {
		const struct worker_plan *plan = observe(&worker->plan);
		if (worker->pipeline(worker, plan) > 0 || !plan->may_nap) {
			idle_rounds = 0;
		} else if (idle_rounds < IDLE_ROUNDS_BEFORE_NAP) {
			idle_rounds++;
		} else {
			rcu_reader_offline(rcu, worker->index);
			usleep(NAP_MICROSECONDS);
			rcu_reader_online(rcu, worker->index);
		}
		rcu_reader_quiescent(rcu, worker->index);
	}
	rcu_reader_offline(rcu, worker->index);
	return 0;
}
