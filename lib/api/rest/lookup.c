/* /v1/lookup: what the workers would do with an address or a label, and why. */
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/rest/listed_route.h"
#include "api/routes/route_json.h"
#include "ctrl/resolver.h"
#include "forward/verdict.h"

enum { MOST_BEATEN = 1000, MOST_PATHS = 1000 };

struct lookup {
	const struct router *router;
	struct ip_addr address;
	const char *vrf;
	unsigned n_paths; /* described so far: groups behind groups multiply */
	json_t *answer;
	struct error *error;
};

static json_t *describe_route(const struct rib *rib, const struct vrf *vrf,
			      const struct trie_node *node, const struct rib_route *route)
{
	struct listed_route listed = listed_route_of(rib, node, route, time(NULL));
	json_t *object =
		route_json_format(vrf->name, &listed.prefix, nhop_describe(rib->nhops, route->hop),
				  listed.metric, listed.seconds_left);

	json_object_update_new(object,
			       json_pack("{ss sb sb}", "source",
					 sources_name(&rib->sources, route->source), "selected",
					 listed.selected, "usable", listed.usable));
	return object;
}

static json_t *describe_paths(struct lookup *lookup, hop_id hop);

/* The route that a recursive next hop's gateway is reached through, and its paths. */
static json_t *describe_recursion(struct lookup *lookup, hop_id member)
{
	const struct rib *rib = &lookup->router->rib;
	hop_id hop =
		nhop_has_labels(rib->nhops, member) ? rib->nhops->entries[member].leader : member;
	const struct vrf *vrf = resolver_gateway_vrf(lookup->router, hop);
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	hop_id leader = rib->nhops->entries[hop].leader;

	if (!leader || !vrf || lookup->n_paths >= MOST_PATHS)
		return NULL;
	unsigned n_matches = trie_matches(
		&vrf->trie, &nhop_describe(rib->nhops, hop)->paths[0].gateway, matches);
	for (unsigned i = 0; i < n_matches; i++)
		rib_foreach_route(route, rib, matches[i])
			if (route->hop == leader)
				return json_pack("{so so}", "route",
						 describe_route(rib, vrf, matches[i], route),
						 "paths", describe_paths(lookup, leader));
	return NULL;
}

/* Of a path that leads to no one interface. */
static const char *indirect_state(const struct nhop_table *nhops, hop_id hop)
{
	if (!nhop_is_usable(nhops, hop))
		return "unusable";
	return nhop_adjacency(nhops, hop)->action == ACTION_LOOKUP ? "vrf" : "multipath";
}

static json_t *describe_path(struct lookup *lookup, hop_id hop, unsigned number)
{
	const struct router *router = lookup->router;
	const struct nhop_table *nhops = router->plane.nhops;
	const struct path *path = &nhop_describe(nhops, hop)->paths[number];
	hop_id member = nhop_member(nhops, hop, number), origin = nhop_origin(nhops, member);
	const struct interface *interface = router->bindings[origin].interface;
	const struct neighbor *neighbor = router->bindings[origin].neighbor;

	lookup->n_paths++;
	if (interface && !neighbor)
		neighbor = neighbors_find(&router->neighbors, interface->index, &lookup->address);
	const char *state = neighbor ? neighbor_state_names[neighbor->state] : "unknown";
	const char *named = path->interface[0] ? path->interface : NULL;
	return json_pack(
		"{ss? ss? si sf ss ss? so so* so* so*}", "via",
		path->gateway.family ? ip_addr_text(&path->gateway).s : NULL, "dev",
		interface ? interface->name : named, "weight", path->weight, "share",
		nhop_share(nhops, hop, number), "state",
		interface ? state : indirect_state(nhops, member), "mac",
		neighbor && neighbor_has_mac(neighbor) ? mac_addr_text(&neighbor->mac).s : NULL,
		"mtu", interface ? json_integer(interface->mtu) : json_null(), "labels",
		route_json_labels(&path->labels), "backup", path->backup ? json_true() : NULL,
		"through", describe_recursion(lookup, member));
}

static json_t *describe_paths(struct lookup *lookup, hop_id hop)
{
	const struct nhop_table *nhops = lookup->router->plane.nhops;
	json_t *paths = json_array();

	for (unsigned i = 0; hop != HOP_NONE && i < nhop_describe(nhops, hop)->n_paths; i++)
		json_collect(&paths, describe_path(lookup, hop, i));
	return paths;
}

