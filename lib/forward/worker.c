#include "forward/worker.h"

#include <stdlib.h>
#include <sys/mman.h>

#include <rte_cycles.h>
#include <rte_malloc.h>

#include "forward/bridge/sightings.h"
#include "forward/idle.h"

static pipeline_fn *const pipelines[SIMD_KINDS] = {
	[SIMD_BASELINE] = pipeline_baseline,
#ifdef __x86_64__
	[SIMD_AVX2] = pipeline_avx2,
	[SIMD_AVX512] = pipeline_avx512,
#endif
};

static const struct worker_plan empty_plan = {.nap_nanoseconds = MILLISECOND};

enum simd worker_choose_simd(enum simd simd)
{
	if (simd == SIMD_AUTO)
		for (simd = SIMD_KINDS - 1; !simd_is_supported(simd);)
			simd--;
	return simd;
}

#define TALLIES_SIZE (sizeof(struct tally) * TALLIES * TALLY_KINDS)

/* Only the pages that come into use take memory, on the worker's own node. */
static bool make_tallies(struct worker *worker)
{
	struct tally *tallies = mmap(NULL, TALLIES_SIZE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (tallies == MAP_FAILED)
		return false;
	for (size_t kind = 0; kind < TALLY_KINDS; kind++)
		worker->tallies[kind] = tallies + kind * TALLIES;
	return true;
}

static bool make_queues(struct worker *worker)
{
	for (int i = EXCEPTION_NONE + 1; i < EXCEPTIONS; i++) {
		char name[RTE_RING_NAMESIZE];
		snprintf(name, sizeof(name), "%" PRIxPTR "_%d", (uintptr_t)worker, i);
		worker->exceptions[i] =
			rte_ring_create(name, policer_queue_size(i), SOCKET_ID_ANY,
					RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ);
		if (!worker->exceptions[i])
			return false;
	}
	return true;
}

struct worker *worker_create(unsigned index, int node, struct plane *plane, enum simd simd)
{
	struct worker *worker = rte_zmalloc_socket("worker", sizeof(*worker), 0, node);

	if (!worker && !(worker = rte_zmalloc("worker", sizeof(*worker), 0)))
		return NULL;
	worker->neighbor_used = calloc(WORKER_NEIGHBORS, sizeof(bool));
	worker->sightings = sightings_create();
	worker->plan = &empty_plan;
	worker->index = index;
	worker->plane = plane;
	worker->pipeline = pipelines[worker_choose_simd(simd)];
	policer_init(&worker->policer, rte_get_tsc_hz());
	if (idle_init(&worker->idle) && make_queues(worker) && worker->neighbor_used &&
	    worker->sightings && make_tallies(worker))
		return worker;
	worker_destroy(worker);
	return NULL;
}

void worker_destroy(struct worker *worker)
{
	void *packet;

	for (struct rte_ring **queue = worker->exceptions; queue < worker->exceptions + EXCEPTIONS;
	     queue++) {
		while (*queue && rte_ring_dequeue(*queue, &packet) == 0)
			rte_pktmbuf_free(packet);
		rte_ring_free(*queue);
	}
	idle_destroy(&worker->idle);
	free(worker->neighbor_used);
	sightings_destroy(worker->sightings);
	if (worker->tallies[0])
		munmap(worker->tallies[0], TALLIES_SIZE);
	rte_free(worker);
}

int worker_run(void *argument)
{
	struct worker *worker = argument;
	struct rcu *rcu = &worker->plane->rcu;
	uint64_t then = rte_rdtsc();

	rcu_reader_online(rcu, worker->index);
	while (!load_whole(&worker->stop)) {
		const struct worker_plan *plan = observe(&worker->plan);
		bool is_busy = worker->pipeline(worker, plan) > 0;
		if (!is_busy)
			idle_rest(&worker->idle, plan);
		else if (unlikely(worker->idle.since))
			idle_end(&worker->idle, plan);
		rcu_reader_quiescent(rcu, worker->index);
		counter_add(&worker->rounds, 1);
		uint64_t now = rte_rdtsc();
		counter_add(is_busy ? &worker->load.busy : &worker->load.idle, now - then);
		then = now;
	}
	rcu_reader_offline(rcu, worker->index);
	return 0;
}
