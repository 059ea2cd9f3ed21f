#include "api/metrics/figures.h"

#include "api/control/writer.h"
#include "api/metrics/rows.h"

#define AT(member) offsetof(struct ROW, member)
#define LABEL(key, label, type, member, ...)                                                       \
	{                                                                                          \
		key, label, ROLE_LABEL, type, AT(member), .help = __VA_ARGS__                      \
	}
#define INFO(key, type, member, ...)                                                               \
	{                                                                                          \
		key, key, ROLE_INFO, type, AT(member), .help = __VA_ARGS__                         \
	}
#define FIGURE(role, type, key, metric, member, ...)                                               \
	{                                                                                          \
		key, metric, role, type, AT(member), .help = __VA_ARGS__                           \
	}
#define COUNTER(...) FIGURE(ROLE_COUNTER, TYPE_NUMBER, __VA_ARGS__)
#define GAUGE(...) FIGURE(ROLE_GAUGE, TYPE_NUMBER, __VA_ARGS__)
#define TIME(...) FIGURE(ROLE_COUNTER, TYPE_NANOSECONDS, __VA_ARGS__)
#define OPTIONAL .is_optional = true
#define END                                                                                        \
	{                                                                                          \
		.help = NULL                                                                       \
	}

/* clang-format off */
#define ROW router_row
static const struct figure router_figures[] = {
	INFO("version", TYPE_TEXT, version, "hopd's version."),
	FIGURE(ROLE_GAUGE, TYPE_NANOSECONDS, "uptime_ns", "hopd_uptime_seconds", uptime,
		"Time since hopd began to forward."),
	COUNTER("received", "hopd_received_frames_total", books.received,
		"Frames taken from the ports."),
	COUNTER("made", "hopd_made_frames_total", books.made,
		"Frames that the router made itself, copied to flood them, or took from Linux."),
	COUNTER("sent", "hopd_sent_frames_total", books.sent, "Frames given to the ports."),
	COUNTER("delivered", "hopd_delivered_frames_total", books.delivered,
		"Frames that the router consumed itself, or gave to Linux."),
	COUNTER("dropped", NULL, books.dropped, "Frames dropped, for all reasons together."),
	GAUGE("held", "hopd_held_frames", held,
		"Frames that wait for a neighbor's answer or for other fragments."),
	TIME("control_busy_ns", "hopd_control_busy_seconds_total", control_busy,
		"Processor time of the control thread."),
	COUNTER("route_updates", "hopd_route_updates_total", route_updates,
		"Routes added, changed or removed since the start, other than by expiry."),
	FIGURE(ROLE_HISTOGRAM, TYPE_NANOSECONDS, "update_lag", "hopd_update_lag_seconds", update_lag,
		"Time from the arrival of a change, of however many routes, until the workers use it.",
		.bounds = writer_lag_bounds),
	GAUGE("nexthop_count", "hopd_nexthops", nexthops,
		"Distinct next hops and groups, of the 65,000 that fit."),
	GAUGE(NULL, "hopd_nexthops_omitted", nexthops_omitted,
		"Next hops that have sent frames, but are not among the 1,000 listed."),
	TIME("nexthop_counting_ns", "hopd_nexthop_counting_seconds_total", nexthop_counting,
		"Time for which the workers have counted by next hop."),
	GAUGE("kernel_left_out", "hopd_kernel_left_out_routes", kernel.left_out,
		"Routes of Linux's that hopd does not have, for whatever reason."),
	GAUGE("kernel_refused", "hopd_kernel_refused_routes", kernel.refused,
		"Routes of Linux's that are left out because of a limit of hopd's."),
	GAUGE("kernel_given", "hopd_kernel_given_routes", kernel.given,
		"Routes of the config that Linux has been given."),
	COUNTER("kernel_overruns", "hopd_kernel_overruns_total", kernel.overruns,
		"Times that Linux's messages came faster than hopd read them."),
	COUNTER("kernel_resyncs", "hopd_kernel_resyncs_total", kernel.resyncs,
		"Times that Linux's tables were read anew."),
	COUNTER("kernel_mended", "hopd_kernel_mended_routes_total", kernel.mended,
		"Routes that a check found to differ from Linux's, and mended."),
	COUNTER("sflow_samples", "hopd_sflow_samples_total", sflow.samples,
		"Flow samples that sFlow has exported."),
	COUNTER("sflow_lost_samples", "hopd_sflow_lost_samples_total", sflow.lost_samples,
		"Flow samples that the control thread had no time for."),
	COUNTER("sflow_datagrams", "hopd_sflow_datagrams_total", sflow.datagrams,
		"sFlow datagrams sent, counted for each collector."),
	COUNTER("sflow_failed_datagrams", "hopd_sflow_failed_datagrams_total", sflow.failed_datagrams,
		"sFlow datagrams that Linux could not send."),
	GAUGE("resident_bytes", "process_resident_memory_bytes", resident,
		"Resident memory of the process, without reserved hugepages.", OPTIONAL),
	END};
