#include "api/config/settings_read.h"

#include <stdio.h>

#include "api/config/schema.h"
#include "base/text.h"

struct network_reader {
	struct settings *settings;
	const struct config_places *places;
	const json_t *interface_schema;
	struct keyset addresses; /* the router's own by scope, each with its interface's index */
	struct keyset neighbors; /* by address and interface, each with its index */
	unsigned n_ports;
	struct error *error;
};

#define refuse(r, place, ...) places_refuse((r)->places, place, (r)->error, __VA_ARGS__)

static const char *string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Gives the index that `key` was first seen with, which is `index` if it is new. */
static bool first_seen(struct keyset *seen, const void *key, size_t size, size_t *index,
		       bool *is_new, struct error *error)
{
	uint32_t known = seen->count, id = keyset_add(seen, key, size);

	if (id == KEYSET_NONE)
		return error_no_memory(error);
	size_t *first = keyset_value(seen, id);
	*is_new = seen->count > known;
	if (*is_new)
		*first = *index;
	*index = *first;
	return true;
}

static bool check_has_ipv6(const struct network_reader *r,
			   const struct interface_settings *interface, const char *user,
			   const struct place *place)
{
	if (interface->mtu < MIN_IPV6_MTU)
		return refuse(r, place,
			      "%s needs IPv6, which needs an MTU of at least %d; %s has %u", user,
			      MIN_IPV6_MTU, interface->name, interface->mtu);
	return interface->ipv6 ||
	       refuse(r, place, "%s needs IPv6, which is off on %s; leave out \"ipv6: false\"",
		      user, interface->name);
}

static bool check_host_address(const struct network_reader *r,
			       const struct interface_settings *interface,
			       const struct ip_addr *address, const struct place *place)
{
	bool is_ipv6 = address->family == IP_V6;

	if (!ip_addr_is_unicast(address))
		return refuse(r, place, "%s is not a unicast address; use one outside %s",
			      ip_addr_text(address).s,
			      is_ipv6 ? "::/127 and ff00::/8"
				      : "0.0.0.0/8, 127.0.0.0/8 and 224.0.0.0/3");
	if (is_ipv6 && ip_addr_bits(address) >> 32 == 0xffff)
		return refuse(r, place, "%s stands for an IPv4 address; write it as one",
			      ip_addr_text(address).s);
	return !is_ipv6 || check_has_ipv6(r, interface, ip_addr_text(address).s, place);
}

/* An address is another one in each VRF, and a link-local one on each interface. */
struct scoped_address {
	struct ip_addr address;
	char scope[INTERFACE_NAME_SIZE];
};

static struct scoped_address scoped(const struct ip_addr *address,
				    const struct interface_settings *interface)
{
	struct scoped_address key = {.address = *address};

	memcpy(key.scope, ip_addr_is_link_local(address) ? interface->name : interface->vrf,
	       sizeof(key.scope));
	return key;
}

static bool read_mac(const struct network_reader *r, const json_t *object,
		     const struct place *place, struct mac_addr *mac)
{
	const char *text = string_at(object, "mac");

	if (!text)
		return true;
	if (!mac_addr_parse(text, mac, r->error))
		return false;
	return mac_addr_is_unicast(mac) ||
	       refuse(r, PLACE_KEY(place, "mac"),
		      "%s is not a unicast MAC address; use one that is not zero and starts with "
		      "an even byte, such as 02",
		      text);
}

static bool read_address(struct network_reader *r, struct interface_settings *interface,
			 const char *text, const struct place *place)
{
	size_t owner = interface - r->settings->interfaces.items;
	struct ip_prefix prefix;
	struct ip_addr broadcast;
	bool is_new;

	if (!ip_prefix_parse(text, &prefix, r->error) ||
	    !check_host_address(r, interface, &prefix.addr, place))
		return false;
	if (interface->kind == INTERFACE_LOOPBACK && ip_addr_is_link_local(&prefix.addr))
		return refuse(r, place, "%s is link-local, and a loopback has no link", text);
	if (ip_prefix_broadcast(&prefix, &broadcast) && ip_addr_equal(&broadcast, &prefix.addr))
		return refuse(r, place, "%s is its network's broadcast address; choose a host's",
			      text);
	struct scoped_address key = scoped(&prefix.addr, interface);
	if (!first_seen(&r->addresses, &key, sizeof(key), &owner, &is_new, r->error))
		return false;
	if (!is_new)
		return refuse(r, place, "%s is already an address of %s; give it once",
			      ip_addr_text(&prefix.addr).s,
			      r->settings->interfaces.items[owner].name);
	return array_push(&interface->addresses, prefix) || error_no_memory(r->error);
}

