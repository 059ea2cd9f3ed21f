/* The API's resources. openapi.json describes the same table. */
#pragma once

#include "api/rest/request.h"

struct endpoint {
	const char *method;
	const char *path; /* "*" stands for one segment */
	request_handler *handler;
	const char *parameters;
	size_t body_limit; /* 0 if it takes none */
	unsigned status;   /* on success, if not 200 */
};

/* Sets the request's endpoint and segments. Without one, `allowed` lists the path's methods. */
bool endpoint_find(struct request *request, const char *method, const char *path, char allowed[64]);

request_handler get_status, get_counters, get_metrics, get_fib, get_fib_verify, get_lookup;
request_handler get_events;
request_handler get_trace, get_capture;
request_handler get_routes, post_routes, put_routes, delete_routes;
request_handler get_vrfs, post_vrf, get_vrf, put_vrf, patch_vrf, delete_vrf;
request_handler get_filters, post_filter, get_filter, put_filter, patch_filter, delete_filter,
	post_filter_rule, delete_filter_rule;
request_handler get_blocklists, post_blocklist, get_blocklist, put_blocklist, patch_blocklist,
	delete_blocklist;
request_handler get_blocklist_entries, post_blocklist_entries, put_blocklist_entries,
	delete_blocklist_entries;
request_handler get_interfaces, post_interface, get_interface, put_interface, patch_interface,
	delete_interface, post_address, delete_address;
request_handler get_neighbors, post_neighbor, flush_neighbors, get_neighbor, put_neighbor,
	patch_neighbor, delete_neighbor;
request_handler get_bridges, get_bridge, get_stations, flush_stations;
request_handler get_hardware, get_rss, get_rss_flow, post_rss_buckets, post_rss_rebalance;
request_handler get_config, put_config, patch_config, get_config_diff, post_config_reload,
	post_config_confirm, get_openapi;
