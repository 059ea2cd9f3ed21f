#include "api/rest/trace_steps.h"

#include "api/routes/route_json.h"
#include "ctrl/filters.h"
#include "ctrl/snoop/snooping.h"
#include "forward/bridge/bridge.h"

const char *const trace_step_names[SNOOP_EVENTS] = {
	[SNOOP_RECEIVED] = "received",
	[SNOOP_DEALT] = "dealt",
	[SNOOP_HELD] = "held",
	[SNOOP_ANSWERED] = "answered",
	[SNOOP_AWAITS_FRAGMENTS] = "reassembling",
	[SNOOP_FLOODED] = "flooded",
	[SNOOP_SENT] = "sent",
	[SNOOP_DROPPED] = "dropped",
	[SNOOP_DELIVERED] = "delivered",
	[SNOOP_TO_LINUX] = "to_linux",
	[SNOOP_FRAGMENTED] = "fragmented",
};

static const char *name_of(const struct interface *interface)
{
	return interface ? interface->name : NULL;
}

static json_t *number_if(bool is_known, json_int_t number)
{
	return is_known ? json_integer(number) : NULL;
}

json_t *trace_describe_frame(const struct snoop_record *record)
{
	const struct ethernet *ethernet = (const void *)record->frame;
	struct frame_summary frame = explain_frame(record);
	bool is_ip = frame.source.family != IP_NONE;

	if (!frame.has_ethernet)
		return json_pack("{si}", "size", record->frame_size);
	json_t *vlans = json_array();
	for (unsigned i = 0; i < frame.n_tags; i++)
		json_array_append_new(vlans, json_integer(frame.tags[i] % VLAN_IDS));
	return json_pack("{si ss ss so si so* so* ss* ss* so* so* so* so*}", "size",
			 record->frame_size, "source_mac", mac_addr_text(&ethernet->source).s,
			 "destination_mac", mac_addr_text(&ethernet->destination).s, "vlans", vlans,
			 "ethertype", frame.type, "labels", route_json_labels(&frame.labels),
			 "label_ttl", number_if(frame.labels.count, frame.label_ttl), "source",
			 is_ip ? ip_addr_text(&frame.source).s : NULL, "destination",
			 is_ip ? ip_addr_text(&frame.destination).s : NULL, "protocol",
			 number_if(is_ip, frame.protocol), "ttl", number_if(is_ip, frame.ttl),
			 "source_port", number_if(frame.has_ports, frame.source_port),
			 "destination_port", number_if(frame.has_ports, frame.destination_port));
}

static void add(json_t *steps, const char *name, json_t *members)
{
	json_t *step = json_pack("{ss}", "step", name);

	json_object_update_new(step, members);
	json_array_append_new(steps, step);
}

/* The FIB knows no prefixes, so the RIB names them: if it still has the next hop that was used. */
static bool add_routes(json_t *steps, const struct rib *rib, const struct snoop_way *way,
		       const struct frame_summary *frame)
{
	const struct vrf *vrf = vrf_at(rib, way->vrf);

	for (unsigned n_crossings = 0; vrf && n_crossings <= MOST_VRF_CROSSINGS; n_crossings++) {
		struct ip_addr key = explain_key(frame, n_crossings);
		bool is_label = key.family == IP_LABEL;
		vrf = is_label ? rib->main : vrf;
		const struct trie_node *node = explain_prefix(vrf, &key);
		const struct rib_route *route = node ? rib_selected(rib, node) : NULL;
		if (!n_crossings && (node ? node->hop : HOP_NONE) != way->hop) {
			add(steps, "route",
			    json_pack("{ss sb}", "vrf", vrf->name, "changed", true));
			return false;
		}
		if (!route) {
			add(steps, "route", json_pack("{ss sn}", "vrf", vrf->name, "prefix"));
			break;
		}
		struct ip_prefix prefix = trie_node_prefix(node);
		const struct nexthop *nexthop = nhop_describe(rib->nhops, route->hop);
		add(steps, "route",
		    json_pack("{ss ss* so* so* ss ss si}", "vrf", vrf->name, "prefix",
			      is_label ? NULL : ip_prefix_text(&prefix).s, "label",
			      number_if(is_label, label_of_bits(node->bits)), "labels",
			      nexthop->n_paths == 1 ? route_json_labels(&nexthop->paths[0].labels)
						    : NULL,
			      "source", sources_name(&rib->sources, route->source), "type",
			      nexthop_type_names[nexthop->type], "paths", nexthop->n_paths));
		const struct adjacency *adjacency = nhop_adjacency(rib->nhops, node->hop);
		vrf = adjacency->action == ACTION_LOOKUP ? vrf_at(rib, adjacency->vrf) : NULL;
	}
	return true;
}