#undef ROW

#define ROW named_row
static const struct figure drop_figures[] = {
	LABEL("reason", "reason", TYPE_NAME, name, "Why."),
	COUNTER("frames", "hopd_dropped_frames_total", value, "Frames dropped, by reason."),
	END};

static const struct figure route_figures[] = {
	LABEL("source", "source", TYPE_NAME, name, "Who gave them."),
	GAUGE("routes", "hopd_routes", value, "Routes in all VRFs, by source."),
	END};

static const struct figure neighbor_figures[] = {
	LABEL("state", "state", TYPE_NAME, name, "As in the list of neighbors."),
	GAUGE("neighbors", "hopd_neighbors", value, "Neighbors, by state."),
	END};

static const struct figure memory_figures[] = {
	LABEL("subsystem", "subsystem", TYPE_NAME, name, "What it is for."),
	GAUGE("bytes", "hopd_memory_bytes", value, "Memory held, by subsystem."),
	END};
#undef ROW

#define ROW interface_row
static const struct figure interface_figures[] = {
	LABEL("name", "interface", TYPE_NAME, name, "The interface."),
	INFO("kind", TYPE_TEXT, kind, "port, aggregate, vlan, bridge or loopback."),
	INFO("vrf", TYPE_NAME, vrf, "Its VRF."),
	INFO("description", TYPE_TEXT, description, "As configured.", OPTIONAL),
	FIGURE(ROLE_GAUGE, TYPE_FLAG, "enabled", "hopd_interface_enabled", is_enabled,
		"Whether the config has it, and all that it depends on, enabled."),
	FIGURE(ROLE_GAUGE, TYPE_FLAG, "up", "hopd_interface_up", is_up,
		"Whether it is enabled and has a link."),
	FIGURE(ROLE_GAUGE, TYPE_MEGABITS, "speed_mbps", "hopd_interface_speed_bytes_per_second",
		stats.speed_mbps, "The speed of a NIC's link, or of an aggregate's members in use.",
		OPTIONAL),
	COUNTER("received", "hopd_interface_received_frames_total", stats.received,
		"Frames received on it."),
	COUNTER("sent", "hopd_interface_sent_frames_total", stats.sent, "Frames sent on it."),
	COUNTER("received_bytes", "hopd_interface_received_bytes_total", stats.received_bytes,
		"Bytes received on it.", OPTIONAL),
	COUNTER("sent_bytes", "hopd_interface_sent_bytes_total", stats.sent_bytes,
		"Bytes sent on it.", OPTIONAL),
	COUNTER("missed", "hopd_interface_missed_frames_total", stats.missed,
		"Frames that the NIC lost because a receive queue was full.", OPTIONAL),
	COUNTER("no_buffer", "hopd_interface_buffer_failures_total", stats.no_buffer,
		"Times that the driver found no free packet buffer.", OPTIONAL),
	COUNTER("receive_errors", "hopd_interface_receive_errors_total", stats.receive_errors,
		"Frames that the NIC found faulty, as by their CRC or length.", OPTIONAL),
	COUNTER("send_errors", "hopd_interface_send_errors_total", stats.send_errors,
		"Frames that the NIC failed to send.", OPTIONAL),
	END};
#undef ROW

