#include "api/metrics/gather.h"

#include <stdlib.h>

#include <rte_cycles.h>

#include "ctrl/bridge/bridges.h"
#include "ctrl/bridge/state.h"
#include "ctrl/stats/nexthop_stats.h"

struct gathering {
	struct snapshot *snapshot;
	const struct writer *writer;
	enum section_id section;
	uint32_t cursor, second_cursor; /* within that */
	uint64_t neighbors[NEIGHBOR_STATES], fib_memory, group_memory;
	bool lacks_memory;
};

/* Goes on from the cursor. False if the slice has ended first. */
typedef bool gatherer(struct gathering *gathering, struct router *router, struct slice *slice);

static bool add_row(struct gathering *gathering, const void *row)
{
	struct rows *rows = &gathering->snapshot->rows[gathering->section];
	size_t size = sections[gathering->section].row_size;

	if (rows->count == rows->capacity &&
	    !array_grow(&rows->items, &rows->capacity, rows->count + 1, size)) {
		gathering->lacks_memory = true;
		return false;
	}
	memcpy(rows->items + rows->count++ * size, row, size);
	return true;
}

static void add_named(struct gathering *gathering, const char *name, uint64_t value)
{
	struct named_row row = {.value = value};

	snprintf(row.name, sizeof(row.name), "%s", name);
	add_row(gathering, &row);
}

/* Sets `id` to the next number in the set, for a walk that may be taken up in a later slice. */
static bool walk(uint32_t *cursor, const struct keyset *set, struct slice *slice, uint32_t *id)
{
	if (!slice_step(slice) || (*id = keyset_next(set, *cursor)) == KEYSET_NONE)
		return false;
	*cursor = *id + 1;
	return true;
}

static void copy_vrf_name(char name[INTERFACE_NAME_SIZE], const struct router *router,
			  uint16_t number)
{
	const struct vrf *vrf = vrf_at(&router->rib, number);

	if (vrf)
		memcpy(name, vrf->name, INTERFACE_NAME_SIZE);
}

/* The drops are read with the totals, so that they add up. */
static bool gather_router(struct gathering *gathering, struct router *router,
			  struct slice *slice __rte_unused)
{
	struct counters counters = router_counters(router);
	struct timespec busy;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &busy);
	gathering->snapshot->router =
		(struct router_row){.uptime = clock_now(),
				    .control_busy = busy.tv_sec * SECOND + busy.tv_nsec,
				    .books = books_of(&counters),
				    .held = router->neighbors.n_held + router->reassembly.count,
				    .route_updates = gathering->writer->n_route_updates,
				    .update_lag = gathering->writer->lag,
				    .nexthops = router->plane.nhops->nexthops.count,
				    .sflow = sflow_totals(router),
				    .nexthop_counting = nexthop_stats_time(router)};
	gathering->section = SECTION_DROPS;
	for (int reason = DROP_NONE + 1; reason < DROP_REASON_COUNT; reason++)
		add_named(gathering, drop_descriptions[reason].name, counters.dropped[reason]);
	return true;
}

static bool is_enabled(const struct interface *interface)
{
	return interface_is_switched_on(interface) &&
	       (!interface->parent || is_enabled(interface->parent));
}

static bool gather_interfaces(struct gathering *gathering, struct router *router,
			      struct slice *slice)
{
	static const char *const kinds[] = {[INTERFACE_PORT] = "port",
					    [INTERFACE_LOOPBACK] = "loopback",
					    [INTERFACE_AGGREGATE] = "aggregate",
					    [INTERFACE_VLAN] = "vlan",
					    [INTERFACE_BRIDGE] = "bridge"};

	for (uint32_t index;
	     walk(&gathering->cursor, &router->interfaces.by_name, slice, &index);) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		if (!interface_exists(interface))
			continue;
		struct interface_row row = {.kind = kinds[interface->kind],
					    .is_enabled = is_enabled(interface),
					    .is_up = interface->is_up,
					    .stats = interface_stats_read(router, interface)};
		memcpy(row.name, interface->name, sizeof(row.name));
		copy_vrf_name(row.vrf, router, interface->vrf);
		if (interface->description && !(row.description = strdup(interface->description)))
			gathering->lacks_memory = true;
		if (!add_row(gathering, &row))
			free(row.description);
	}
	return !slice->over;
}

static bool gather_bridges(struct gathering *gathering, struct router *router, struct slice *slice)
{
	for (uint32_t index;
	     walk(&gathering->cursor, &router->interfaces.by_name, slice, &index);) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		const struct bridge_state *state = interface->bridge;
		if (!state)
			continue;
		struct bridge_row row = {.stations = state->n_stations,
					 .max_stations = interface->bridging.max_stations,
					 .learned = state->counts.learned,
					 .moved = state->counts.moved,
					 .aged = state->counts.aged,
					 .refused = state->counts.refused,
					 .flooded = bridge_flooded(router, state)};
		memcpy(row.name, interface->name, sizeof(row.name));
		add_row(gathering, &row);
	}
	return !slice->over;
}

