#include "api/kernel/giver.h"

#include <stdlib.h>
#include <sys/param.h>

#include "api/kernel/route_list.h"
#include "api/kernel/rules.h"
#include "base/log.h"
#include "ctrl/host/host.h"

/* A route may expire, or come to be resolved otherwise, with no sign of it in Linux. */
#define INTERVAL SECOND
#define PATIENCE (15 * SECOND)

enum { RUNS_BEFORE_WARNING = 8, REST_FACTOR = 10 };

struct place {
	uint32_t table;
	struct ip_prefix prefix;
	uint16_t zero;
};

struct given {
	uint32_t signature; /* of its legs; 0 if they are not known */
	bool is_marked;	    /* by the dump, or by the run, that is under way */
};

/* The config's prefixes become a list of as many routes, of which some have no legs. */
struct survey {
	const struct giver *giver;
	size_t n_done;
	route_list routes;
	struct route_message defaults[IP_FAMILIES]; /* of the VRF main, from any source */
	struct keyset sources[IP_FAMILIES];
	bool has_failed;
};

void giver_init(struct giver *giver, const struct devices *devices)
{
	*giver = (struct giver){.devices = devices,
				.present.value_size = sizeof(struct given),
				.patient_until = clock_now() + PATIENCE};
}

void giver_destroy(struct giver *giver)
{
	free(giver->prefixes.items);
	keyset_clear(&giver->present);
}

static void add_leg(struct linux_route *route, const struct router *router,
		    const struct interface *interface, const struct path *path, unsigned weight)
{
	struct linux_leg leg = {.ifindex = interface ? host_ifindex(router, interface) : 0,
				.gateway = path->gateway,
				.weight = weight};

	if (!leg.ifindex || route->n_legs == NEXTHOP_MAX_PATHS)
		return;
	if (leg.gateway.family && !interface_is_on_link(interface, &leg.gateway))
		leg.flags = LEG_ONLINK;
	for (unsigned i = 0; i < route->n_legs; i++)
		if (linux_leg_compare(&route->legs[i], &leg) == 0)
			return;
	route->legs[route->n_legs++] = leg;
}

static void add_legs(struct linux_route *route, const struct router *router, hop_id hop,
		     unsigned weight)
{
	const struct nhop_table *nhops = router->plane.nhops;

	if (!nhop_is_usable(nhops, hop))
		return;
	while (!nhop_has_labels(nhops, hop) && nhops->entries[hop].leader)
		hop = nhops->entries[hop].leader;
	/* Linux may have no MPLS, and without its labels a path leads somewhere else. */
	if (nhop_has_labels(nhops, hop))
		return;
	const struct nexthop *nexthop = nhop_describe(nhops, hop);
	if (nexthop->n_paths == 1) {
		add_leg(route, router, router->bindings[hop].interface, nexthop->paths, weight);
		return;
	}
	unsigned n_before = route->n_legs;
	for (int backup = 0; backup <= 1 && route->n_legs == n_before; backup++)
		for (unsigned i = 0; i < nexthop->n_paths; i++)
			if (nexthop->paths[i].backup == backup)
				add_legs(route, router, nhop_member(nhops, hop, i),
					 nexthop->paths[i].weight);
}

/* Its type stays RTN_UNSPEC if the prefix's routes, or those of the config, are all unusable. */
static void resolve(struct linux_route *route, const struct router *router,
		    const struct config_prefix *wanted, bool is_of_config)
{
	const struct rib *rib = &router->rib;
	const struct vrf *vrf = vrf_find(rib, wanted->vrf);
	const struct trie_node *node = vrf ? trie_find(&vrf->trie, &wanted->prefix) : NULL;

	*route = (struct linux_route){.metric = GIVEN_METRIC};
	if (!node)
		return;
	rib_foreach_route(candidate, rib, node)
		if ((!is_of_config || candidate->source == SOURCE_CONFIG) &&
		    nhop_is_usable(rib->nhops, candidate->hop)) {
			route->type = RTN_UNICAST;
			add_legs(route, router, candidate->hop, 1);
			break;
		}
	/* Linux takes no IPv6 multipath route with a bare device. */
	for (unsigned i = 0; node->family == IP_V6 && i < route->n_legs; i++)
		if (!route->legs[i].gateway.family)
			route->n_legs = 1;
	qsort(route->legs, route->n_legs, sizeof(struct linux_leg), linux_leg_compare);
	if (route->n_legs == 1)
		route->legs[0].weight = 1;
}

