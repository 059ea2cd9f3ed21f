#include "ctrl/router.h"

#include <stdlib.h>

#include "ctrl/aggregate.h"
#include "ctrl/bridge/bridges.h"
#include "ctrl/connected.h"
#include "ctrl/events/events.h"
#include "ctrl/filters.h"
#include "ctrl/host/host.h"
#include "ctrl/link_state.h"
#include "ctrl/links.h"
#include "ctrl/nd/nd.h"
#include "ctrl/resolver.h"
#include "ctrl/sflow/sflow.h"
#include "ctrl/shortage.h"
#include "ctrl/slow/slow_path.h"
#include "ctrl/stats/interface_stats.h"
#include "ctrl/stats/nexthop_stats.h"
#include "ctrl/steer.h"
#include "ctrl/virtual.h"
#include "forward/sessions.h"

static bool init_parts(struct router *router, const struct settings *settings, struct error *error)
{
	static const struct adjacency nowhere = {.mtu = UINT16_MAX, .outlet = NO_OUTLET};
	struct plane *plane = &router->plane;

	for (unsigned id = 0; id <= NO_OUTLET; id++)
		memset(plane->outlets[id], id, sizeof(plane->outlets[id]));
	if (!rcu_init(&plane->rcu, router->layout.n_workers) ||
	    !(plane->nhops = nhop_create(&plane->rcu, resolver_as_owner(router))) ||
	    !(router->host = host_create()) || !hosts_init(&plane->hosts, &plane->rcu) ||
	    !(plane->sessions = sessions_create()) || !(router->ledgers = ledgers_create()) ||
	    !(router->hop_ledgers = hop_ledgers_create()) ||
	    !crew_init(&router->crew, &router->layout, plane, settings) || !bridges_init(router))
		return error_no_memory(error);
	if (!rib_init(&router->rib, settings->fib_ipv4, plane->nhops, error))
		return false;
	sessions_set_time(plane->sessions, router->now);
	plane->nhops->adjacencies[HOP_NOWHERE] = &nowhere;
	plane->fibs[VRF_MAIN] = &router->rib.main->fib;
	return true;
}

void router_seed(struct router *router, uint64_t secret)
{
	router->plane.flow_seed = hash_mix(secret, 0);
	for (size_t i = 0; !router->has_rss_key && i < sizeof(router->rss_key.bytes); i++)
		router->rss_key.bytes[i] = hash_mix(hash_mix(secret, i + 1), secret) >> 56;
}

struct router *router_create(const struct layout *layout, const struct settings *settings,
			     uint64_t now, struct error *error)
{
	struct router *router = aligned_alloc(_Alignof(struct router), sizeof(*router));

	if (!router) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	memset(router, 0, sizeof(*router));
	router->layout = *layout;
	router->now = now;
	router->pools = (struct pools){.sizes = layout->pool_sizes, .single = layout->n_pools == 1};
	router->plane.flow_hash = settings->flow_hash;
	router->has_rss_key = settings->has_rss_key;
	router->rss_key = settings->rss_key;
	router_seed(router, (uint64_t)arc4random() << 32 | arc4random());
	interfaces_init(&router->interfaces);
	neighbors_init(&router->neighbors, slow_path_neighbor_hooks(router), NEIGHBOR_LIMIT, now);
	if (init_parts(router, settings, error))
		return router;
	router_destroy(router);
	return NULL;
}

struct counters router_destroy(struct router *router)
{
	host_destroy(router); /* first, or the TAPs would lose their carrier */
	links_shut_down(router);
	crew_stop(&router->crew);
	virtual_destroy(router);
	rcu_drain(&router->plane.rcu);
	links_close(router);
	sflow_destroy(router);
	filters_destroy(router);
	neighbors_destroy(&router->neighbors);
	reassembly_destroy(router);
	router->counters.dropped[DROP_INTERFACE_DOWN] += crew_discard_exceptions(&router->crew);
	struct counters last = router_counters(router);
	crew_destroy(&router->crew);
	bridges_destroy(router);
	hosts_destroy(&router->plane.hosts);
	free(router->plane.sessions);
	nhop_destroy(router->plane.nhops);
	rib_destroy(&router->rib);
	rcu_destroy(&router->plane.rcu);
	ledgers_destroy(router->ledgers);
	hop_ledgers_destroy(router->hop_ledgers);
	pools_destroy(&router->pools);
	free(router->dormant.items);
	route_batch_free(router->connected);
	free(router);
	return last;
}

