#include "api/rest/endpoints.h"

#include <stdio.h>

#define ROUTES ((size_t)512 << 20)
#define DOCUMENT ((size_t)4 << 20)
#define EDIT "dry_run confirm"
#define CREATED MHD_HTTP_CREATED

static const struct endpoint endpoints[] = {
	{"GET", "/v1/routes", get_routes, "source vrf family prefix match limit from format", 0, 0},
	{"POST", "/v1/routes", post_routes, "source vrf peer via via6 dev exclusive", ROUTES, 0},
	{"PUT", "/v1/routes", put_routes, "source vrf peer via via6 dev", ROUTES, 0},
	{"DELETE", "/v1/routes", delete_routes, "source vrf prefix metric", ROUTES, 0},
	{"GET", "/v1/lookup", get_lookup, "address vrf", 0, 0},
	{"GET", "/v1/status", get_status, "", 0, 0},
	{"GET", "/v1/counters", get_counters, "only", 0, 0},
	{"GET", "/metrics", get_metrics, "", 0, 0},
	{"GET", "/v1/events", get_events, "types", 0, 0},
	{"GET", "/v1/trace", get_trace, "filter interface count", 0, 0},
	{"GET", "/v1/capture", get_capture, "filter interface direction drops count snaplen", 0, 0},
	{"GET", "/v1/fib", get_fib, "vrf", 0, 0},
	{"GET", "/v1/fib/verify", get_fib_verify, "vrf", 0, 0},
	{"GET", "/v1/vrfs", get_vrfs, "", 0, 0},
	{"POST", "/v1/vrfs", post_vrf, EDIT, DOCUMENT, CREATED},
	{"GET", "/v1/vrfs/*", get_vrf, "", 0, 0},
	{"PUT", "/v1/vrfs/*", put_vrf, EDIT, DOCUMENT, 0},
	{"PATCH", "/v1/vrfs/*", patch_vrf, EDIT, DOCUMENT, 0},
	{"DELETE", "/v1/vrfs/*", delete_vrf, EDIT, 0, 0},
	{"GET", "/v1/filters", get_filters, "", 0, 0},
	{"POST", "/v1/filters", post_filter, EDIT, DOCUMENT, CREATED},
	{"GET", "/v1/filters/*", get_filter, "", 0, 0},
	{"PUT", "/v1/filters/*", put_filter, EDIT, DOCUMENT, 0},
	{"PATCH", "/v1/filters/*", patch_filter, EDIT, DOCUMENT, 0},
	{"DELETE", "/v1/filters/*", delete_filter, EDIT, 0, 0},
	{"POST", "/v1/filters/*/rules", post_filter_rule, "position " EDIT, DOCUMENT, CREATED},
	{"DELETE", "/v1/filters/*/rules/*", delete_filter_rule, EDIT, 0, 0},
	{"GET", "/v1/blocklists", get_blocklists, "", 0, 0},
	{"POST", "/v1/blocklists", post_blocklist, EDIT, DOCUMENT, CREATED},
	{"GET", "/v1/blocklists/*", get_blocklist, "", 0, 0},
	{"PUT", "/v1/blocklists/*", put_blocklist, EDIT, DOCUMENT, 0},
	{"PATCH", "/v1/blocklists/*", patch_blocklist, EDIT, DOCUMENT, 0},
	{"DELETE", "/v1/blocklists/*", delete_blocklist, EDIT, 0, 0},
	{"GET", "/v1/blocklists/*/entries", get_blocklist_entries,
	 "address source limit from format", 0, 0},
	{"POST", "/v1/blocklists/*/entries", post_blocklist_entries, "expires", ROUTES, 0},
	{"PUT", "/v1/blocklists/*/entries", put_blocklist_entries, "expires", ROUTES, 0},
	{"DELETE", "/v1/blocklists/*/entries", delete_blocklist_entries, "prefix all", ROUTES, 0},
	{"GET", "/v1/interfaces", get_interfaces, "", 0, 0},
	{"POST", "/v1/interfaces", post_interface, EDIT, DOCUMENT, CREATED},
	{"GET", "/v1/interfaces/*", get_interface, "", 0, 0},
	{"PUT", "/v1/interfaces/*", put_interface, EDIT, DOCUMENT, 0},
	{"PATCH", "/v1/interfaces/*", patch_interface, EDIT, DOCUMENT, 0},
	{"DELETE", "/v1/interfaces/*", delete_interface, EDIT, 0, 0},
	{"POST", "/v1/interfaces/*/addresses", post_address, EDIT, DOCUMENT, CREATED},
	{"DELETE", "/v1/interfaces/*/addresses", delete_address, "address " EDIT, 0, 0},
	{"GET", "/v1/interfaces/*/hardware", get_hardware, "", 0, 0},
	{"GET", "/v1/bridges", get_bridges, "", 0, 0},
	{"GET", "/v1/bridges/*", get_bridge, "", 0, 0},
	{"GET", "/v1/bridges/*/stations", get_stations, "member mac limit from", 0, 0},
	{"DELETE", "/v1/bridges/*/stations", flush_stations, "member", 0, 0},
	{"GET", "/v1/rss/*", get_rss, "", 0, 0},
	{"GET", "/v1/rss/*/flow", get_rss_flow,
	 "source destination protocol source_port destination_port fragment", 0, 0},
	{"POST", "/v1/rss/*/buckets", post_rss_buckets, EDIT, DOCUMENT, 0},
	{"POST", "/v1/rss/*/rebalance", post_rss_rebalance, "seconds " EDIT, 0, 0},
	{"GET", "/v1/neighbors", get_neighbors, "interface", 0, 0},
	{"POST", "/v1/neighbors", post_neighbor, EDIT, DOCUMENT, CREATED},
	{"DELETE", "/v1/neighbors", flush_neighbors, "interface", 0, 0},
	{"GET", "/v1/neighbors/*/*", get_neighbor, "", 0, 0},
	{"PUT", "/v1/neighbors/*/*", put_neighbor, EDIT, DOCUMENT, 0},
	{"PATCH", "/v1/neighbors/*/*", patch_neighbor, EDIT, DOCUMENT, 0},
	{"DELETE", "/v1/neighbors/*/*", delete_neighbor, EDIT, 0, 0},
	{"GET", "/v1/config", get_config, "format", 0, 0},
	{"PUT", "/v1/config", put_config, EDIT, DOCUMENT, 0},
	{"PATCH", "/v1/config", patch_config, EDIT, DOCUMENT, 0},
	{"GET", "/v1/config/diff", get_config_diff, "", 0, 0},
	{"POST", "/v1/config/reload", post_config_reload, "exact " EDIT, 0, 0},
	{"POST", "/v1/config/confirm", post_config_confirm, "", 0, 0},
	{"GET", "/v1/openapi.json", get_openapi, "", 0, 0},
};

static bool match_path(struct request *request, const char *pattern, const char *path)
{
	unsigned n_segments = 0;

	for (; *pattern; pattern++) {
		size_t length = strcspn(path, "/");
		if (*pattern != '*' ? *pattern != *path++
				    : length == 0 || length >= REQUEST_SEGMENT_SIZE)
			return false;
		if (*pattern == '*') {
			*(char *)mempcpy(request->segments[n_segments++], path, length) = '\0';
			path += length;
		}
	}
	return !*path;
}

bool endpoint_find(struct request *request, const char *method, const char *path, char allowed[64])
{
	char *end = allowed;

	*end = '\0';
	request->is_head = strcmp(method, "HEAD") == 0;
	if (request->is_head)
		method = "GET";
	for (const struct endpoint *row = endpoints; row < endpoints + COUNT_OF(endpoints); row++) {
		if (!match_path(request, row->path, path))
			continue;
		if (strcmp(row->method, method) == 0) {
			request->endpoint = row;
			return true;
		}
		end += sprintf(end, "%s%s%s", end == allowed ? "" : ", ", row->method,
			       strcmp(row->method, "GET") == 0 ? ", HEAD" : "");
	}
	return false;
}