static void list_sources(struct survey *survey, const struct router *router, bool of_loopbacks)
{
	keyset_foreach(index, &router->interfaces.by_name) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		if (!interface->has_host || interface->vrf != VRF_MAIN ||
		    (interface->kind == INTERFACE_LOOPBACK) != of_loopbacks)
			continue;
		array_foreach(own, &interface->addresses) {
			const struct ip_addr *address = &own->prefix.addr;
			struct keyset *sources = &survey->sources[address->family];
			if (address->family && !ip_addr_is_link_local(address) &&
			    sources->count < RULES_MOST_SOURCES)
				survey->has_failed |= keyset_add(sources, address,
								 sizeof(*address)) == KEYSET_NONE;
		}
	}
}

static void survey_defaults(struct survey *survey, const struct router *router)
{
	for (enum ip_family family = IP_V4; family <= IP_V6; family++)
		resolve(&survey->defaults[family].route, router,
			&(struct config_prefix){VRF_MAIN_NAME, {.addr.family = family}}, false);
	list_sources(survey, router, true);
	list_sources(survey, router, false);
}

static bool survey_routes(struct router *router, void *argument, struct slice *slice)
{
	struct survey *survey = argument;
	const config_prefixes *prefixes = &survey->giver->prefixes;
	struct route_message scratch;

	while (survey->n_done < prefixes->count && slice_step(slice)) {
		resolve(&scratch.route, router, &prefixes->items[survey->n_done++], true);
		survey->has_failed |= !route_list_push(&survey->routes, &scratch.route);
	}
	if (survey->n_done < prefixes->count)
		return false;
	survey_defaults(survey, router);
	return true;
}

static uint32_t signature_of(const struct linux_route *route)
{
	return hash_bytes(0, route->legs, route->n_legs * sizeof(struct linux_leg)) | 1;
}

static struct given *find(const struct giver *giver, struct place place)
{
	uint32_t number = keyset_find(&giver->present, &place, sizeof(place));

	return number == KEYSET_NONE ? NULL : keyset_value(&giver->present, number);
}

static void remember(struct giver *giver, struct place place, uint32_t signature)
{
	uint32_t number = keyset_add(&giver->present, &place, sizeof(place));

	if (number != KEYSET_NONE)
		*(struct given *)keyset_value(&giver->present, number) =
			(struct given){signature, .is_marked = true};
}

static int send_route(struct mnl_socket *requests, struct place place,
		      const struct linux_route *route)
{
	struct route_message message;
	struct netlink_request room;

	message.table = place.table;
	message.prefix = place.prefix;
	message.protocol = PROTOCOL_HOPD;
	memcpy(message.room, route, linux_route_size(route));
	return netlink_ask(requests, route_message_write(&message, &room), NULL, NULL);
}

/* Returns an errno. What Linux is to keep, it marks. */
static int give(struct giver *giver, struct mnl_socket *requests, struct place place,
		const struct linux_route *route)
{
	struct given *given = find(giver, place);

	if (given && (route->n_legs ? given->signature == signature_of(route)
				    : !route->type && clock_now() < giver->patient_until)) {
		given->is_marked = true;
		return 0;
	}
	int failure = route->n_legs ? send_route(requests, place, route) : 0;
	if (route->n_legs && !failure)
		remember(giver, place, signature_of(route));
	return failure;
}

/* Linux's programs use its main table, whichever one is followed. 0 if there is none. */
static uint32_t table_for(const struct giver *giver, const char *vrf)
{
	const struct plan_table *table = plan_table_of(giver->devices->plan, vrf);

	return strcmp(vrf, VRF_MAIN_NAME) == 0 ? RT_TABLE_MAIN : table ? table->id : 0;
}

