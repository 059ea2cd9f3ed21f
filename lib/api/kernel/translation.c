#include "api/kernel/translation.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "api/kernel/route_list.h"
#include "api/routes/route_line.h"

#define FOLLOWED LEFT_OUT_REASONS

/* One route on its way. */
struct draft {
	const struct devices *devices;
	const struct objects *objects;
	bool is_unsupported;
	uint32_t weights[NEXTHOP_MAX_PATHS];
	union nexthop_room room;
};

static void add_leg(struct draft *draft, const struct linux_leg *leg, uint32_t weight)
{
	struct device *device = devices_find(draft->devices, leg->ifindex);
	const char *name =
		leg->flags & LEG_POPS ? VRF_MAIN_NAME : devices_interface(draft->devices, device);
	struct nexthop *nexthop = &draft->room.nexthop;
	unsigned i = 0;

	if (device)
		device->is_used = true;
	if (!name || leg->flags & LEG_DEAD)
		return;
	struct path path = {.gateway = leg->gateway,
			    .labels = leg->labels,
			    .onlink = leg->flags & LEG_ONLINK && leg->gateway.family};
	memcpy(path.interface, name, strlen(name));
	/* Linux lets a leg be repeated, which is how weights were once written. */
	while (i < nexthop->n_paths &&
	       memcmp(&nexthop->paths[i], &path, offsetof(struct path, onlink)) != 0)
		i++;
	draft->is_unsupported |= leg->flags & LEG_ODD || i == NEXTHOP_MAX_PATHS;
	if (i == NEXTHOP_MAX_PATHS)
		return;
	if (i == nexthop->n_paths) {
		nexthop->paths[nexthop->n_paths++] = path;
		draft->weights[i] = 0;
	}
	draft->weights[i] += weight;
}

static void add_object(struct draft *draft, const struct object *object, uint32_t weight)
{
	if (object && object->is_blackhole)
		draft->room.nexthop.type = NEXTHOP_BLACKHOLE;
	else if (object && !object->members.count)
		add_leg(draft, &object->leg, weight);
}

static void add_paths(struct draft *draft, const struct linux_route *route)
{
	const struct object *object = objects_find(draft->objects, route->object);

	for (unsigned i = 0; i < route->n_legs; i++)
		add_leg(draft, &route->legs[i], route->legs[i].weight);
	if (!object)
		return;
	add_object(draft, object, 1);
	array_foreach(member, &object->members)
		add_object(draft, objects_find(draft->objects, member->id), member->weight);
}

static void set_weights(struct draft *draft)
{
	struct nexthop *nexthop = &draft->room.nexthop;
	uint64_t heaviest = NEXTHOP_MAX_WEIGHT;

	for (unsigned i = 0; i < nexthop->n_paths; i++)
		heaviest = MAX(heaviest, draft->weights[i]);
	for (unsigned i = 0; i < nexthop->n_paths; i++)
		nexthop->paths[i].weight =
			howmany((uint64_t)draft->weights[i] * NEXTHOP_MAX_WEIGHT, heaviest);
}

static enum left_out translate(struct draft *draft, const struct linux_route *route)
{
	struct nexthop *nexthop = &draft->room.nexthop;
	struct error ignored;

	*nexthop = (struct nexthop){0};
	draft->is_unsupported = false;
	switch (route->type) {
	case RTN_UNICAST:
		add_paths(draft, route);
		break;
	case RTN_BLACKHOLE:
		nexthop->type = NEXTHOP_BLACKHOLE;
		break;
	case RTN_UNREACHABLE:
		nexthop->type = NEXTHOP_UNREACHABLE;
		break;
	case RTN_PROHIBIT:
		nexthop->type = NEXTHOP_PROHIBIT;
		break;
	default:
		return LEFT_OUT_UNSUPPORTED;
	}
	if (nexthop->type == NEXTHOP_UNICAST && !nexthop->n_paths)
		return LEFT_OUT_FOREIGN;
	set_weights(draft);
	return draft->is_unsupported || !nexthop_normalize(nexthop, &ignored) ? LEFT_OUT_UNSUPPORTED
									      : FOLLOWED;
}

bool translation_add(struct translation *translation, uint32_t metric,
		     const struct nexthop *nexthop)
{
	struct followed_route *routes =
		reallocarray(translation->routes, translation->count + 1, sizeof(*routes));
	struct nexthop *copy = routes ? malloc(nexthop_size(nexthop)) : NULL;

	translation->routes = routes ?: translation->routes;
	if (!copy)
		return false;
	memcpy(copy, nexthop, nexthop_size(nexthop));
	routes[translation->count++] = (struct followed_route){metric, copy};
	return true;
}

bool translation_make(struct translation *translation, const void *list, size_t size,
		      const struct devices *devices, const struct objects *objects)
{
	struct draft draft = {.devices = devices, .objects = objects};
	const struct linux_route *leader = NULL; /* the last that was first at its metric */

	*translation = (struct translation){0};
	route_list_foreach(route, list, size) {
		if (objects_have_orphaned(objects, route))
			continue;
		enum left_out fate = translate(&draft, route);
		if (route->selector || translation->count == RIB_MAX_METRICS)
			fate = LEFT_OUT_UNSUPPORTED;
		else if (!leader || leader->metric != route->metric)
			leader = route;
		else if (fate == FOLLOWED)
			fate = LEFT_OUT_SHADOWED;
		if (fate != FOLLOWED) {
			translation->n_left_out[fate]++;
		} else if (!translation_add(translation, route->metric, &draft.room.nexthop)) {
			translation_clear(translation);
			return false;
		}
	}
	return true;
}

void translation_clear(struct translation *translation)
{
	for (uint32_t i = 0; i < translation->count; i++)
		free(translation->routes[i].nexthop);
	free(translation->routes);
	*translation = (struct translation){0};
}

bool translation_has(const struct translation *translation, uint32_t position, uint32_t metric,
		     const struct nexthop *nexthop)
{
	if (position >= translation->count || translation->routes[position].metric != metric)
		return false;
	const struct nexthop *own = translation->routes[position].nexthop;
	return own->type == nexthop->type && own->n_paths == nexthop->n_paths &&
	       memcmp(own->paths, nexthop->paths, own->n_paths * sizeof(struct path)) == 0;
}

bool translation_equal(const struct translation *a, const struct translation *b)
{
	for (uint32_t i = 0; i < a->count; i++)
		if (!translation_has(b, i, a->routes[i].metric, a->routes[i].nexthop))
			return false;
	return a->count == b->count;
}

static void write_lines(char text[KERNEL_TEXT_SIZE], const struct ip_prefix *prefix,
			const struct translation *translation)
{
	char line[ROUTE_LINE_SIZE];
	size_t length = 0;

	snprintf(text, KERNEL_TEXT_SIZE, "no route");
	for (uint32_t i = 0; i < translation->count && length < KERNEL_TEXT_SIZE; i++) {
		const struct followed_route *route = &translation->routes[i];
		int size = route_line_format(line, VRF_MAIN_NAME, prefix, route->nexthop,
					     route->metric, 0);
		length += snprintf(text + length, KERNEL_TEXT_SIZE - length, "%s%.*s",
				   i ? "; " : "", size, line);
	}
}

struct kernel_difference translation_describe(const char *vrf, const struct ip_prefix *prefix,
					      const struct translation *expected,
					      const struct translation *found)
{
	struct kernel_difference difference = {.prefix = *prefix};

	memcpy(difference.vrf, vrf, strlen(vrf));
	write_lines(difference.expected, prefix, expected);
	write_lines(difference.found, prefix, found);
	return difference;
}
