#include "ctrl/connected.h"

#include "ctrl/nd/groups.h"
#include "ctrl/shortage.h"

/* Above the metric of any route that the config's addresses make. */
enum { VIRTUAL_METRIC = INTERFACE_LIMIT };

struct builder {
	struct route_batch *batch;
	struct keyset uses; /* of each prefix in each VRF so far */
	uint16_t vrf;	    /* in the batch, of the interface at hand */
	uint32_t first_metric;
	struct error *error;
};

/* A prefix that several interfaces have gets rising metrics, so the first that is up wins. */
static bool add_route(struct builder *builder, struct ip_prefix prefix, enum nexthop_type type,
		      const char *interface)
{
	union nexthop_room room = {
		.nexthop = {type, .n_paths = type == NEXTHOP_UNICAST, .vrf = builder->vrf}};
	struct {
		struct ip_prefix prefix;
		uint16_t vrf;
	} place = {prefix, builder->vrf};
	uint32_t id = keyset_add(&builder->uses, &place, sizeof(place));

	if (id == KEYSET_NONE)
		return error_no_memory(builder->error);
	struct route_change change = {.prefix = prefix,
				      .vrf = builder->vrf,
				      .metric = builder->first_metric +
						(*(uint32_t *)keyset_value(&builder->uses, id))++};
	room.nexthop.paths[0].weight = 1;
	memcpy(room.nexthop.paths[0].interface, interface, strlen(interface));
	return route_batch_intern(builder->batch, &room.nexthop, &change.nexthop, builder->error) &&
	       route_batch_add(builder->batch, &change, builder->error);
}

static bool has_network(const struct ip_prefix *own)
{
	return own->len < ip_family_bits(own->addr.family) && !ip_addr_is_link_local(&own->addr);
}

static bool add_network(struct builder *builder, const struct ip_prefix *own, const char *interface)
{
	struct ip_addr broadcast, anycast;

	return add_route(builder, ip_prefix_network(own), NEXTHOP_UNICAST, interface) &&
	       (!ip_prefix_broadcast(own, &broadcast) ||
		add_route(builder, ip_prefix_of_host(&broadcast), NEXTHOP_BROADCAST, "")) &&
	       (!subnet_router_anycast(own, &anycast) ||
		add_route(builder, ip_prefix_of_host(&anycast), NEXTHOP_LOCAL, ""));
}

static bool add_networks(struct builder *builder, const struct interface_settings *interface)
{
	struct keyset seen = {0};
	bool added = true;

	array_foreach(own, &interface->addresses) {
		struct ip_prefix network = ip_prefix_network(own);
		if (!has_network(own) ||
		    keyset_find(&seen, &network, sizeof(network)) != KEYSET_NONE)
			continue;
		added = added &&
			(keyset_add(&seen, &network, sizeof(network)) != KEYSET_NONE ||
			 error_no_memory(builder->error)) &&
			add_network(builder, own, interface->name);
	}
	keyset_clear(&seen);
	return added;
}

static bool add_withdrawals(struct builder *builder, const struct route_batch *previous)
{
	array_foreach(old, &previous->changes) {
		struct route_change change = {.prefix = old->prefix,
					      .flags = ROUTE_WITHDRAW,
					      .nexthop = ROUTE_ANY_NEXTHOP,
					      .metric = old->metric};
		if (!(old->flags & ROUTE_WITHDRAW) &&
		    !(route_batch_vrf(builder->batch, route_batch_vrf_name(previous, old->vrf),
				      &change.vrf, builder->error) &&
		      route_batch_add(builder->batch, &change, builder->error)))
			return false;
	}
	return true;
}

static bool enter_vrf(struct builder *builder, const struct interface_settings *interface)
{
	return route_batch_vrf(builder->batch, interface->vrf[0] ? interface->vrf : VRF_MAIN_NAME,
			       &builder->vrf, builder->error);
}

static bool add_all(struct builder *builder, const struct settings *settings)
{
	array_foreach(interface, &settings->interfaces)
		array_foreach(own, &interface->addresses)
			if (interface->enabled && !ip_addr_is_link_local(&own->addr) &&
			    !(enter_vrf(builder, interface) &&
			      add_route(builder, ip_prefix_of_host(&own->addr), NEXTHOP_LOCAL, "")))
				return false;
	array_foreach(interface, &settings->interfaces)
		if (interface->enabled && interface->kind != INTERFACE_LOOPBACK &&
		    !(enter_vrf(builder, interface) && add_networks(builder, interface)))
			return false;
	return true;
}