static bool take_name(const struct network_reader *r, const char *name, const struct place *place)
{
	uint32_t first = keyset_add(&r->settings->interface_names, name, strlen(name));

	if (first == KEYSET_NONE)
		return error_no_memory(r->error);
	return first == place->index ||
	       refuse(r, PLACE_KEY(place, "name"),
		      "there is already an interface \"%s\", at %s; rename one", name,
		      places_text(r->places, PLACE_ITEM(place->parent, first)).s);
}

static bool check_own_device(const struct network_reader *r, const char *device,
			     const struct place *place)
{
	array_foreach(other, &r->settings->interfaces)
		if (other->device && is_same_device(other->device, device))
			return refuse(
				r, PLACE_KEY(place, "device"),
				"%.*s is already the device of %s; give each interface its own",
				(int)strcspn(other->device, ","), other->device, other->name);
	return true;
}

static void read_tuning(const json_t *schema, const json_t *object, struct port_tuning *tuning)
{
	const json_t *queue;
	size_t i;

	tuning->speed = json_integer_value(schema_member(schema, object, "speed"));
	tuning->pause =
		settings_index_of(schema_member(schema, object, "pause"), pause_names, PAUSE_KINDS);
	tuning->distribute = json_is_true(schema_member(schema, object, "distribute"));
	json_array_foreach(json_object_get(object, "rss_buckets"), i, queue)
		tuning->buckets[tuning->n_buckets++] = json_integer_value(queue);
}

static bool read_dns_servers(const struct network_reader *r, const json_t *list,
			     const struct place *place, struct advertisement_settings *settings)
{
	const json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		struct ip_addr *server = &settings->dns_servers[settings->n_dns_servers++];
		if (!ip_addr_parse(json_string_value(item), server, r->error))
			return false;
		if (server->family != IP_V6 || !ip_addr_is_unicast(server))
			return refuse(r, PLACE_ITEM(place, i),
				      "%s cannot be advertised; give an IPv6 unicast address",
				      json_string_value(item));
	}
	return true;
}

static bool read_advertisement(const struct network_reader *r, struct interface_settings *interface,
			       const json_t *value, const struct place *place)
{
	static const char *const preferences[PREFERENCES] = {[PREFERENCE_MEDIUM] = "medium",
							     [PREFERENCE_HIGH] = "high",
							     [PREFERENCE_LOW] = "low"};
	struct advertisement_settings *settings = &interface->advertisement;

	if (!value || json_is_false(value))
		return true;
	const json_t *schema = schema_find("/$defs/advertisement", r->error);
	const json_t *lifetime = json_object_get(value, "lifetime");
	if (!schema || !check_has_ipv6(r, interface, "advertising", place))
		return false;
	settings->enabled = true;
	settings->interval = json_integer_value(schema_member(schema, value, "interval"));
	settings->lifetime = lifetime ? json_integer_value(lifetime) : 3 * settings->interval;
	settings->managed = json_is_true(schema_member(schema, value, "managed"));
	settings->other = json_is_true(schema_member(schema, value, "other"));
	settings->preference = settings_index_of(schema_member(schema, value, "preference"),
						 preferences, PREFERENCES);
	if (settings->lifetime && settings->lifetime < settings->interval)
		return refuse(
			r, PLACE_KEY(place, "lifetime"),
			"hosts would lose the router between advertisements; give at least the "
			"interval, %u, or 0 for a router that is no default one",
			settings->interval);
	return read_dns_servers(r, json_object_get(value, "dns"), PLACE_KEY(place, "dns"),
				settings);
}

enum {
	OF_PORT = 1 << INTERFACE_PORT,
	OF_AGGREGATE = 1 << INTERFACE_AGGREGATE,
	OF_VLAN = 1 << INTERFACE_VLAN,
	OF_BRIDGE = 1 << INTERFACE_BRIDGE,
	OF_LINKS = OF_PORT | OF_AGGREGATE | OF_VLAN | OF_BRIDGE,
};

/* The keys that only some kinds have. */
static const struct {
	const char *key;
	unsigned kinds;
} special_keys[] = {
	{"device", OF_PORT},	     {"speed", OF_PORT},
	{"pause", OF_PORT},	     {"distribute", OF_PORT},
	{"rss_buckets", OF_PORT},    {"members", OF_AGGREGATE},
	{"lacp", OF_AGGREGATE},	     {"lacp_rate", OF_AGGREGATE},
	{"min_links", OF_AGGREGATE}, {"parent", OF_VLAN},
	{"vlan", OF_VLAN},	     {"vlan_protocol", OF_VLAN},
	{"bridge", OF_BRIDGE},	     {"ageing", OF_BRIDGE},
	{"max_stations", OF_BRIDGE}, {"mac", OF_PORT | OF_AGGREGATE | OF_BRIDGE},
	{"mtu", OF_LINKS},	     {"router_advertisement", OF_LINKS},
	{"filter", OF_LINKS},	     {"blocklist", OF_LINKS},
	{"urpf", OF_LINKS},	     {"mpls", OF_LINKS},
};

