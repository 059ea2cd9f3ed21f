/*
 * A router: the tables, the workers that read them, and the state of the one control thread that
 * writes them. Everything here is for that thread.
 */
#pragma once

#include "ctrl/crew.h"
#include "ctrl/neighbor.h"
#include "ctrl/rib/sweep.h"
#include "ctrl/rib/update.h"
#include "ctrl/slow/reassembly.h"

/* What a next hop with one path has been resolved to. */
struct binding {
	struct interface *interface; /* NULL while it is unusable */
	struct neighbor *neighbor;   /* NULL too if it has no gateway */
	hop_id next;		     /* with the same neighbor */
	bool is_recursive;	     /* its gateway is on no link; see recursion.h */
};

struct router {
	struct plane plane;
	struct rib rib;
	struct rib_sweep sweep;
	struct interfaces interfaces;
	struct neighbors neighbors;
	struct reassembly reassembly;
	struct host_side *host;
	struct bridges *bridges;
	struct wheel nd_timers;
	struct binding bindings[HOP_IDS];
	ARRAY(struct dormant_network) dormant; /* of interfaces that are disabled */
	struct route_batch *connected;	       /* the present content of that source */
	struct route_batch *virtual_routes;    /* and the part that virtual addresses add */
	struct keyset virtual_macs;	       /* as workers know them */
	struct filter_set *filters, *staged_filters;
	struct crew crew;
	struct layout layout;
	struct pools pools;
	struct sflow *sflow;			/* NULL until it is first turned on */
	struct blocklist_directory *blocklists; /* or NULL; it is lib/api/blocklists' */
	struct counters counters;		/* the control thread's own */
	struct ledgers *ledgers;		/* these two are for stats/ */
	struct hop_ledgers *hop_ledgers;
	struct event_listener *listeners; /* see events/events.h */
	uint64_t now, next_conflict_report, next_steering_sweep;
	uint64_t next_catch_up; /* or 0; see shortage.h */
	struct rss_key rss_key;
	bool has_rss_key;	 /* from the config */
	bool has_prepared_links; /* between links_prepare and its commit or abort */
	bool has_duplicate_news; /* for connected_follow_duplicates */
	bool has_virtual_news, has_virtual_route_news;
	uint32_t static_mark;
	uint16_t next_packet_id;
};

/* It has no interfaces yet, and its workers are not running. DPDK must have been started. */
struct router *router_create(const struct layout *layout, const struct settings *settings,
			     uint64_t now, struct error *error);

/* Returns its last counters, when no frame is on its way any more. */
struct counters router_destroy(struct router *router);

/* Derives the RSS key and the flow seed from `secret` instead of at random. Before any port. */
void router_seed(struct router *router, uint64_t secret);

/* Serves exceptions, timers and links, briefly. Call it every millisecond; true asks for sooner. */
bool router_poll(struct router *router, uint64_t now);

/*
 * Carries changes of links and next hops, and expiry, through to the FIB. True when none is left.
 * What expires during a sweep is left for the next call.
 * While router_is_sweeping, no update may be applied.
 */
bool router_settle(struct router *router, struct slice *slice);

static inline bool router_is_sweeping(const struct router *router)
{
	return router->sweep.state != SWEEP_IDLE;
}

/* Plans, applies and settles an update in one go. `unresolved` may be NULL. */
bool router_update_now(struct router *router, const char *source, const struct route_batch *batch,
		       bool replace, size_t *unresolved, struct error *error);

/* The sum over all threads. */
struct counters router_counters(const struct router *router);