static void give_all(struct giver *giver, struct mnl_socket *requests, const route_list *routes)
{
	const struct config_prefix *wanted = giver->prefixes.items;
	size_t n_failures = 0;

	route_list_foreach(route, routes->items, routes->count) {
		struct place place = {table_for(giver, wanted->vrf), wanted->prefix, 0};
		int failure = place.table ? give(giver, requests, place, route) : 0;
		/* A TAP may lag a moment behind its interface, so only a repeat is worth a word. */
		if (failure && !n_failures++ && giver->n_failed_runs == RUNS_BEFORE_WARNING)
			log_warning("Linux refuses the config's route for %s: %s",
				    ip_prefix_text(&wanted->prefix).s, strerror(failure));
		wanted++;
	}
	giver->n_failed_runs = n_failures ? giver->n_failed_runs + 1 : 0;
}

static struct place place_of_default(enum ip_family family)
{
	return (struct place){.table = RULES_TABLE, .prefix.addr.family = family};
}

static void give_default(struct giver *giver, struct mnl_socket *requests, struct survey *survey,
			 enum ip_family family)
{
	struct keyset *sources = &survey->sources[family];

	give(giver, requests, place_of_default(family), &survey->defaults[family].route);
	const struct given *given = find(giver, place_of_default(family));
	if (!given || !given->is_marked)
		keyset_clear(sources);
	bool wants_rules = sources->count > 0;
	if (!wants_rules && giver->is_without_rules[family])
		return;
	int failure = rules_mend(requests, family, sources);
	giver->is_without_rules[family] = !wants_rules && !failure;
	if (failure && wants_rules && !giver->has_warned_of_rules) {
		log_warning("Linux refuses the rules for hopd's default route: %s",
			    strerror(failure));
		giver->has_warned_of_rules = true;
	}
}

size_t giver_count(const struct giver *giver)
{
	return giver->present.count - (find(giver, place_of_default(IP_V4)) != NULL) -
	       (find(giver, place_of_default(IP_V6)) != NULL);
}

void giver_run(struct giver *giver, struct control *control, struct mnl_socket *requests)
{
	struct survey survey = {.giver = giver};
	uint64_t start = clock_now();

	control_call(control, survey_routes, &survey);
	if (!survey.has_failed) {
		giver_unmark(giver);
		give_all(giver, requests, &survey.routes);
		give_default(giver, requests, &survey, IP_V4);
		give_default(giver, requests, &survey, IP_V6);
		keyset_foreach(number, &giver->present)
			if (!((struct given *)keyset_value(&giver->present, number))->is_marked) {
				send_route(
					requests,
					*(const struct place *)keyset_key(&giver->present, number),
					&(struct linux_route){.metric = GIVEN_METRIC});
				keyset_remove(&giver->present, number);
			}
	}
	free(survey.routes.items);
	keyset_clear(&survey.sources[IP_V4]);
	keyset_clear(&survey.sources[IP_V6]);
	uint64_t now = clock_now();
	giver->due = now + MAX(INTERVAL, REST_FACTOR * (now - start));
}

/* Another hopd in the namespace has TAPs of its own, and its routes are left to it. */
static bool is_given(const struct giver *giver, const struct route_message *message)
{
	const struct linux_route *route = &message->route;

	return message->protocol == PROTOCOL_HOPD && route->metric == GIVEN_METRIC &&
	       route->n_legs &&
	       devices_interface(giver->devices,
				 devices_find(giver->devices, route->legs[0].ifindex));
}

void giver_note_event(struct giver *giver, const struct route_message *message)
{
	struct place place = {message->table, message->prefix, 0};

	if (message->route.metric == GIVEN_METRIC &&
	    (is_given(giver, message) || find(giver, place))) {
		remember(giver, place, 0);
		giver->due = 0;
	}
}

void giver_unmark(struct giver *giver)
{
	keyset_foreach(number, &giver->present)
		((struct given *)keyset_value(&giver->present, number))->is_marked = false;
}

void giver_note_dumped(struct giver *giver, const struct route_message *message)
{
	if (is_given(giver, message))
		remember(giver, (struct place){message->table, message->prefix, 0},
			 signature_of(&message->route));
}

void giver_sweep(struct giver *giver)
{
	keyset_foreach(number, &giver->present)
		if (!((struct given *)keyset_value(&giver->present, number))->is_marked)
			keyset_remove(&giver->present, number);
	giver->due = 0;
}
