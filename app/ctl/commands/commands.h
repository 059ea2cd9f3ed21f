/* What each command does. grammar.c says which words it takes. */
#pragma once

#include "base/error.h"

struct call;
typedef bool command_function(const struct call *call, struct error *error);

command_function status_show, counters_show, counters_queues, counters_nexthops, counters_tables,
	counters_memory;
command_function top_show, monitor_show;
command_function route_show, route_get, route_count;
command_function route_add, route_replace, route_del, route_load, route_flush;
command_function fib_show, fib_verify;
command_function vrf_show, vrf_add, vrf_set, vrf_del;
command_function interface_show, interface_hardware, interface_add, interface_set, interface_del;
command_function bridge_show, bridge_stations, bridge_forget;
command_function rss_show, rss_flow, rss_move, rss_rebalance, rss_reset;
command_function address_show, address_add, address_del;
command_function neighbor_show, neighbor_add, neighbor_replace, neighbor_del, neighbor_flush;
command_function config_show, config_diff, config_apply, config_reload, config_confirm;
command_function trace_show, capture_show;
command_function filter_show, filter_add, filter_del, filter_load, filter_create, filter_set,
	filter_destroy;
command_function blocklist_show, blocklist_entries, blocklist_get, blocklist_add, blocklist_del,
	blocklist_load, blocklist_flush, blocklist_create, blocklist_set, blocklist_destroy;
