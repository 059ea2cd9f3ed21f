/* Aggregates, VLANs and bridges: what they are made of, and what they pass on. */
#include "api/config/schema.h"
#include "api/config/settings_read.h"
#include "nhop/adjacency.h"

struct layers_reader {
	struct settings *settings;
	const struct config_places *places;
	const json_t *objects, *schema;
	struct keyset tags; /* by parent and id, each with its VLAN's name */
	struct error *error;
};

#define refuse(r, place, ...) places_refuse((r)->places, place, (r)->error, __VA_ARGS__)

#define PLACE_OF(r, interface, key)                                                                \
	PLACE_KEY(PLACE_ITEM(PLACE_KEY(NULL, "interfaces"), position_of(r, interface)), key)

static size_t position_of(const struct layers_reader *r, const struct interface_settings *interface)
{
	return interface - r->settings->interfaces.items;
}

/* NULL if the key was left out. */
static const json_t *given(const struct layers_reader *r,
			   const struct interface_settings *interface, const char *key)
{
	return json_object_get(json_array_get(r->objects, position_of(r, interface)), key);
}

static const json_t *given_or_default(const struct layers_reader *r,
				      const struct interface_settings *interface, const char *key)
{
	return schema_member(r->schema, json_array_get(r->objects, position_of(r, interface)), key);
}

static bool has_word(const struct layers_reader *r, const struct interface_settings *interface,
		     const char *key, const char *word)
{
	return strcmp(json_string_value(given_or_default(r, interface, key)), word) == 0;
}

static struct interface_settings *named(const struct layers_reader *r, const json_t *name,
					const struct place *place)
{
	return settings_named_interface(r->settings, r->places, json_string_value(name), place,
					r->error);
}

/* Such is what a change leaves of a setting that it has turned off. */
static bool says_nothing(const struct layers_reader *r, const struct interface_settings *interface,
			 const char *key)
{
	const json_t *value = given(r, interface, key);

	return !value || json_is_false(value) ||
	       json_equal(value, schema_member(r->schema, NULL, key)) ||
	       (json_is_array(value) && json_array_size(value) == 0) ||
	       (json_is_object(value) && json_object_size(value) == 0 &&
		strcmp(key, "filter") == 0);
}

static bool check_bare(const struct layers_reader *r, const struct interface_settings *member,
		       const struct interface_settings *owner)
{
	static const char *const keys[] = {"addresses", "host",	  "router_advertisement",
					   "vrf",	"filter", "blocklist",
					   "urpf",	"mpls"};

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!says_nothing(r, member, keys[i]))
			return refuse(r, PLACE_OF(r, member, keys[i]),
				      "%s is a member of %s, and so has no \"%s\" of its own; move "
				      "that to %s",
				      member->name, owner->name, keys[i], owner->name);
	}
	return true;
}

static bool check_same_mtu(const struct layers_reader *r, const struct interface_settings *member,
			   const struct interface_settings *aggregate)
{
	return !given(r, member, "mtu") || member->mtu == aggregate->mtu ||
	       refuse(r, PLACE_OF(r, member, "mtu"),
		      "%s is a member of %s, and so has its MTU of %u; give the MTU there alone",
		      member->name, aggregate->name, aggregate->mtu);
}

static bool read_member(const struct layers_reader *r, const struct interface_settings *aggregate,
			const json_t *name, const struct place *place)
{
	struct interface_settings *member = named(r, name, place);

	if (!member)
		return false;
	if (member->kind != INTERFACE_PORT)
		return refuse(r, place, "%s has no device, and only a port can be a member",
			      member->name);
	if (member->member_of[0])
		return refuse(r, place, "%s is already a member of %s; list it once", member->name,
			      member->member_of);
	if (!check_bare(r, member, aggregate) || !check_same_mtu(r, member, aggregate))
		return false;
	memcpy(member->member_of, aggregate->name, sizeof(member->member_of));
	member->mtu = aggregate->mtu;
	return true;
}