static bool gather_queues(struct gathering *gathering, struct router *router,
			  struct slice *slice __rte_unused)
{
	for (unsigned i = 0; i < router->interfaces.n_with_device; i++) {
		const struct interface *interface = router->interfaces.with_device[i];
		const struct port *port = interface->port;
		if (!port)
			continue;
		if (!snapshot_has(gathering->snapshot, &sections[SECTION_INTERFACES]))
			interface_stats_collect(router, interface, port);
		for (unsigned queue = 0; queue < router->crew.count; queue++) {
			unsigned worker = crew_worker_of(&router->crew, port, queue);
			struct queue_row row = {
				.queue = queue,
				.core = router->layout.worker_cores[worker],
				.stats = interface_stats_of_queue(router, interface, queue)};
			memcpy(row.interface, interface->name, sizeof(row.interface));
			if (queue < port->n_rx_queues || queue < port->n_tx_queues)
				add_row(gathering, &row);
		}
	}
	return true;
}

static uint64_t nanoseconds_of(uint64_t ticks)
{
	uint64_t hz = rte_get_tsc_hz();

	return ticks / hz * SECOND + ticks % hz * SECOND / hz;
}

static bool gather_workers(struct gathering *gathering, struct router *router,
			   struct slice *slice __rte_unused)
{
	for (unsigned i = 0; i < router->crew.count; i++) {
		const struct worker_load *load = &router->crew.workers[i]->load;
		struct counters own = {0};
		counters_accumulate(&own, &router->crew.workers[i]->counters);
		struct worker_row row = {.core = router->layout.worker_cores[i],
					 .books = books_of(&own),
					 .to_control = own.to_control,
					 .busy = nanoseconds_of(load_whole(&load->busy)),
					 .idle = nanoseconds_of(load_whole(&load->idle)),
					 .bursts.sum = load_whole(&load->frames)};
		for (unsigned size = 0; size < BURST_SIZE_CLASSES; size++)
			row.bursts.counts[size] = load_whole(&load->bursts[size]);
		add_row(gathering, &row);
	}
	return true;
}

/* All are collected first, since one may be credited with what a later one has counted. */
static bool gather_nexthops(struct gathering *gathering, struct router *router, struct slice *slice)
{
	const struct nhop_table *nhops = router->plane.nhops;

	if (gathering->snapshot->wanted & WANTS_COUNTING)
		nexthop_stats_request(router);
	for (uint32_t id; walk(&gathering->second_cursor, &nhops->nexthops, slice, &id);)
		nexthop_stats_collect(router, id + HOP_FIRST);
	for (uint32_t id; walk(&gathering->cursor, &nhops->nexthops, slice, &id);) {
		const struct nexthop *nexthop = nhop_describe(nhops, id + HOP_FIRST);
		struct nexthop_row row = {.id = id,
					  .sent = nexthop_stats_read(router, id + HOP_FIRST)};
		if (!row.sent.packets || nexthop->n_paths != 1)
			continue;
		row.gateway = nexthop->paths[0].gateway;
		memcpy(row.interface, nexthop->paths[0].interface, sizeof(row.interface));
		copy_vrf_name(row.vrf, router, nexthop->vrf);
		add_row(gathering, &row);
	}
	return !slice->over;
}

static bool gather_pools(struct gathering *gathering, struct router *router,
			 struct slice *slice __rte_unused)
{
	for (int node = 0; node < RTE_MAX_NUMA_NODES; node++) {
		const struct rte_mempool *pool = router->pools.by_node[node];
		if (pool)
			add_row(gathering, &(struct pool_row){node, pool->size,
							      rte_mempool_in_use_count(pool)});
	}
	return true;
}

static bool gather_routes(struct gathering *gathering, struct router *router,
			  struct slice *slice __rte_unused)
{
	const struct rib *rib = &router->rib;

	keyset_foreach(id, &rib->sources.names)
		add_named(gathering, sources_name(&rib->sources, id),
			  rib->sources.n_routes[id] - (id == SOURCE_CONNECTED ? rib->n_own : 0));
	return true;
}

static bool gather_fib(struct gathering *gathering, struct router *router, struct slice *slice)
{
	for (uint32_t number; walk(&gathering->cursor, &router->rib.vrfs, slice, &number);) {
		const struct vrf *vrf = vrf_at(&router->rib, number);
		for (enum ip_family family = IP_V4; vrf && family < ROUTE_FAMILIES; family++) {
			if (family == IP_LABEL && !fib_memory(&vrf->fib, family).used)
				continue; /* it has never had any */
			struct fib_row row = {.family = route_family_names[family],
					      .prefixes = vrf->n_selected[family],
					      .bytes = fib_memory(&vrf->fib, family).used};
			memcpy(row.vrf, vrf->name, sizeof(row.vrf));
			add_row(gathering, &row);
		}
	}
	return !slice->over;
}

static bool gather_neighbors(struct gathering *gathering, struct router *router,
			     struct slice *slice)
{
	for (uint32_t id; walk(&gathering->cursor, &router->neighbors.entries, slice, &id);)
		gathering->neighbors[neighbors_at(&router->neighbors, id)->state]++;
	for (int state = 0; !slice->over && state < NEIGHBOR_STATES; state++)
		add_named(gathering, neighbor_state_names[state], gathering->neighbors[state]);
	return !slice->over;
}

