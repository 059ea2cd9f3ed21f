#include "routes.h"

#include "api/routes/route_json.h"
#include "api/routes/route_line.h"

enum { MOST_READ_BACK = 16 }; /* a few compressed bytes can hold many routes */

void require_sound_prefix(const struct ip_prefix *prefix)
{
	enum ip_family family = prefix->addr.family;

	require(family && family < ROUTE_FAMILIES && prefix->len <= ip_family_bits(family),
		"a prefix has family %d and length %d", family, prefix->len);
	struct ip_prefix network = ip_prefix_network(prefix);
	require(ip_prefix_compare(&network, prefix) == 0, "%s has host bits",
		ip_prefix_text(prefix).s);
}

static uint32_t seconds_left(const struct route_batch *batch, const struct route_change *route)
{
	return route->expires ? route->expires - batch->now : 0;
}

/* A VRF's number is its batch's own, so next hops are compared without it. */
static bool is_same_nexthop(const struct nexthop *a, const struct nexthop *b)
{
	union nexthop_room room;

	memcpy(&room, b, nexthop_size(b));
	room.nexthop.vrf = a->vrf;
	return nexthop_size(a) == nexthop_size(b) && memcmp(a, &room, nexthop_size(a)) == 0;
}

static bool ends_with_route(const struct route_batch *again, const struct route_batch *batch,
			    const struct route_change *route)
{
	const struct route_change *copy = &again->changes.items[again->changes.count - 1];

	return ip_prefix_compare(&copy->prefix, &route->prefix) == 0 &&
	       copy->metric == route->metric &&
	       seconds_left(again, copy) == seconds_left(batch, route) &&
	       strcmp(route_batch_vrf_name(again, copy->vrf),
		      route_batch_vrf_name(batch, route->vrf)) == 0 &&
	       is_same_nexthop(route_batch_nexthop(again, copy->nexthop),
			       route_batch_nexthop(batch, route->nexthop));
}

static void read_back(const struct route_batch *batch, const struct route_change *route)
{
	const struct nexthop *nexthop = route_batch_nexthop(batch, route->nexthop);
	const char *vrf = route_batch_vrf_name(batch, route->vrf);
	uint32_t left = seconds_left(batch, route);
	struct route_batch *again = route_batch_create();
	char line[ROUTE_LINE_SIZE];
	struct error error;

	route_line_format(line, vrf, &route->prefix, nexthop, route->metric, left);
	require(route_line_parse(again, line, 1, false, &error), "%s: %s", line, error.text);
	require(again->changes.count == 1 && ends_with_route(again, batch, route),
		"%s reads back as another route", line);

	json_t *object = route_json_format(vrf, &route->prefix, nexthop, route->metric, left);
	require(object, "%s cannot be written as JSON", line);
	require(route_json_parse(again, object, 2, false, &error), "%s: %s", line, error.text);
	require(again->changes.count == 2 && ends_with_route(again, batch, route),
		"%s reads back from JSON as another route", line);
	json_decref(object);
	route_batch_free(again);
}

void require_sound_routes(const struct route_batch *batch)
{
	for (size_t i = 0; i < batch->changes.count; i++) {
		const struct route_change *route = &batch->changes.items[i];
		require_sound_prefix(&route->prefix);
		require(i == 0 || route_change_compare(route - 1, route) < 0, "%s is out of order",
			ip_prefix_text(&route->prefix).s);
		if (i < MOST_READ_BACK && !(route->flags & ROUTE_WITHDRAW))
			read_back(batch, route);
	}
}

void try_route_input(const uint8_t *data, size_t size, struct route_input input)
{
	struct route_batch *batch = route_batch_create();
	struct route_input_report report;
	struct error error = {0};

	if (route_input_read_memory(batch, data, size, &input, &report, &error) &&
	    route_batch_seal(batch, REPEATS_MUST_AGREE, &error))
		require_sound_routes(batch);
	else
		require_sound_error(&error);
	route_batch_free(batch);
}