#define ROW bridge_row
static const struct figure bridge_figures[] = {
	LABEL("name", "bridge", TYPE_NAME, name, "The bridge."),
	GAUGE("stations", "hopd_bridge_stations", stations, "Stations that it knows."),
	GAUGE("max_stations", "hopd_bridge_max_stations", max_stations,
		"The most stations that it may know."),
	COUNTER("learned", "hopd_bridge_learned_stations_total", learned, "Stations that it added."),
	COUNTER("moved", "hopd_bridge_station_moves_total", moved,
		"Times that a station was heard on another member. A loop makes many."),
	COUNTER("aged", "hopd_bridge_aged_stations_total", aged,
		"Stations that it forgot for their silence."),
	COUNTER("refused", "hopd_bridge_refused_stations_total", refused,
		"Times that a new station found no room."),
	COUNTER("flooded", "hopd_bridge_flooded_frames_total", flooded,
		"Frames that the workers sent to all other members."),
	END};
#undef ROW

#define ROW queue_row
static const struct figure queue_figures[] = {
	LABEL("interface", "interface", TYPE_NAME, interface, "The port."),
	LABEL("queue", "queue", TYPE_NUMBER, queue, "The queue's number."),
	LABEL("core", "core", TYPE_NUMBER, core, "The core of the worker that serves it."),
	COUNTER("received", "hopd_queue_received_frames_total", stats.received,
		"Frames taken from the receive queue.", OPTIONAL),
	COUNTER("sent", "hopd_queue_sent_frames_total", stats.sent,
		"Frames given to the transmit queue.", OPTIONAL),
	END};
#undef ROW

static const uint64_t burst_bounds[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 0};
_Static_assert(COUNT_OF(burst_bounds) == BURST_SIZE_CLASSES + 1, "the workers' classes");

#define ROW worker_row
static const struct figure worker_figures[] = {
	LABEL("core", "core", TYPE_NUMBER, core, "The worker's core."),
	COUNTER("received", "hopd_worker_received_frames_total", books.received,
		"Frames that the worker took from ports."),
	COUNTER("sent", "hopd_worker_sent_frames_total", books.sent,
		"Frames that the worker gave to ports."),
	COUNTER("dropped", "hopd_worker_dropped_frames_total", books.dropped,
		"Frames that the worker dropped."),
	COUNTER("to_control", "hopd_worker_exception_frames_total", to_control,
		"Frames that the worker handed to the control thread."),
	TIME("busy_ns", "hopd_worker_busy_seconds_total", busy,
		"Time that the worker spent on rounds that had frames."),
	TIME("idle_ns", "hopd_worker_idle_seconds_total", idle,
		"Time that the worker spent polling empty queues, or asleep."),
	FIGURE(ROLE_HISTOGRAM, TYPE_NUMBER, "bursts", "hopd_worker_burst_frames", bursts,
		"Frames that the worker took from a queue at once.", .bounds = burst_bounds),
	END};
#undef ROW

#define ROW nexthop_row
static const struct figure nexthop_figures[] = {
	LABEL("id", "id", TYPE_NUMBER, id, "Tells apart next hops that read alike."),
	LABEL("vrf", "vrf", TYPE_NAME, vrf, "The VRF of its routes.", OPTIONAL),
	LABEL("gateway", "gateway", TYPE_ADDRESS, gateway, "Absent for a connected network.",
		OPTIONAL),
	LABEL("interface", "interface", TYPE_NAME, interface, "Only if its routes name one.",
		OPTIONAL),
	COUNTER("sent", "hopd_nexthop_sent_frames_total", sent.packets,
		"Frames that the workers routed to the next hop."),
	COUNTER("sent_bytes", "hopd_nexthop_sent_bytes_total", sent.bytes,
		"Bytes that the workers routed to the next hop."),
	END};
#undef ROW

#define ROW pool_row
static const struct figure pool_figures[] = {
	LABEL("node", "node", TYPE_NUMBER, node, "The NUMA node that it serves."),
	GAUGE("buffers", "hopd_pool_buffers", buffers, "Packet buffers in the pool."),
	GAUGE("in_use", "hopd_pool_used_buffers", in_use,
		"Packet buffers in use, also as the empty ones in receive queues."),
	END};
#undef ROW

#define ROW fib_row
static const struct figure fib_figures[] = {
	LABEL("vrf", "vrf", TYPE_NAME, vrf, "The VRF."),
	LABEL("family", "family", TYPE_TEXT, family, "ipv4, ipv6 or mpls."),
	GAUGE("prefixes", "hopd_fib_prefixes", prefixes, "Prefixes in the workers' table."),
	GAUGE("bytes", "hopd_fib_bytes", bytes, "Memory that the workers' table uses."),
	END};
