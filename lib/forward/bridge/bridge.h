/*
 * What workers know of bridges, and what becomes of one frame on a member. Any RCU reader.
 *
 * The router is a member too: its MACs are stations behind the bridge's own interface.
 */
#pragma once

#include "forward/bridge/stations.h"
#include "forward/verdict.h"

/* One for each number that a station's word can hold. */
enum { BRIDGE_MEMBER_ENTRIES = 1 << STATION_MEMBER_BITS };

/* For array_foreach: the indexes of their interfaces. */
struct member_list {
	size_t count;
	uint16_t *items;
	uint16_t room[];
};

/* The control thread changes each field with one store. */
struct bridge {
	struct station_table *table;
	const struct member_list *members;
	station mac; /* its own, as a key */
	inlet inlet;
	bool has_only_ports; /* no VLANs, which need tags, and no aggregates, which need hashes */
};

/* An outlet above the size of the largest untagged frame. Zero while the member carries nothing. */
typedef uint32_t member_way;

/* What the interface with an index is to a bridge. */
struct bridge_member {
	_Alignas(32) const struct bridge *bridge; /* NULL if it is in none */
	member_way way;
	struct vlan_tags tags; /* they change only a grace period after `way` has become zero */
};

enum bridge_action {
	BRIDGE_NONE,
	BRIDGE_DROP,
	BRIDGE_TO_MEMBER,
	BRIDGE_TO_ROUTER,
	BRIDGE_TO_LACP,
	BRIDGE_FLOOD,
	BRIDGE_FLOOD_AND_KEEP, /* the router wants it too */
	BRIDGE_ACTIONS
};

struct bridge_verdict {
	enum bridge_action action;
	enum drop_reason drop;
	bool teaches;	 /* its source is a station behind the member that it came in on */
	uint16_t member; /* these two are for BRIDGE_TO_MEMBER */
	uint8_t outlet;
};

/* For a frame that has lost the tags which lead to the member `arrival`. It stays as it is. */
struct bridge_verdict bridge_judge(const struct plane *plane, const struct bridge *bridge,
				   uint16_t arrival, struct rte_mbuf *packet);

/* Beyond the MTU there is room for the tags that the frame has of its own. */
bool bridge_fits(member_way way, const struct rte_mbuf *packet);

/* Chooses among an aggregate's ports, for any frame. `frame` may have lost a tag. */
uint32_t bridge_flow_hash(const struct plane *plane, const struct rte_mbuf *packet,
			  const uint8_t *frame, size_t size);

static inline member_way member_way_of(uint8_t outlet, uint16_t largest_frame)
{
	return (member_way)outlet << 16 | largest_frame;
}

static inline uint8_t member_way_outlet(member_way way)
{
	return way >> 16;
}

static inline uint16_t member_way_room(member_way way)
{
	return (uint16_t)way;
}

/* All tables have the same, so that a burst is hashed before its frames' bridges matter. */
static inline uint64_t plane_station_seed(const struct plane *plane)
{
	return hash_mix(plane->flow_seed, STATION_MEMBER_BITS);
}

/* NULL unless the interface is a bridge or a member of one. */
static inline const struct bridge *plane_bridge_of(const struct plane *plane, uint32_t interface)
{
	return observe(&plane->bridge_members[interface].bridge);
}

static inline bool is_tag_at(const uint8_t *bytes)
{
	uint16_t type = bytes[0] << 8 | bytes[1];

	return type == RTE_ETHER_TYPE_VLAN || type == RTE_ETHER_TYPE_QINQ;
}

/*
 * Priority and drop eligibility, as in the third byte of a tag: from the last tag that was taken
 * off, which lies before the frame, or else from one that it still has.
 */
static inline uint8_t bridge_priority(const struct bridge_member *arrival, const uint8_t *frame)
{
	const uint8_t *tag = arrival->tags.size ? frame - VLAN_TAG_SIZE : frame + MACS_SIZE;

	return is_tag_at(tag) ? tag[offsetof(struct vlan_tag, control)] & 0xf0 : 0;
}

/* Moves the MACs back to make room for the member's tags, and returns their size. */
static inline uint8_t bridge_add_tags(uint8_t *frame, const struct bridge_member *departure,
				      uint8_t priority)
{
	const struct vlan_tags *tags = &departure->tags;
	uint8_t size = tags->size, *place = frame + MACS_SIZE - size;

	if (size)
		frame_move_macs(frame, -(ptrdiff_t)size);
	for (size_t at = 0; at < size; at += VLAN_TAG_SIZE) {
		memcpy(place + at, tags->bytes + at, VLAN_TAG_SIZE);
		place[at + offsetof(struct vlan_tag, control)] |= priority;
	}
	return size;
}
