/* The rows of a snapshot, which figures.c describes. A number may be STATS_UNKNOWN. */
#pragma once

#include "base/histogram.h"
#include "ctrl/blocklists.h"
#include "ctrl/filters.h"
#include "ctrl/rib/sources.h"
#include "ctrl/sflow/sflow.h"
#include "ctrl/stats/books.h"
#include "ctrl/stats/interface_stats.h"
#include "forward/traffic.h"

struct router_row {
	const char *version;
	uint64_t uptime, control_busy, resident;
	struct books books;
	uint64_t held;
	uint64_t route_updates;
	struct histogram update_lag;
	uint64_t nexthops, nexthops_omitted, nexthop_counting;
	struct {
		uint64_t left_out, refused, given, overruns, resyncs, mended;
	} kernel;
	struct sflow_totals sflow;
};

struct named_row {
	char name[SOURCE_NAME_SIZE];
	uint64_t value;
};

struct interface_row {
	char name[INTERFACE_NAME_SIZE], vrf[INTERFACE_NAME_SIZE];
	const char *kind;
	char *description;
	uint64_t is_enabled, is_up;
	struct interface_stats stats;
};

struct bridge_row {
	char name[INTERFACE_NAME_SIZE];
	uint64_t stations, max_stations, learned, moved, aged, refused, flooded;
};

struct queue_row {
	char interface[INTERFACE_NAME_SIZE];
	uint64_t queue, core;
	struct queue_stats stats;
};

struct worker_row {
	uint64_t core;
	struct books books;
	uint64_t to_control, busy, idle;
	struct histogram bursts;
};

struct nexthop_row {
	uint64_t id;
	struct traffic sent;
	char vrf[INTERFACE_NAME_SIZE], interface[INTERFACE_NAME_SIZE];
	struct ip_addr gateway;
};

struct pool_row {
	uint64_t node, buffers, in_use;
};

struct fib_row {
	char vrf[INTERFACE_NAME_SIZE];
	const char *family;
	uint64_t prefixes, bytes;
};

struct filter_rule_row {
	char filter[FILTER_NAME_SIZE];
	struct filter_rule_name rule;
	const char *action;
	struct filter_count count;
};

struct blocklist_row {
	char name[SCREEN_NAME_SIZE];
	struct blocklist_sizes sizes;
	uint64_t by_source, by_destination;
};
