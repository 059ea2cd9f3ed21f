#include "ctrl/crew.h"

#include <stdlib.h>

#include <rte_launch.h>

_Static_assert((int)NEIGHBOR_LIMIT <= (int)WORKER_NEIGHBORS, "a flag for each neighbor");

bool crew_init(struct crew *crew, const struct layout *layout, struct plane *plane, enum simd simd)
{
	*crew = (struct crew){.simd = worker_choose_simd(simd),
			      .plans = calloc(layout->n_workers, sizeof(*crew->plans))};
	if (!crew->plans)
		return false;
	for (unsigned i = 0; i < layout->n_workers; i++) {
		crew->workers[i] = worker_create(i, rte_lcore_to_socket_id(i + 1), plane, simd);
		if (!crew->workers[i])
			return false;
		crew->count++;
	}
	return true;
}

void crew_destroy(struct crew *crew)
{
	while (crew->count)
		worker_destroy(crew->workers[--crew->count]);
	free(crew->plans);
}

void crew_start(struct crew *crew)
{
	for (unsigned i = 0; i < crew->count; i++)
		rte_eal_remote_launch(worker_run, crew->workers[i], i + 1);
	crew->is_running = true;
}

void crew_stop(struct crew *crew)
{
	for (unsigned i = 0; i < crew->count; i++)
		store_whole(&crew->workers[i]->stop, true);
	if (crew->is_running)
		rte_eal_mp_wait_lcore();
	crew->is_running = false;
}

/* `rank` counts from the worker that has the port's queue 0. */
static void add_port(struct worker_plan *plan, const struct interface *interface, unsigned lcore,
		     unsigned rank)
{
	const struct port *port = interface->port;
	uint16_t tx_queue = rank % port->n_tx_queues;

	if (rank < port->n_rx_queues)
		plan->rx[plan->n_rx++] = (struct rx_queue){
			port->id, rank, port->mac, rte_mempool_default_cache(port->pool, lcore),
			.discard = !interface->enabled};
	plan->tx[plan->n_tx++] = (struct tx_queue){port->id, tx_queue, .owned = rank == tx_queue,
						   .inbox = port->inboxes[tx_queue]};
	if (!port->kernel_backed && (rank < port->n_rx_queues || rank == tx_queue))
		plan->may_nap = false;
}

void crew_deal(struct crew *crew, const struct interfaces *interfaces, struct rcu *rcu)
{
	for (unsigned i = 0; i < crew->count; i++) {
		struct worker *worker = crew->workers[i];
		struct worker_plan *plan = &crew->plans[i][worker->plan == &crew->plans[i][0]];
		*plan = (struct worker_plan){.may_nap = true};
		for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++) {
			const struct interface *interface = interfaces->by_port[id];
			if (interface)
				add_port(plan, interface, i + 1,
					 (i + crew->count - interface->port->first_worker) %
						 crew->count);
		}
		publish(&worker->plan, plan);
	}
	rcu_synchronize(rcu);
}

bool crew_take_neighbor_use(struct crew *crew, uint32_t neighbor)
{
	bool used = false;

	for (unsigned i = 0; i < crew->count; i++)
		if (load_whole(&crew->workers[i]->neighbor_used[neighbor])) {
			store_whole(&crew->workers[i]->neighbor_used[neighbor], false);
			used = true;
		}
	return used;
}