static bool run_neighbor_timer(struct router *router)
{
	return neighbors_run_timer(&router->neighbors, router->now);
}

/*
 * Paces thousands of interfaces or gateways that begin together. It counts frames too, since on a
 * bridge one timer may make a copy for each member.
 */
static void run_timers(struct router *router, bool (*run_one)(struct router *router))
{
	enum { MOST_TIMERS = 128, MOST_FRAMES = PORT_INBOX_SIZE / 8 };
	uint64_t enough = router->counters.made + MOST_FRAMES;

	for (unsigned n_run = 0; n_run < MOST_TIMERS && router->counters.made < enough; n_run++)
		if (!run_one(router))
			return;
}

bool router_poll(struct router *router, uint64_t now)
{
	router->now = now;
	sessions_set_time(router->plane.sessions, now);
	bool is_busy = link_state_poll(router);
	is_busy |= bridges_poll(router); /* first, so that an answer finds its asker */
	is_busy |= slow_path_serve(router);
	is_busy |= host_poll(router);
	for (unsigned i = 0; i < router->interfaces.n_aggregates; i++)
		aggregate_run_timers(router->interfaces.aggregates[i]);
	link_state_settle(router);
	events_poll_members(router);
	shortage_poll(router);
	virtual_poll(router);
	steer_poll(router);
	if (router->crew.is_stale)
		crew_deal(&router->crew, &router->interfaces, &router->plane.rcu);
	/* Timers can wait, and a probe that overflows an inbox would prove nothing. */
	if (crew_has_room(&router->interfaces)) {
		run_timers(router, nd_run_timer);
		run_timers(router, run_neighbor_timer);
	}
	reassembly_expire(router);
	is_busy |= sflow_poll(router);
	interface_stats_poll(router);
	nexthop_stats_poll(router);
	nhop_rebalance(router->plane.nhops);
	if (!rib_find_dirty(&router->rib))
		nhop_collect(router->plane.nhops);
	rcu_poll(&router->plane.rcu);
	return is_busy;
}

bool router_settle(struct router *router, struct slice *slice)
{
	struct rib *rib = &router->rib;
	/* Changes get a turn after a sweep, or steady expiry in a large table would starve them. */
	uint32_t now = router_is_sweeping(router) ? router->sweep.now : time(NULL);

	while (rib_sweep_step(&router->sweep, rib, slice)) {
		/* A prepared change has counted on the connected routes as they were. */
		if (router->has_duplicate_news && !router->has_prepared_links &&
		    !rib_find_dirty(rib))
			router->has_duplicate_news = !connected_follow_duplicates(router);
		if (router->has_virtual_route_news && !router->has_prepared_links &&
		    !rib_find_dirty(rib))
			connected_follow_virtual(router);
		if (!rib->links_changed && !rib_sweep_is_due(rib, now))
			return true;
		/* A sweep's flush would show an update that is under way half done. */
		if (rib_find_dirty(rib))
			return false;
		if (rib->links_changed)
			resolver_refresh(router);
		if (rib_sweep_is_due(rib, now))
			rib_sweep_begin(&router->sweep, rib, time(NULL));
	}
	return false;
}

bool router_update_now(struct router *router, const char *source, const struct route_batch *batch,
		       bool replace, size_t *unresolved, struct error *error)
{
	struct slice whole = {.deadline = NO_DEADLINE};
	struct rib_update update;

	if (!rib_update_begin(&update, &router->rib, source, batch, replace, error))
		return false;
	bool done = rib_update_plan(&update, &whole, error) == PROGRESS_DONE &&
		    ((rib_update_apply(&update, &whole) && router_settle(router, &whole)) ||
		     error_no_memory(error));
	if (unresolved)
		*unresolved = rib_update_unresolved(&update);
	rib_update_end(&update);
	return done;
}

struct counters router_counters(const struct router *router)
{
	struct counters sum = router->counters;

	for (unsigned i = 0; i < router->crew.count; i++)
		counters_accumulate(&sum, &router->crew.workers[i]->counters);
	return sum;
}