/* Of 169.254/16, only the router's own addresses are served (RFC 3927, section 7). */
static bool is_looked_up(const struct rib *rib, const struct vrf *vrf,
			 const struct ip_addr *address)
{
	if (address->family == IP_LABEL)
		return true;
	if (ip_addr_is_ipv4_link_local(address))
		return nhop_adjacency(rib->nhops, fib_lookup(&vrf->fib, address))->action ==
		       ACTION_LOCAL;
	return !ip_addr_is_martian(address) && !ip_addr_has_link_scope(address);
}

static const char *action_of(const struct rib *rib, const struct vrf *vrf,
			     const struct ip_addr *address, hop_id hop)
{
	if (!is_looked_up(rib, vrf, address))
		return ip_addr_has_link_scope(address) ? "link_local" : "martian";
	if (hop == HOP_NONE)
		return "no_route";
	enum nexthop_type type = nhop_describe(rib->nhops, hop)->type;
	return type == NEXTHOP_UNICAST ? "forward" : nexthop_type_names[type];
}

/* What follows a pop depends on the packet within. */
static const char *action_for_label(uint32_t label, const struct adjacency *adjacency,
				    const char *of_route)
{
	if (label == LABEL_IPV4_NULL || label == LABEL_IPV6_NULL ||
	    adjacency->action == ACTION_LOOKUP)
		return "pop";
	return label < LABEL_FIRST ? "reserved_label" : of_route;
}

/* The action and paths are from the workers' own table; the RIB tells how they came about. */
static json_t *explain(struct lookup *lookup, const struct vrf *vrf, unsigned n_crossings)
{
	const struct ip_addr *address = &lookup->address;
	const struct rib *rib = &lookup->router->rib;
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	unsigned n_matches = trie_matches(&vrf->trie, address, matches);
	bool is_routable = is_looked_up(rib, vrf, address);
	hop_id hop =
		is_routable ? nhop_of_route(rib->nhops, fib_lookup(&vrf->fib, address)) : HOP_NONE;
	const struct adjacency *adjacency = nhop_adjacency(rib->nhops, hop);
	const char *action = action_of(rib, vrf, address, hop);
	json_t *winner = NULL, *beaten = json_array(), *then = NULL;

	for (unsigned i = 0; i < n_matches; i++)
		rib_foreach_route(route, rib, matches[i]) {
			if (is_routable && !winner && nhop_is_usable(rib->nhops, route->hop))
				winner = describe_route(rib, vrf, matches[i], route);
			else if (json_array_size(beaten) < MOST_BEATEN)
				json_collect(&beaten, describe_route(rib, vrf, matches[i], route));
		}
	bool is_label = address->family == IP_LABEL;
	uint32_t label = label_of_bits(ip_addr_bits(address));
	if (is_label) {
		action = action_for_label(label, adjacency, action);
	} else if (adjacency->action == ACTION_LOOKUP) {
		if (n_crossings < MOST_VRF_CROSSINGS)
			then = explain(lookup, vrf_at(rib, adjacency->vrf), n_crossings + 1);
		action = then ? json_text(then, "action") : "vrf_loop";
	}
	return json_pack("{ss* so* ss* ss so? so so so*}", "address",
			 is_label ? NULL : ip_addr_text(address).s, "label",
			 is_label ? json_integer(label) : NULL, "vrf",
			 vrf == rib->main && !n_crossings ? NULL : vrf->name, "action", action,
			 "route", winner, "beat", beaten, "paths", describe_paths(lookup, hop),
			 "then", then);
}

static bool look_up(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct lookup *lookup = argument;
	const struct vrf *vrf = vrf_require(&router->rib, lookup->vrf, lookup->error);

	lookup->router = router;
	if (vrf)
		lookup->answer = explain(lookup, vrf, 0);
	return true;
}

static bool read_address(struct request *request, struct lookup *lookup)
{
	const char *word = request_query(request, "address");
	struct ip_prefix label;

	if (!label_is_meant(word))
		return request_address(request, "address", &lookup->address);
	if (!request_prefix(request, "address", &label))
		return false;
	lookup->address = label.addr;
	lookup->vrf = VRF_MAIN_NAME; /* the interfaces of all VRFs share its labels */
	return true;
}

json_t *get_lookup(struct request *request)
{
	struct lookup lookup = {.vrf = request_query(request, "vrf") ?: VRF_MAIN_NAME,
				.error = &request->error};

	if (request_required(request, "address") && read_address(request, &lookup))
		control_call(request->control, look_up, &lookup);
	return lookup.answer;
}