struct route_batch *connected_routes(const struct settings *settings,
				     const struct route_batch *previous, struct error *error)
{
	struct builder builder = {
		route_batch_create(), {.value_size = sizeof(uint32_t)}, .error = error};
	bool built = (builder.batch || error_no_memory(error)) &&
		     route_batch_set_origin(builder.batch, "connected route ", error) &&
		     (!previous || add_withdrawals(&builder, previous)) &&
		     add_all(&builder, settings) &&
		     route_batch_seal(builder.batch, REPEATS_LAST_WINS, error);

	keyset_clear(&builder.uses);
	if (built)
		return builder.batch;
	route_batch_free(builder.batch);
	return NULL;
}

static bool add_by_state(struct builder *builder, const struct own_address *own)
{
	struct route_change withdrawal = {.prefix = ip_prefix_of_host(&own->prefix.addr),
					  .flags = ROUTE_WITHDRAW,
					  .vrf = builder->vrf,
					  .nexthop = ROUTE_ANY_NEXTHOP};

	return own->state == ADDRESS_DUPLICATE
		       ? route_batch_add(builder->batch, &withdrawal, builder->error)
		       : add_route(builder, withdrawal.prefix, NEXTHOP_LOCAL, "");
}

static bool add_checked_addresses(struct builder *builder, const struct router *router)
{
	keyset_foreach(index, &router->interfaces.by_name) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		const char *vrf = vrf_at(&router->rib, interface->vrf)->name;
		array_foreach(own, &interface->addresses)
			if (interface->enabled && own->prefix.addr.family == IP_V6 &&
			    !own->is_virtual && !ip_addr_is_link_local(&own->prefix.addr) &&
			    !(route_batch_vrf(builder->batch, vrf, &builder->vrf, builder->error) &&
			      add_by_state(builder, own)))
				return false;
	}
	return true;
}

static bool put_into_effect(struct rib *rib, const struct route_batch *batch, struct error *error)
{
	struct slice whole = {.deadline = NO_DEADLINE};
	struct rib_update update;

	if (!rib_update_begin(&update, rib, "connected", batch, false, error))
		return false;
	bool is_planned = rib_update_plan(&update, &whole, error) == PROGRESS_DONE;
	while (is_planned && !rib_update_apply(&update, &whole))
		shortage_wait(rib->nhops->rcu);
	rib_update_end(&update);
	return is_planned;
}

bool connected_follow_duplicates(struct router *router)
{
	struct error error;
	struct builder builder = {
		route_batch_create(), {.value_size = sizeof(uint32_t)}, .error = &error};
	bool done = builder.batch && add_checked_addresses(&builder, router) &&
		    route_batch_seal(builder.batch, REPEATS_LAST_WINS, &error) &&
		    put_into_effect(&router->rib, builder.batch, &error);

	keyset_clear(&builder.uses);
	route_batch_free(builder.batch);
	return done;
}

static bool is_first_on_its_network(const struct interface *interface,
				    const struct own_address *own)
{
	for (const struct own_address *other = interface->addresses.items; other < own; other++)
		if (other->prefix.len == own->prefix.len &&
		    ip_prefix_contains(&other->prefix, &own->prefix.addr))
			return false;
	return true;
}

static bool add_virtual(struct builder *builder, const struct router *router)
{
	keyset_foreach(index, &router->interfaces.by_name) {
		const struct interface *interface = interfaces_at(&router->interfaces, index);
		array_foreach(own, &interface->addresses) {
			if (!own->is_virtual || !interface->enabled ||
			    ip_addr_is_link_local(&own->prefix.addr))
				continue;
			if (!route_batch_vrf(builder->batch,
					     vrf_at(&router->rib, interface->vrf)->name,
					     &builder->vrf, builder->error) ||
			    !add_route(builder, ip_prefix_of_host(&own->prefix.addr), NEXTHOP_LOCAL,
				       "") ||
			    (has_network(&own->prefix) && is_first_on_its_network(interface, own) &&
			     !add_network(builder, &own->prefix, interface->name)))
				return false;
		}
	}
	return true;
}

void connected_follow_virtual(struct router *router)
{
	struct error error;
	struct builder builder = {route_batch_create(),
				  {.value_size = sizeof(uint32_t)},
				  .first_metric = VIRTUAL_METRIC,
				  .error = &error};
	bool done =
		builder.batch &&
		(!router->virtual_routes || add_withdrawals(&builder, router->virtual_routes)) &&
		add_virtual(&builder, router) &&
		route_batch_seal(builder.batch, REPEATS_LAST_WINS, &error) &&
		(!builder.batch->changes.count ||
		 put_into_effect(&router->rib, builder.batch, &error));

	keyset_clear(&builder.uses);
	route_batch_free(done ? router->virtual_routes : builder.batch);
	if (done)
		router->virtual_routes = builder.batch;
	router->has_virtual_route_news = !done;
}
