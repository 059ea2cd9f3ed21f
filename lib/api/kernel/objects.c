#include "api/kernel/objects.h"

#include <linux/nexthop.h>
#include <stdlib.h>

/* struct nexthop_grp, whose headers name the weight's high byte only since Linux 6.12. */
struct wire_member {
	uint32_t id;
	uint8_t weight_low, weight_high;
	uint16_t reserved;
};

void objects_init(struct objects *objects)
{
	*objects = (struct objects){.by_id.value_size = sizeof(struct object)};
}

static void forget(struct objects *objects, uint32_t number)
{
	struct object *object = keyset_value(&objects->by_id, number);

	free(object->members.items);
	keyset_remove(&objects->by_id, number);
	objects->have_changed = true;
}

void objects_destroy(struct objects *objects)
{
	keyset_foreach(number, &objects->by_id)
		forget(objects, number);
	keyset_clear(&objects->by_id);
}

const struct object *objects_find(const struct objects *objects, uint32_t id)
{
	uint32_t number = keyset_find(&objects->by_id, &id, sizeof(id));

	return number == KEYSET_NONE ? NULL : keyset_value(&objects->by_id, number);
}

static bool read_members(struct object *object, const struct nlattr *group)
{
	const struct wire_member *members = mnl_attr_get_payload(group);

	for (size_t i = 0; i < mnl_attr_get_payload_len(group) / sizeof(*members); i++) {
		uint32_t weight = (members[i].weight_high << 8 | members[i].weight_low) + 1;
		if (!array_push(&object->members, (struct object_member){members[i].id, weight}))
			return false;
	}
	return true;
}

static bool read_attribute(struct object *object, uint32_t *id, const struct nlattr *attribute)
{
	switch (mnl_attr_get_type(attribute)) {
	case NHA_ID:
		*id = netlink_u32(attribute);
		break;
	case NHA_GROUP:
		return read_members(object, attribute);
	case NHA_BLACKHOLE:
		object->is_blackhole = true;
		break;
	case NHA_OIF:
		object->leg.ifindex = netlink_u32(attribute);
		break;
	case NHA_GATEWAY:
		object->leg.gateway = netlink_address(attribute);
		break;
	default:
		break;
	}
	return true;
}

static bool are_alike(const struct object *a, const struct object *b)
{
	return a->is_blackhole == b->is_blackhole && a->members.count == b->members.count &&
	       memcmp(&a->leg, &b->leg, sizeof(a->leg)) == 0 &&
	       (!a->members.count || memcmp(a->members.items, b->members.items,
					    a->members.count * sizeof(*a->members.items)) == 0);
}

bool objects_read(struct objects *objects, const struct nlmsghdr *header)
{
	const struct nhmsg *head = mnl_nlmsg_get_payload(header);
	struct object next = {
		.is_marked = true,
		.leg = {.flags = head->nh_flags & RTNH_F_ONLINK ? LEG_ONLINK : 0, .weight = 1}};
	bool is_new = header->nlmsg_type == RTM_NEWNEXTHOP, is_read = true;
	const struct nlattr *attribute, *has[NHA_ENCAP + 1];
	uint32_t id = 0;

	netlink_attributes(header, sizeof(*head), has, COUNT_OF(has));
	linux_leg_read_encap(&next.leg, has[NHA_ENCAP_TYPE], has[NHA_ENCAP]);
	mnl_attr_for_each(attribute, header, sizeof(*head)) is_read =
		is_read && read_attribute(&next, &id, attribute);
	uint32_t number = !is_read ? KEYSET_NONE
			  : is_new ? keyset_add(&objects->by_id, &id, sizeof(id))
				   : keyset_find(&objects->by_id, &id, sizeof(id));
	if (number == KEYSET_NONE || !is_new) {
		if (number != KEYSET_NONE)
			forget(objects, number);
		free(next.members.items);
		return is_read && !is_new;
	}
	struct object *object = keyset_value(&objects->by_id, number);
	objects->have_changed |= object->serial && !are_alike(object, &next);
	next.serial = object->serial ?: ++objects->last_serial;
	free(object->members.items);
	*object = next;
	return true;
}

void objects_unmark(struct objects *objects)
{
	keyset_foreach(number, &objects->by_id)
		((struct object *)keyset_value(&objects->by_id, number))->is_marked = false;
}

void objects_sweep(struct objects *objects)
{
	keyset_foreach(number, &objects->by_id)
		if (!((struct object *)keyset_value(&objects->by_id, number))->is_marked)
			forget(objects, number);
}

static bool discards(const struct objects *objects, const struct object *object)
{
	if (object->members.count == 1)
		object = objects_find(objects, object->members.items[0].id);
	return object && object->is_blackhole;
}

bool objects_bind(const struct objects *objects, struct linux_route *route)
{
	const struct object *object = route->object ? objects_find(objects, route->object) : NULL;

	if (!object)
		return !route->object;
	route->serial = object->serial;
	/* Linux shows the type that the object gives the route, and the object may change. */
	if (route->type == RTN_BLACKHOLE && discards(objects, object))
		route->type = RTN_UNICAST;
	return true;
}

bool objects_have_orphaned(const struct objects *objects, const struct linux_route *route)
{
	const struct object *object = route->object ? objects_find(objects, route->object) : NULL;

	return route->object && (!object || object->serial != route->serial);
}