static bool check_keys(const struct network_reader *r, enum interface_kind kind,
		       const json_t *object, const struct place *place)
{
	static const char *const reasons[] = {
		[INTERFACE_PORT] = "a port has a device",
		[INTERFACE_LOOPBACK] = "a loopback has no link",
		[INTERFACE_AGGREGATE] = "an aggregate has members",
		[INTERFACE_VLAN] = "a VLAN has its parent's link",
		[INTERFACE_BRIDGE] = "a bridge joins other interfaces",
	};

	for (size_t i = 0; i < COUNT_OF(special_keys); i++) {
		const char *key = special_keys[i].key;
		if (!(special_keys[i].kinds & 1u << kind) && json_object_get(object, key))
			return refuse(r, PLACE_KEY(place, key),
				      "%s, and so no \"%s\"; leave it out", reasons[kind], key);
	}
	return true;
}

static bool read_port(struct network_reader *r, struct interface_settings *interface,
		      const json_t *object, const struct place *place)
{
	if (!check_own_device(r, string_at(object, "device"), place))
		return false;
	if (++r->n_ports > MAX_PORTS)
		return refuse(r, place, "more than %d interfaces have a device; leave some out",
			      MAX_PORTS);
	read_tuning(r->interface_schema, object, &interface->tuning);
	interface->device = strdup(string_at(object, "device"));
	if (r->places)
		interface->place = strdup(places_text(r->places, PLACE_KEY(place, "device")).s);
	return (interface->device && (!r->places || interface->place)) || error_no_memory(r->error);
}

static bool read_kind(const struct network_reader *r, struct interface_settings *interface,
		      const json_t *object, const struct place *place)
{
	if (json_is_true(json_object_get(object, "loopback")))
		interface->kind = INTERFACE_LOOPBACK;
	else if (json_object_get(object, "device"))
		interface->kind = INTERFACE_PORT;
	else if (json_object_get(object, "bridge"))
		interface->kind = INTERFACE_BRIDGE;
	else if (json_object_get(object, "members"))
		interface->kind = INTERFACE_AGGREGATE;
	else if (json_object_get(object, "parent"))
		interface->kind = INTERFACE_VLAN;
	else
		return refuse(r, place,
			      "the key \"device\" is missing; add it, or \"members\" for an "
			      "aggregate, \"parent\" for a VLAN, \"bridge\" for a bridge, or "
			      "\"loopback: true\"");
	return check_keys(r, interface->kind, object, place);
}

static bool read_link(struct network_reader *r, const json_t *object, const struct place *place)
{
	if (!array_push(&r->settings->interfaces, (struct interface_settings){0}))
		return error_no_memory(r->error);
	struct interface_settings *interface = &r->settings->interfaces.items[place->index];
	snprintf(interface->name, sizeof(interface->name), "%s", string_at(object, "name"));
	const char *vrf = string_at(object, "vrf");
	if (vrf && strcmp(vrf, VRF_MAIN_NAME) != 0)
		snprintf(interface->vrf, sizeof(interface->vrf), "%s", vrf);
	interface->mtu = json_integer_value(schema_member(r->interface_schema, object, "mtu"));
	interface->enabled = json_is_true(schema_member(r->interface_schema, object, "enabled"));
	interface->mpls = json_is_true(schema_member(r->interface_schema, object, "mpls"));
	const char *description = string_at(object, "description");
	if (description && !(interface->description = strdup(description)))
		return error_no_memory(r->error);
	return read_kind(r, interface, object, place) && take_name(r, interface->name, place) &&
	       (interface->kind != INTERFACE_PORT || read_port(r, interface, object, place)) &&
	       read_mac(r, object, place, &interface->mac);
}

/* Once the layers have given each interface its MTU. */
static bool read_addressing(struct network_reader *r, const json_t *object,
			    const struct place *place)
{
	struct interface_settings *interface = &r->settings->interfaces.items[place->index];
	const json_t *addresses = json_object_get(object, "addresses"), *address;
	size_t i;

	interface->ipv6 = json_is_true(schema_member(r->interface_schema, object, "ipv6")) &&
			  interface->mtu >= MIN_IPV6_MTU && !interface->member_of[0] &&
			  !interface->bridged_by[0];
	json_array_foreach(addresses, i, address)
		if (!read_address(r, interface, json_string_value(address),
				  PLACE_ITEM(PLACE_KEY(place, "addresses"), i)))
			return false;
	return read_advertisement(r, interface, json_object_get(object, "router_advertisement"),
				  PLACE_KEY(place, "router_advertisement"));
}

