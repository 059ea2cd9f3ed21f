#include "ctrl/slow/queues.h"

enum { BATCH = BURST, FIRST_CLASS = EXCEPTION_NONE + 1, LAST_HELLO = EXCEPTION_IGP };

static unsigned serve_batch(struct router *router, const struct worker *worker, enum exception kind,
			    unsigned most, queues_serve_fn *serve)
{
	struct rte_mbuf *packets[BATCH];
	unsigned count = rte_ring_sc_dequeue_burst(worker->exceptions[kind], (void **)packets,
						   RTE_MIN(most, (unsigned)BATCH), NULL);

	for (unsigned i = 0; i < count; i++)
		serve(router, packets[i], kind);
	return count;
}

static void serve_hellos(struct router *router, queues_serve_fn *serve)
{
	for (int kind = FIRST_CLASS; kind <= LAST_HELLO; kind++)
		for (unsigned i = 0; i < router->crew.count; i++)
			serve_batch(router, router->crew.workers[i], kind, BATCH, serve);
}

/*
 * The queues are measured from the last to the first, and served from the first to the last. So no
 * packet overtakes an earlier one of a more urgent class, unless that class is a batch behind.
 */
static bool serve_worker(struct router *router, const struct worker *worker, queues_serve_fn *serve)
{
	unsigned lengths[EXCEPTIONS], n_since_hellos = 0;
	bool is_more = false;

	for (int kind = EXCEPTIONS - 1; kind >= FIRST_CLASS; kind--) {
		lengths[kind] = rte_ring_count(worker->exceptions[kind]);
		rte_atomic_thread_fence(__ATOMIC_ACQUIRE);
	}
	for (int kind = FIRST_CLASS; kind < EXCEPTIONS; kind++) {
		if (!lengths[kind])
			continue;
		n_since_hellos += serve_batch(router, worker, kind, lengths[kind], serve);
		is_more |= lengths[kind] > BATCH;
		if (n_since_hellos >= BATCH) {
			serve_hellos(router, serve);
			n_since_hellos = 0;
		}
	}
	return is_more;
}

bool queues_serve(struct router *router, queues_serve_fn *serve)
{
	bool is_more = false;

	for (unsigned i = 0; i < router->crew.count; i++)
		is_more |= serve_worker(router, router->crew.workers[i], serve);
	return is_more;
}