#undef ROW

#define ROW filter_rule_row
static const struct figure filter_rule_figures[] = {
	LABEL("filter", "filter", TYPE_NAME, filter, "The filter."),
	LABEL("rule", "rule", TYPE_NAME, rule.s,
		"Its number, default or evasion. A numbered rule is listed once a packet has met it."),
	LABEL("action", "action", TYPE_TEXT, action, "accept, drop, reject or rate-limit."),
	COUNTER("packets", "hopd_filter_packets_total", count.packets,
		"Packets that the rule has decided."),
	COUNTER("bytes", "hopd_filter_bytes_total", count.bytes,
		"Bytes of those packets, from the IP header on."),
	COUNTER("over_rate", "hopd_filter_over_rate_packets_total", count.over_rate,
		"Those of the packets that a rate limit has dropped."),
	END};
#undef ROW

#define ROW blocklist_row
static const struct figure blocklist_figures[] = {
	LABEL("name", "blocklist", TYPE_NAME, name, "The list."),
	GAUGE("entries", "hopd_blocklist_entries", sizes.entries,
		"Addresses and prefixes that are on the list."),
	COUNTER("dropped_by_source", "hopd_blocklist_source_dropped_frames_total", by_source,
		"Frames dropped because their source is on the list."),
	COUNTER("dropped_by_destination", "hopd_blocklist_destination_dropped_frames_total",
		by_destination, "Frames dropped because their destination is on the list."),
	END};
#undef ROW

const struct section sections[SECTIONS] = {
	[SECTION_ROUTER] = {"", SHAPE_TOP, sizeof(struct router_row), router_figures,
		"hopd_build_info", "Always 1; the label has hopd's version."},
	[SECTION_DROPS] = {"drops", SHAPE_MAP, sizeof(struct named_row), .figures = drop_figures},
	[SECTION_INTERFACES] = {"interfaces", SHAPE_LIST, sizeof(struct interface_row),
		interface_figures, "hopd_interface_info",
		"Always 1; the labels describe the interface."},
	[SECTION_BRIDGES] = {"bridges", SHAPE_LIST, sizeof(struct bridge_row), .figures = bridge_figures},
	[SECTION_QUEUES] = {"queues", SHAPE_LIST, sizeof(struct queue_row), .figures = queue_figures},
	[SECTION_WORKERS] = {"workers", SHAPE_LIST, sizeof(struct worker_row), .figures = worker_figures},
	[SECTION_NEXTHOPS] = {"nexthops", SHAPE_LIST, sizeof(struct nexthop_row),
		.figures = nexthop_figures},
	[SECTION_POOLS] = {"pools", SHAPE_LIST, sizeof(struct pool_row), .figures = pool_figures},
	[SECTION_ROUTES] = {"routes", SHAPE_MAP, sizeof(struct named_row), .figures = route_figures},
	[SECTION_FIB] = {"fib", SHAPE_LIST, sizeof(struct fib_row), .figures = fib_figures},
	[SECTION_NEIGHBORS] = {"neighbors", SHAPE_MAP, sizeof(struct named_row),
		.figures = neighbor_figures},
	[SECTION_FILTER_RULES] = {"filter_rules", SHAPE_LIST, sizeof(struct filter_rule_row),
		.figures = filter_rule_figures},
	[SECTION_BLOCKLISTS] = {"blocklists", SHAPE_LIST, sizeof(struct blocklist_row),
		.figures = blocklist_figures},
	[SECTION_MEMORY] = {"memory", SHAPE_MAP, sizeof(struct named_row), .figures = memory_figures},
};
/* clang-format on */

const char *figure_role_name(const struct figure *figure)
{
	static const char *const names[] = {
		[ROLE_COUNTER] = "counter", [ROLE_GAUGE] = "gauge", [ROLE_HISTOGRAM] = "histogram"};

	return names[figure->role];
}

const char *figure_text(const struct figure *figure, const void *row, struct addr_text *room)
{
	const void *value = figure_in(figure, row);

	if (figure->type == TYPE_TEXT)
		return *(const char *const *)value;
	if (figure->type == TYPE_NAME)
		return *(const char *)value ? value : NULL;
	if (((const struct ip_addr *)value)->family == IP_NONE)
		return NULL;
	*room = ip_addr_text(value);
	return room->s;
}