bool settings_has_interface(const struct settings *settings, const char *name)
{
	return keyset_find(&settings->interface_names, name, strlen(name)) != KEYSET_NONE;
}

struct interface_settings *settings_named_interface(const struct settings *settings,
						    const struct config_places *places,
						    const char *name, const struct place *place,
						    struct error *error)
{
	uint32_t position = keyset_find(&settings->interface_names, name, strlen(name));
	struct suggestion suggestion = {.typed = name};

	if (position != KEYSET_NONE)
		return &settings->interfaces.items[position];
	array_foreach(interface, &settings->interfaces)
		suggestion_offer(&suggestion, interface->name);
	error_set(error, ERROR_INVALID, "there is no interface \"%s\"; ", name);
	if (suggestion_is_close(&suggestion))
		error_append(error, "did you mean \"%s\"?", suggestion.best);
	else
		error_append(error, "name one of the interfaces");
	places_blame(places, place, error);
	return NULL;
}

static bool read_neighbor(struct network_reader *r, const json_t *object, const struct place *place)
{
	const struct place *address_place = PLACE_KEY(place, "address");
	const char *address = string_at(object, "address");
	struct neighbor_settings neighbor = {0};
	size_t first = place->index;
	bool is_new;

	snprintf(neighbor.interface, sizeof(neighbor.interface), "%s",
		 string_at(object, "interface"));
	if (!ip_addr_parse(address, &neighbor.address, r->error))
		return false;
	const struct interface_settings *interface =
		settings_named_interface(r->settings, r->places, neighbor.interface,
					 PLACE_KEY(place, "interface"), r->error);
	if (!interface)
		return false;
	if (interface->member_of[0])
		return refuse(r, PLACE_KEY(place, "interface"),
			      "%s is a member of %s, and so has no neighbors; name the aggregate",
			      interface->name, interface->member_of);
	if (interface->bridged_by[0])
		return refuse(r, PLACE_KEY(place, "interface"),
			      "%s is a member of %s, and so has no neighbors; name the bridge",
			      interface->name, interface->bridged_by);
	if (interface->kind == INTERFACE_LOOPBACK)
		return refuse(r, PLACE_KEY(place, "interface"),
			      "%s is a loopback, which has no neighbors", interface->name);
	if (!check_host_address(r, interface, &neighbor.address, address_place))
		return false;
	struct scoped_address key = scoped(&neighbor.address, interface);
	if (keyset_find(&r->addresses, &key, sizeof(key)) != KEYSET_NONE)
		return refuse(r, address_place,
			      "%s is the router's own address; give the neighbor's", address);
	/* Its MAC address is still zero, so it is no part of the key. */
	if (!first_seen(&r->neighbors, &neighbor, sizeof(neighbor), &first, &is_new, r->error))
		return false;
	if (!is_new)
		return refuse(r, address_place, "%s is already a neighbor on %s, at %s; keep one",
			      address, neighbor.interface,
			      places_text(r->places, PLACE_ITEM(place->parent, first)).s);
	return read_mac(r, object, place, &neighbor.mac) &&
	       (array_push(&r->settings->neighbors, neighbor) || error_no_memory(r->error));
}

static bool read_each(struct network_reader *r, const json_t *document, const char *key,
		      bool (*read)(struct network_reader *, const json_t *, const struct place *))
{
	const json_t *list = json_object_get(document, key), *item;
	size_t i;

	json_array_foreach(list, i, item)
		if (!read(r, item, PLACE_ITEM(PLACE_KEY(NULL, key), i)))
			return false;
	return true;
}

bool settings_read_network(struct config *config, const json_t *schema, struct error *error)
{
	struct network_reader r = {
		.settings = &config->settings,
		.places = config->places,
		.interface_schema = json_object_get(schema_property(schema, "interfaces"), "items"),
		.addresses.value_size = sizeof(size_t),
		.neighbors.value_size = sizeof(size_t),
		.error = error,
	};
	bool ok = read_each(&r, config->document, "interfaces", read_link) &&
		  settings_read_layers(config, r.interface_schema, error) &&
		  read_each(&r, config->document, "interfaces", read_addressing) &&
		  read_each(&r, config->document, "neighbors", read_neighbor);

	keyset_clear(&r.addresses);
	keyset_clear(&r.neighbors);
	return ok;
}
