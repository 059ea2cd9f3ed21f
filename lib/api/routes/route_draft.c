#include "api/routes/route_draft.h"

#include "api/routes/words.h"

bool route_draft_set_prefix(struct route_draft *draft, const char *word, struct error *error)
{
	return word_is(word, "default") || ip_network_parse(word, &draft->prefix, error);
}

bool route_draft_set_type(struct route_draft *draft, const char *word)
{
	for (unsigned type = NEXTHOP_UNICAST; type <= NEXTHOP_PROHIBIT; type++)
		if (word_is(word, nexthop_type_names[type])) {
			draft->room.nexthop.type = type;
			return true;
		}
	return false;
}

struct path *route_draft_add_path(struct route_draft *draft, struct error *error)
{
	struct nexthop *nexthop = &draft->room.nexthop;

	if (nexthop->n_paths == NEXTHOP_MAX_PATHS) {
		error_set(error, ERROR_LIMIT, "over the limit of %d next hops in a route",
			  NEXTHOP_MAX_PATHS);
		return NULL;
	}
	struct path *path = &nexthop->paths[nexthop->n_paths++];
	*path = (struct path){.weight = 1};
	return path;
}

static bool set_name(char to[INTERFACE_NAME_SIZE], const char *name, const char *whose,
		     struct error *error)
{
	size_t length = 0;

	while (name[length] > ' ' && name[length] <= '~')
		length++;
	if (name[length] || length >= INTERFACE_NAME_SIZE || !words_is_one(name))
		return error_invalid(error,
				     "\"%.60s\" is not %s name, which is one word of up "
				     "to %d ASCII characters",
				     name, whose, INTERFACE_NAME_SIZE - 1);
	memcpy(to, name, length);
	return true;
}

bool route_draft_set_interface(struct path *path, const char *name, struct error *error)
{
	return set_name(path->interface, name, "an interface's", error);
}

bool route_draft_set_vrf(struct route_draft *draft, const char *name, struct error *error)
{
	return set_name(draft->vrf, name, "a VRF's", error);
}

/* Linux shows routes that discard as leading to the loopback interface. */
static void drop_loopback(struct nexthop *nexthop)
{
	if (nexthop->type != NEXTHOP_UNICAST && nexthop->n_paths == 1 &&
	    !nexthop->paths[0].gateway.family && strcmp(nexthop->paths[0].interface, "lo") == 0)
		nexthop->n_paths = 0;
}

static const struct ip_addr *find_gateway(const struct nexthop *nexthop, enum ip_family family)
{
	for (unsigned i = 0; i < nexthop->n_paths; i++)
		if (nexthop->paths[i].gateway.family == family)
			return &nexthop->paths[i].gateway;
	return NULL;
}

static enum ip_family family_of_default(const struct route_draft *draft)
{
	if (draft->family)
		return draft->family;
	if (find_gateway(&draft->room.nexthop, IP_V4))
		return IP_V4;
	if (draft->family_hint)
		return draft->family_hint;
	return find_gateway(&draft->room.nexthop, IP_V6) ? IP_V6 : IP_V4;
}

static bool settle_label(struct route_draft *draft, const struct route_batch *batch,
			 struct error *error)
{
	struct nexthop *nexthop = &draft->room.nexthop;
	const char *vrf = draft->vrf[0] ? draft->vrf : route_batch_vrf_name(batch, 0);
	uint32_t label = label_of_bits(ip_addr_bits(&draft->prefix.addr));

	if (label < LABEL_FIRST)
		return error_invalid(error, "label %u is reserved; routes are for %d to %d", label,
				     LABEL_FIRST, LABEL_COUNT - 1);
	if (strcmp(vrf, VRF_MAIN_NAME) != 0)
		return error_invalid(error,
				     "a label's route belongs to no VRF; to look its packets up in "
				     "%s, write \"%u dev %s\"",
				     vrf, label, vrf);
	if (nexthop->type != NEXTHOP_UNICAST && nexthop->type != NEXTHOP_BLACKHOLE)
		return error_invalid(error, "a label's route cannot be of type %s; use blackhole",
				     nexthop_type_names[nexthop->type]);
	for (struct path *path = nexthop->paths; path < nexthop->paths + nexthop->n_paths; path++)
		if (!path->gateway.family && strcmp(path->interface, "lo") == 0)
			memcpy(path->interface, VRF_MAIN_NAME, sizeof(VRF_MAIN_NAME));
	return true;
}

static bool settle_family(struct route_draft *draft, struct error *error)
{
	struct ip_prefix *prefix = &draft->prefix;

	if (draft->family == IP_LABEL && prefix->addr.family != IP_LABEL)
		return error_invalid(error,
				     "a route of the family mpls is for a label, such as 100");
	if (!prefix->addr.family)
		prefix->addr.family = family_of_default(draft);
	if (draft->family && draft->family != prefix->addr.family)
		return error_invalid(error, "%s is not an IPv%c prefix", ip_prefix_text(prefix).s,
				     draft->family == IP_V4 ? '4' : '6');
	const struct ip_addr *gateway =
		prefix->addr.family == IP_V6 ? find_gateway(&draft->room.nexthop, IP_V4) : NULL;
	if (gateway)
		return error_invalid(error, "the IPv6 prefix %s cannot have the IPv4 gateway %s",
				     ip_prefix_text(prefix).s, ip_addr_text(gateway).s);
	return true;
}

bool route_prefix_is_unroutable(const struct ip_prefix *prefix)
{
	return ip_addr_is_link_local(&prefix->addr)
		       ? prefix->len >= 10
		       : prefix->addr.family == IP_V6 && prefix->addr.bytes[0] == 0xff;
}

bool route_draft_finish(struct route_draft *draft, struct route_batch *batch, uint32_t line,
			bool withdraw, struct error *error)
{
	struct nexthop *nexthop = &draft->room.nexthop;

	drop_loopback(nexthop);
	if (!settle_family(draft, error) ||
	    (draft->prefix.addr.family == IP_LABEL && !settle_label(draft, batch, error)) ||
	    (draft->vrf[0] && !route_batch_vrf(batch, draft->vrf, &nexthop->vrf, error)))
		return false;
	/* Lists of bogons discard these prefixes, which is what happens anyway. */
	if (!withdraw && nexthop->type == NEXTHOP_UNICAST &&
	    route_prefix_is_unroutable(&draft->prefix))
		return error_invalid(error, "%s is %s, and so is never routed; leave it out",
				     ip_prefix_text(&draft->prefix).s,
				     ip_addr_is_link_local(&draft->prefix.addr) ? "link-local"
										: "multicast");
	struct route_change change = {
		.prefix = draft->prefix,
		.vrf = nexthop->vrf,
		.nexthop = ROUTE_ANY_NEXTHOP,
		.metric = draft->metric,
		.line = line,
	};
	if (withdraw)
		change.flags = ROUTE_WITHDRAW | (draft->has_metric ? 0 : ROUTE_ANY_METRIC);
	else if (draft->seconds_left)
		change.expires = batch->now + draft->seconds_left;
	bool any_nexthop = withdraw && nexthop->type == NEXTHOP_UNICAST && !nexthop->n_paths;
	return (any_nexthop || route_batch_intern(batch, nexthop, &change.nexthop, error)) &&
	       route_batch_add(batch, &change, error);
}
