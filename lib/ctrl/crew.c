#include "ctrl/crew.h"

#include <stdlib.h>
#include <unistd.h>

#include <rte_launch.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/inlets.h"
#include "ctrl/snoop/snooping.h"
#include "forward/idle.h"
#include "forward/screen.h"

/* Linux queues a thousand frames for a tap. A NIC's ring fills sooner, should no interrupt come. */
#define KERNEL_NAP (500 * MICROSECOND)
#define DEVICE_NAP (250 * MICROSECOND)
#define LONGEST_FLUSH (100 * MILLISECOND)

_Static_assert((int)NEIGHBOR_LIMIT <= (int)WORKER_NEIGHBORS, "a flag for each neighbor");
_Static_assert((int)RSS_MAX_BUCKETS <= (int)WORKER_BUCKETS, "a counter for each bucket");

bool crew_init(struct crew *crew, const struct layout *layout, struct plane *plane,
	       const struct settings *settings)
{
	*crew = (struct crew){.simd = worker_choose_simd(settings->simd),
			      .may_nap = !settings->always_poll,
			      .plans = calloc(layout->n_workers, sizeof(*crew->plans)),
			      .screen_tables = calloc(2, sizeof(struct screens))};
	if (!crew->plans || !crew->screen_tables)
		return false;
	for (unsigned i = 0; i < layout->n_workers; i++) {
		crew->workers[i] =
			worker_create(i, rte_lcore_to_socket_id(i + 1), plane, crew->simd);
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
	free(crew->screen_tables);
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

static void put_first(struct worker_plan *plan, struct rx_queue queue)
{
	memmove(plan->rx + 1, plan->rx, plan->n_rx++ * sizeof(queue));
	plan->rx[0] = queue;
}

unsigned crew_discard_exceptions(struct crew *crew)
{
	unsigned n_frames = 0;
	void *frame;

	for (unsigned i = 0; i < crew->count; i++)
		for (size_t kind = 0; kind < COUNT_OF(crew->workers[i]->exceptions); kind++) {
			struct rte_ring *ring = crew->workers[i]->exceptions[kind];
			for (; ring && rte_ring_dequeue(ring, &frame) == 0; n_frames++)
				rte_pktmbuf_free(frame);
		}
	return n_frames;
}

static void add_port(const struct crew *crew, unsigned index, struct worker_plan *plan,
		     const struct interface *interface, bool has_mpls)
{
	const struct port *port = interface->port;
	unsigned rank = (index + crew->count - port->first_worker) % crew->count;
	uint16_t tx_queue = rank % port->n_tx_queues;
	bool distributes = interface->tuning.distribute && port->shares[index];
	const struct interface *arrival = interface->member_of ? interface->member_of : interface;
	const struct snoops *snoops = &crew->workers[index]->plane->snoops;
	struct rx_queue queue = {
		.port = port->id, .queue = rank, .mac = port->mac, .inlet = inlets_word(arrival)};

	queue.has_mpls = has_mpls;
	queue.needs_intake = queue.is_snooped = snoops_watch(snoops, port->id, false);
	queue.is_bridged = interface_is_bridge_port(interface);
	/* Also once distribution is turned off, for the frames that are still in it. */
	if (distributes || (port->shares[index] && port->has_distributed)) {
		plan->rx[plan->n_rx] = queue;
		plan->rx[plan->n_rx++].ring = port->shares[index];
	}
	if (rank < port->n_rx_queues) {
		queue.has_interrupt = port->has_interrupts;
		queue.cache = rte_mempool_default_cache(port->pool, index + 1);
		queue.discard = !interface_is_switched_on(interface);
		queue.is_standing_by =
			interface->member_of && !interface->is_collecting && !queue.discard;
		queue.is_bridged &= !queue.is_standing_by;
		queue.has_virtual_macs = port->extra_macs.count > 0;
		queue.needs_intake |=
			queue.discard || queue.is_standing_by || queue.has_virtual_macs;
		if (rank == 0 && port->uses_control_queue) {
			put_first(plan, queue);
			plan->rx[0].queue = port->n_rx_queues;
		}
		queue.shares = distributes ? port->shares : NULL;
		queue.n_measured_buckets = interface->is_measured ? port->n_buckets : 0;
		queue.needs_intake |= queue.shares || queue.n_measured_buckets;
		plan->rx[plan->n_rx++] = queue;
		plan->has_interrupts |= queue.has_interrupt;
		if (!port->kernel_backed && crew->may_nap)
			plan->nap_nanoseconds = DEVICE_NAP;
	}
	plan->tx[plan->n_tx++] =
		(struct tx_queue){port->id,
				  tx_queue,
				  snoops_watch(snoops, port->id, true),
				  crew->workers[crew_worker_of(crew, port, tx_queue)],
				  port->inboxes[tx_queue],
				  rank == 0 ? port->urgent : NULL};
}

static void watch_interrupts(const struct worker *worker, bool watch)
{
	for (unsigned i = 0; i < worker->plan->n_rx; i++)
		idle_watch(&worker->idle, &worker->plan->rx[i], watch);
}

static void find_mpls_ports(const struct interfaces *interfaces, bool have_mpls[RTE_MAX_ETHPORTS])
{
	keyset_foreach(index, &interfaces->by_name) {
		const struct interface *interface = interfaces_at(interfaces, index);
		for (unsigned id = 0; interface->has_mpls && id < RTE_MAX_ETHPORTS; id++)
			have_mpls[id] |= interfaces->by_port[id] &&
					 interface_passes_through(interfaces, interface,
								  interfaces->by_port[id]);
	}
}

void crew_deal(struct crew *crew, const struct interfaces *interfaces, struct rcu *rcu)
{
	bool filters_output = crew->screens && crew->screens->has_output;
	bool have_mpls[RTE_MAX_ETHPORTS] = {0};

	find_mpls_ports(interfaces, have_mpls);
	snooping_aim(&crew->workers[0]->plane->snoops, interfaces);
	for (unsigned i = 0; i < crew->count; i++) {
		struct worker *worker = crew->workers[i];
		struct worker_plan *plan = &crew->plans[i][worker->plan == &crew->plans[i][0]];
		*plan = (struct worker_plan){.n_workers = crew->count,
					     .workers = crew->workers,
					     .is_layered = interfaces->n_vlans ||
							   interfaces->n_aggregates ||
							   interfaces->n_bridges || filters_output,
					     .screens = crew->screens,
					     .has_aggregates = interfaces->n_aggregates,
					     .has_bridges = interfaces->n_bridges,
					     .nap_nanoseconds = crew->may_nap ? KERNEL_NAP : 0};
		for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++) {
			const struct interface *interface = interfaces->by_port[id];
			if (!interface)
				continue;
			interface->port->has_distributed |= interface->tuning.distribute;
			add_port(crew, i, plan, interface, have_mpls[id]);
		}
		watch_interrupts(worker, false);
		publish(&worker->plan, plan);
		watch_interrupts(worker, true);
	}
	crew->is_stale = false;
	rcu_synchronize(rcu);
}

static unsigned count_waiting(const struct interface *interface)
{
	if (!interface)
		return 0;
	return rte_ring_count(interface->port->inboxes[0]) +
	       (interface->port->is_shut_down ? 0 : rte_ring_count(interface->port->urgent));
}

bool crew_has_room(const struct interfaces *interfaces)
{
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (interfaces->by_port[id] &&
		    rte_ring_count(interfaces->by_port[id]->port->inboxes[0]) > PORT_INBOX_SIZE / 4)
			return false;
	return true;
}

void crew_flush(const struct crew *crew, const struct interfaces *interfaces)
{
	uint64_t deadline = clock_now() + LONGEST_FLUSH;

	for (bool is_waiting = crew->is_running; is_waiting && clock_now() < deadline;) {
		is_waiting = false;
		for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
			is_waiting |= count_waiting(interfaces->by_port[id]) > 0;
		usleep(MILLISECOND / MICROSECOND); /* the last time, for the devices */
	}
}

void crew_bucket_loads(const struct crew *crew, uint64_t loads[RSS_MAX_BUCKETS])
{
	for (unsigned bucket = 0; bucket < RSS_MAX_BUCKETS; bucket++) {
		loads[bucket] = 0;
		for (unsigned i = 0; i < crew->count; i++)
			loads[bucket] += load_whole(&crew->workers[i]->bucket_loads[bucket]);
	}
}

struct traffic crew_traffic(const struct crew *crew, enum tally_kind kind, uint16_t number)
{
	struct traffic sum = {0};

	for (unsigned i = 0; i < crew->count; i++)
		traffic_add_tally(&sum, &crew->workers[i]->tallies[kind][number]);
	return sum;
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
