/* The interface that a frame comes in on, in one word, and how VLAN tags lead to it. Any thread. */
#pragma once

#include "forward/packet.h"
#include "nhop/adjacency.h"
#include "nhop/nexthop.h"

/* From the top: the interface's index, its VRF, and flags. */
typedef uint32_t inlet;

enum {
	INLET_FOR_8021Q = 1, /* in a table of tags, the type of tag that leads here, if any does */
	INLET_FOR_8021AD = 2,
	INLET_HAS_VLANS = 4,
	INLET_LACKS_IPV6 = 8,
	INLET_VRF_SHIFT = 4,
	INLET_INTERFACE_SHIFT = 16,
	/* Frames whose inlets agree in these bits are routed alike. */
	INLET_ROUTING = (VRF_LIMIT - 1) << INLET_VRF_SHIFT | INLET_LACKS_IPV6,
};

enum { VLAN_IDS = 4096 };

/* What workers know of the interface with an index. */
struct inlet_entry {
	const inlet *vlans; /* by VLAN id; entries change with one store each */
	/* Its index, under a count that tells it from those that have had the index before. */
	uint32_t serial;
	bool has_host; /* Linux sees it */
	bool has_mpls;
};

static inline inlet inlet_of(uint32_t interface, uint16_t vrf, unsigned flags)
{
	return interface << INLET_INTERFACE_SHIFT | vrf << INLET_VRF_SHIFT | flags;
}

static inline uint32_t inlet_interface(inlet word)
{
	return word >> INLET_INTERFACE_SHIFT;
}

static inline uint16_t inlet_vrf(inlet word)
{
	return (word >> INLET_VRF_SHIFT) % VRF_LIMIT;
}

/* Of the one plain tag that has led here. */
static inline uint32_t inlet_tag_size(inlet word)
{
	return (word & INLET_FOR_8021Q) * VLAN_TAG_SIZE;
}

/* A worker hands a packet over with its interface's serial here. */
static inline uint32_t *packet_arrival(const struct rte_mbuf *packet)
{
	return (uint32_t *)&packet->hash.fdir.hi;
}

/*
 * Takes off the frame's tags, as far as they lead from `*word` to a VLAN, and leaves the last
 * inlet there, and the last tag before the frame. A priority tag leads nowhere new. False if a tag
 * is left.
 */
bool inlet_follow_tags(const struct inlet_entry *entries, struct rte_mbuf *packet, inlet *word);

/* The same, but the frame stays as it is. */
bool inlet_read_tags(const struct inlet_entry *entries, const struct rte_mbuf *packet, inlet *word);

/* Puts back the tags that a device has taken off. */
void inlet_restore_tags(struct rte_mbuf *packet);