static bool read_aggregate(struct layers_reader *r, struct interface_settings *aggregate)
{
	static const char *const modes[] = {
		[LACP_OFF] = "off", [LACP_PASSIVE] = "passive", [LACP_ACTIVE] = "active"};
	const json_t *members = given(r, aggregate, "members"), *name;
	size_t i;

	aggregate->aggregation = (struct aggregation){
		settings_index_of(given_or_default(r, aggregate, "lacp"), modes, COUNT_OF(modes)),
		has_word(r, aggregate, "lacp_rate", "fast"),
		json_integer_value(given_or_default(r, aggregate, "min_links"))};
	json_array_foreach(members, i, name)
		if (!read_member(r, aggregate, name,
				 PLACE_ITEM(PLACE_OF(r, aggregate, "members"), i)))
			return false;
	return aggregate->aggregation.min_links <= json_array_size(members) ||
	       refuse(r, PLACE_OF(r, aggregate, "min_links"),
		      "%s could never come up; ask for at most its %zu members", aggregate->name,
		      json_array_size(members));
}

static bool take_tag(struct layers_reader *r, const struct interface_settings *vlan,
		     const struct interface_settings *parent)
{
	uint32_t key[] = {position_of(r, parent), vlan->vlan.id};
	uint32_t id = keyset_add(&r->tags, key, sizeof(key));

	if (id == KEYSET_NONE)
		return error_no_memory(r->error);
	const char **holder = keyset_value(&r->tags, id);
	if (*holder)
		return refuse(r, PLACE_OF(r, vlan, "vlan"),
			      "%s is already VLAN %u on %s; choose another id", *holder,
			      vlan->vlan.id, parent->name);
	*holder = vlan->name;
	return true;
}

static bool read_vlan(struct layers_reader *r, struct interface_settings *vlan)
{
	const struct place *place = PLACE_OF(r, vlan, "parent");
	const struct interface_settings *parent = named(r, given(r, vlan, "parent"), place);

	if (!parent)
		return false;
	if (parent == vlan || parent->kind == INTERFACE_LOOPBACK)
		return refuse(r, place, "%s is %s; name a port, an aggregate or another VLAN",
			      parent->name, parent == vlan ? "this VLAN itself" : "a loopback");
	if (parent->kind == INTERFACE_BRIDGE)
		return refuse(r, place,
			      "%s is a bridge, which has no VLANs; put the VLAN on each member, "
			      "and those into a bridge of their own",
			      parent->name);
	if (parent->member_of[0])
		return refuse(r, place, "%s is a member of %s; put the VLAN on %s", parent->name,
			      parent->member_of, parent->member_of);
	memcpy(vlan->parent, parent->name, sizeof(vlan->parent));
	vlan->vlan = (struct vlan){json_integer_value(given(r, vlan, "vlan")),
				   has_word(r, vlan, "vlan_protocol", "802.1ad")};
	return take_tag(r, vlan, parent);
}

static struct interface_settings *parent_of(const struct layers_reader *r,
					    const struct interface_settings *vlan)
{
	return named(r, given(r, vlan, "parent"), NULL);
}

static bool inherit_mtu(const struct layers_reader *r, struct interface_settings *vlan)
{
	const struct interface_settings *parent = parent_of(r, vlan);

	if (!given(r, vlan, "mtu"))
		vlan->mtu = parent->mtu;
	return vlan->mtu <= parent->mtu ||
	       refuse(r, PLACE_OF(r, vlan, "mtu"),
		      "%u is more than the %u of its parent %s; raise that first", vlan->mtu,
		      parent->mtu, parent->name);
}