static void add_bridging(json_t *steps, const struct router *router, const struct snoop_way *way)
{
	static const char *const targets[BRIDGE_ACTIONS] = {[BRIDGE_TO_MEMBER] = "member",
							    [BRIDGE_TO_ROUTER] = "router",
							    [BRIDGE_FLOOD] = "all",
							    [BRIDGE_FLOOD_AND_KEEP] =
								    "all_and_router"};
	const struct interface *member =
		way->bridge_action == BRIDGE_TO_MEMBER
			? snooping_interface(router, router->plane.inlets[way->member].serial)
			: NULL;

	if (targets[way->bridge_action])
		add(steps, "bridge",
		    json_pack("{ss? ss ss*}", "bridge",
			      name_of(snooping_interface(router,
							 router->plane.inlets[way->bridge].serial)),
			      "to", targets[way->bridge_action], "interface", name_of(member)));
}

static void add_ruling(json_t *steps, const struct router *router, struct filter_ruling ruling,
		       const char *direction)
{
	const struct filter *filter;

	if (!ruling.filter)
		return;
	for (uint32_t i = 0;
	     (filter = filters_at(router, i)) && filter_serial(filter) != ruling.filter; i++)
		;
	add(steps, "filter",
	    filter ? json_pack("{ss ss ss ss}", "direction", direction, "filter",
			       filter_name(filter), "rule", filter_name_rule(filter, ruling.rule).s,
			       "action", filter_action_names[filter_action_of(filter, ruling.rule)])
		   : json_pack("{ss sn}", "direction", direction, "filter"));
}

static int core_of(const struct router *router, const struct snoop_record *record)
{
	return router->layout.worker_cores[record->thread];
}

static void add_arrival(json_t *steps, const struct router *router,
			const struct snoop_record *record)
{
	const struct snoop_way *way = &record->way;
	const struct vrf *vrf = vrf_at(&router->rib, way->vrf);
	struct frame_summary frame = explain_frame(record);
	struct departure departure = explain_departure(router, way, &frame.destination);

	add(steps, "received",
	    json_pack("{ss? ss? ss? si si}", "interface",
		      name_of(snooping_interface(router, record->interface)), "port",
		      name_of(router->interfaces.by_port[record->port]), "vrf",
		      vrf ? vrf->name : NULL, "core", core_of(router, record), "queue",
		      record->detail));
	add_bridging(steps, router, way);
	add_ruling(steps, router, way->ruling_in, "in");
	if (way->was_looked_up && add_routes(steps, &router->rib, way, &frame) &&
	    departure.interface)
		add(steps, "next_hop",
		    json_pack("{ss ss}", "via", ip_addr_text(&departure.neighbor).s, "interface",
			      departure.interface->name));
	add_ruling(steps, router, way->ruling_out, "out");
}

/* The interface that the frame's own tags name. */
static json_t *describe_departure(const struct router *router, const struct snoop_record *record)
{
	const struct interface *port = router->interfaces.by_port[record->port];
	const struct interface *interface = port && port->member_of ? port->member_of : port;
	struct frame_summary frame = explain_frame(record);

	for (unsigned i = 0; interface && i < frame.n_tags; i++) {
		inlet word = interface->vlans ? interface->vlans[frame.tags[i] % VLAN_IDS] : 0;
		interface = word ? interfaces_at(&router->interfaces, inlet_interface(word)) : NULL;
	}
	return json_pack("{ss? ss? si si so}", "interface", name_of(interface), "port",
			 name_of(port), "core", core_of(router, record), "queue", record->detail,
			 "packet", trace_describe_frame(record));
}

static json_t *describe(const struct router *router, const struct snoop_record *record)
{
	uint32_t detail = record->detail;

	switch (record->event) {
	case SNOOP_DEALT:
		return json_pack("{si}", "core", core_of(router, record));
	case SNOOP_SENT:
		return describe_departure(router, record);
	case SNOOP_DROPPED:
		return json_pack("{ss ss ss}", "reason", drop_descriptions[detail].name, "meaning",
				 drop_descriptions[detail].meaning, "by",
				 record->thread == router->crew.count ? "control" : "worker");
	case SNOOP_FLOODED:
		return json_pack("{si}", "members", detail);
	case SNOOP_FRAGMENTED:
		return json_pack("{si}", "mtu", detail);
	case SNOOP_ANSWERED:
		if (detail == SNOOP_ANSWER_ARP)
			return json_pack("{ss}", "with", "arp");
		return json_pack("{ss si si}", "with",
				 explain_frame(record).source.family == IP_V6 ? "icmpv6" : "icmp",
				 "type", detail >> 8, "code", detail & UINT8_MAX);
	default:
		return json_object();
	}
}

void trace_add_steps(json_t *steps, const struct router *router, const struct snoop_record *record)
{
	if (record->event == SNOOP_RECEIVED)
		add_arrival(steps, router, record);
	else
		add(steps, trace_step_names[record->event], describe(router, record));
}
