#include "forward/bridge/bridge.h"

#include "forward/flow.h"
#include "forward/protocols.h"
#include "forward/spread_hash.h"

static struct bridge_verdict drop(enum drop_reason reason)
{
	return (struct bridge_verdict){BRIDGE_DROP, .drop = reason};
}

static struct bridge_verdict act(enum bridge_action action)
{
	return (struct bridge_verdict){.action = action};
}

static bool has_tag(const struct rte_mbuf *packet, size_t depth)
{
	return packet->data_len >= sizeof(struct ethernet) + (depth + 1) * VLAN_TAG_SIZE &&
	       is_tag_at((const uint8_t *)(packet_tag(packet) + depth));
}

static unsigned outer_vlan(const struct rte_mbuf *packet)
{
	return rte_be_to_cpu_16(packet_tag(packet)->control) % VLAN_IDS;
}

bool bridge_fits(member_way way, const struct rte_mbuf *packet)
{
	size_t n_tags = 0;

	while (n_tags < MOST_VLAN_TAGS && has_tag(packet, n_tags))
		n_tags++;
	return packet->data_len <= member_way_room(way) + n_tags * VLAN_TAG_SIZE;
}

uint32_t bridge_flow_hash(const struct plane *plane, const struct rte_mbuf *packet,
			  const uint8_t *frame, size_t size)
{
	rte_be16_t type = ((const struct ethernet *)frame)->type;

	/* A broken header only leads these to other bytes of the buffer. */
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		return flow_hash_at(plane, packet, frame, IP_V4);
	if (type == RTE_BE16(RTE_ETHER_TYPE_IPV6))
		return flow_hash_at(plane, packet, frame, IP_V6);
	return hash_bytes(spread_hash(plane, frame, size), frame, MACS_SIZE);
}

/* Disabling a VLAN must not let its frames into the bridge of its parent. */
static bool is_of_disabled_vlan(const struct plane *plane, uint16_t arrival,
				const struct rte_mbuf *packet)
{
	const inlet *vlans = observe(&plane->inlets[arrival].vlans);
	inlet word = vlans && has_tag(packet, 0) ? observe(&vlans[outer_vlan(packet)]) : 0;

	return word && !(word & (INLET_FOR_8021Q | INLET_FOR_8021AD));
}

/* IEEE 802.1Q, table 8-1, but for spanning tree's own group: the switches around must hear that. */
static bool stays_on_its_link(const struct mac_addr *group)
{
	static const uint8_t reserved[] = {0x01, 0x80, 0xc2, 0x00, 0x00};

	return memcmp(group->bytes, reserved, sizeof(reserved)) == 0 && group->bytes[5] > 0 &&
	       group->bytes[5] <= 0x0f;
}

/* What it would only drop is not worth a copy. */
static bool interests_router(const struct plane *plane, inlet own, struct rte_mbuf *packet)
{
	if (has_tag(packet, 0))
		return outer_vlan(packet) == 0;
	struct verdict verdict = verdict_check(packet, &packet_ethernet(packet)->destination,
					       !(own & INLET_LACKS_IPV6));
	if (plane_has_host(plane, own))
		verdict = verdict_check_for_host(packet, verdict);
	return verdict.exception != EXCEPTION_NONE;
}

static struct bridge_verdict to_group(const struct plane *plane, inlet own, struct rte_mbuf *packet)
{
	const struct ethernet *ethernet = packet_ethernet(packet);

	if (!stays_on_its_link(&ethernet->destination))
		return act(interests_router(plane, own, packet) ? BRIDGE_FLOOD_AND_KEEP
								: BRIDGE_FLOOD);
	return ethernet->type == RTE_BE16(RTE_ETHER_TYPE_LLDP) && plane_has_host(plane, own)
		       ? act(BRIDGE_TO_ROUTER)
		       : drop(DROP_LINK_LOCAL_GROUP);
}

static struct bridge_verdict to_station(const struct plane *plane, const struct bridge *bridge,
					uint16_t arrival, const struct rte_mbuf *packet)
{
	size_t slot;
	uint16_t member = station_member(
		stations_find(observe(&bridge->table),
			      station_key(&packet_ethernet(packet)->destination), &slot));
	member_way way = observe(&plane->bridge_members[member].way);

	if (!way)
		return act(BRIDGE_FLOOD);
	if (member_way_outlet(way) == NO_OUTLET)
		return act(BRIDGE_TO_ROUTER);
	if (member == arrival)
		return drop(DROP_SAME_MEMBER);
	if (!bridge_fits(way, packet))
		return drop(DROP_MEMBER_MTU);
	return (struct bridge_verdict){BRIDGE_TO_MEMBER, .member = member,
				       .outlet = member_way_outlet(way)};
}

struct bridge_verdict bridge_judge(const struct plane *plane, const struct bridge *bridge,
				   uint16_t arrival, struct rte_mbuf *packet)
{
	const struct ethernet *ethernet = packet_ethernet(packet);

	if (packet->data_len < sizeof(*ethernet))
		return drop(DROP_RUNT);
	/* An aggregate needs these in order to come up. */
	if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_SLOW) &&
	    stays_on_its_link(&ethernet->destination))
		return act(BRIDGE_TO_LACP);
	if (!observe(&plane->bridge_members[arrival].way))
		return drop(DROP_INTERFACE_DOWN);
	if (is_of_disabled_vlan(plane, arrival, packet))
		return drop(DROP_UNKNOWN_VLAN);
	if (!mac_addr_is_unicast(&ethernet->source))
		return drop(DROP_BAD_SOURCE_MAC);
	struct bridge_verdict verdict =
		mac_addr_is_group(&ethernet->destination)
			? to_group(plane, load_whole(&bridge->inlet), packet)
			: to_station(plane, bridge, arrival, packet);
	verdict.teaches = true;
	return verdict;
}