static bool stack_vlan(struct layers_reader *r, struct interface_settings *vlan)
{
	struct interface_settings *parent = parent_of(r, vlan);
	struct interface_settings *outer = parent->kind == INTERFACE_VLAN ? parent : vlan;
	struct interface_settings *base = parent_of(r, outer);

	if (base->kind == INTERFACE_VLAN)
		return refuse(r, PLACE_OF(r, vlan, "parent"),
			      "%s is itself on the VLAN %s, and a frame has at most two tags",
			      parent->name, base->name);
	if (!inherit_mtu(r, outer) || !inherit_mtu(r, vlan))
		return false;
	uint16_t tagged_mtu = vlan->mtu + VLAN_TAG_SIZE * ((outer != vlan) + outer->vlan.is_8021ad);
	if (tagged_mtu > base->tagged_mtu)
		base->tagged_mtu = tagged_mtu;
	return true;
}

static bool inherit_tagged_mtu(struct layers_reader *r, struct interface_settings *port)
{
	if (port->member_of[0])
		port->tagged_mtu = settings_named_interface(r->settings, r->places, port->member_of,
							    NULL, r->error)
					   ->tagged_mtu;
	return true;
}

static bool join_bridge(const struct layers_reader *r, struct interface_settings *bridge,
			const json_t *name, const struct place *place)
{
	struct interface_settings *member = named(r, name, place);

	if (!member)
		return false;
	if (member->kind == INTERFACE_LOOPBACK || member->kind == INTERFACE_BRIDGE)
		return refuse(r, place, "%s is a %s; name a port, an aggregate or a VLAN",
			      member->name,
			      member->kind == INTERFACE_BRIDGE ? "bridge" : "loopback");
	if (member->member_of[0])
		return refuse(r, place, "%s is a member of %s; put %s into the bridge",
			      member->name, member->member_of, member->member_of);
	if (member->bridged_by[0])
		return refuse(r, place, "%s is already a member of %s; list it once", member->name,
			      member->bridged_by);
	if (given(r, bridge, "mtu") && bridge->mtu > member->mtu)
		return refuse(r, PLACE_OF(r, bridge, "mtu"),
			      "%u is more than the %u of its member %s; raise that first",
			      bridge->mtu, member->mtu, member->name);
	memcpy(member->bridged_by, bridge->name, sizeof(member->bridged_by));
	if (member->mtu < bridge->mtu)
		bridge->mtu = member->mtu;
	return check_bare(r, member, bridge);
}

static bool read_bridge(struct layers_reader *r, struct interface_settings *bridge)
{
	const json_t *name;
	size_t i;

	bridge->bridging =
		(struct bridging){json_integer_value(given_or_default(r, bridge, "ageing")),
				  json_integer_value(given_or_default(r, bridge, "max_stations"))};
	if (!given(r, bridge, "mtu"))
		bridge->mtu = MAX_MTU;
	json_array_foreach(given(r, bridge, "bridge"), i, name)
		if (!join_bridge(r, bridge, name, PLACE_ITEM(PLACE_OF(r, bridge, "bridge"), i)))
			return false;
	return true;
}

static bool for_kind(struct layers_reader *r, enum interface_kind kind,
		     bool (*step)(struct layers_reader *, struct interface_settings *))
{
	array_foreach(interface, &r->settings->interfaces)
		if (interface->kind == kind && !step(r, interface))
			return false;
	return true;
}

bool settings_read_layers(struct config *config, const json_t *interface_schema,
			  struct error *error)
{
	struct layers_reader r = {.settings = &config->settings,
				  .places = config->places,
				  .objects = json_object_get(config->document, "interfaces"),
				  .schema = interface_schema,
				  .tags.value_size = sizeof(const char *),
				  .error = error};
	bool ok = for_kind(&r, INTERFACE_AGGREGATE, read_aggregate) &&
		  for_kind(&r, INTERFACE_VLAN, read_vlan) &&
		  for_kind(&r, INTERFACE_VLAN, stack_vlan) &&
		  for_kind(&r, INTERFACE_PORT, inherit_tagged_mtu) &&
		  for_kind(&r, INTERFACE_BRIDGE, read_bridge);

	keyset_clear(&r.tags);
	return ok;
}