/* The second cursor goes over evasion, the rules and the default. */
static bool gather_filter_rules(struct gathering *gathering, struct router *router,
				struct slice *slice)
{
	for (const struct filter *filter;
	     (filter = filters_at(router, gathering->cursor)) && slice_step(slice);) {
		int rule = FILTER_EVASION + (int)gathering->second_cursor++,
		    last = (int)filter_n_rules(filter);
		if (rule > last) {
			gathering->cursor++;
			gathering->second_cursor = 0;
			continue;
		}
		struct filter_count count = filter_count_of(filter, rule);
		if (!count.packets && rule != FILTER_EVASION && rule != last)
			continue;
		struct filter_rule_row row = {"", filter_name_rule(filter, rule),
					      filter_action_names[filter_action_of(filter, rule)],
					      count};
		memcpy(row.filter, filter_name(filter), sizeof(row.filter));
		add_row(gathering, &row);
	}
	return !slice->over;
}

static bool gather_blocklists(struct gathering *gathering, struct router *router,
			      struct slice *slice __rte_unused)
{
	for (const struct named_blocklist *list = router->blocklists->first; list;
	     list = list->next) {
		struct blocklist_counters dropped = blocklists_counters(router, list);
		struct blocklist_row row = {"", list->sizes, dropped.by_source,
					    dropped.by_destination};
		memcpy(row.name, list->name, sizeof(row.name));
		if (load_whole(&list->is_configured))
			add_row(gathering, &row);
	}
	return true;
}

static uint64_t blocklist_memory(const struct router *router)
{
	uint64_t bytes = 0;

	for (const struct named_blocklist *list = router->blocklists->first; list;
	     list = list->next)
		bytes += list->sizes.bytes;
	return bytes;
}

static uint64_t buffer_memory(const struct pools *pools)
{
	uint64_t bytes = 0;

	for (int node = 0; node < RTE_MAX_NUMA_NODES; node++)
		bytes += pools->by_node[node] ? pools_memory(pools->sizes) : 0;
	return bytes;
}

static bool gather_memory(struct gathering *gathering, struct router *router, struct slice *slice)
{
	const struct nhop_table *nhops = router->plane.nhops;

	for (uint32_t number; walk(&gathering->cursor, &router->rib.vrfs, slice, &number);) {
		const struct vrf *vrf = vrf_at(&router->rib, number);
		for (enum ip_family family = IP_V4; vrf && family < ROUTE_FAMILIES; family++)
			gathering->fib_memory += fib_memory(&vrf->fib, family).held;
	}
	for (uint32_t id; walk(&gathering->second_cursor, &nhops->nexthops, slice, &id);)
		gathering->group_memory += nhop_group_memory(nhops, id + HOP_FIRST);
	if (slice->over)
		return false;
	add_named(gathering, "buffers", buffer_memory(&router->pools));
	add_named(gathering, "fib", gathering->fib_memory);
	add_named(gathering, "rib", arena_held(&router->rib.forest.arena));
	add_named(gathering, "nexthops",
		  sizeof(*nhops) + keyset_memory(&nhops->nexthops) + gathering->group_memory);
	add_named(gathering, "neighbors",
		  keyset_memory(&router->neighbors.entries) + hosts_memory(&router->plane.hosts));
	add_named(gathering, "interfaces",
		  keyset_memory(&router->interfaces.by_name) + bridges_memory(router));
	add_named(gathering, "blocklists", blocklist_memory(router));
	return true;
}

static gatherer *const gatherers[SECTIONS] = {
	[SECTION_ROUTER] = gather_router,	  [SECTION_INTERFACES] = gather_interfaces,
	[SECTION_BRIDGES] = gather_bridges,	  [SECTION_QUEUES] = gather_queues,
	[SECTION_WORKERS] = gather_workers,	  [SECTION_POOLS] = gather_pools,
	[SECTION_ROUTES] = gather_routes,	  [SECTION_FIB] = gather_fib,
	[SECTION_NEIGHBORS] = gather_neighbors,	  [SECTION_MEMORY] = gather_memory,
	[SECTION_NEXTHOPS] = gather_nexthops,	  [SECTION_FILTER_RULES] = gather_filter_rules,
	[SECTION_BLOCKLISTS] = gather_blocklists,
};

static bool gather_some(struct router *router, void *argument, struct slice *slice)
{
	struct gathering *gathering = argument;

	for (; gathering->section < SECTIONS;
	     gathering->section++, gathering->cursor = gathering->second_cursor = 0)
		if (gatherers[gathering->section] &&
		    snapshot_has(gathering->snapshot, &sections[gathering->section]) &&
		    !gatherers[gathering->section](gathering, router, slice))
			return false;
	return true;
}

bool gather(struct snapshot *snapshot, struct control *control)
{
	struct gathering gathering = {.snapshot = snapshot, .writer = &control->writer};

	control_call(control, gather_some, &gathering);
	return !gathering.lacks_memory;
}
