/*
 * What a worker does with a packet, ready-made. An adjacency does not change once published: its
 * owner publishes another and retires this one.
 */
#pragma once

#include "base/addr.h"
#include "base/publish.h"
#include "fib/fib_types.h"

enum adjacency_action {
	ACTION_FORWARD,
	ACTION_MULTIPATH,  /* the flow's bucket names the hop to use instead */
	ACTION_CONNECTED,  /* the destination itself is the neighbor, on `interface` */
	ACTION_UNRESOLVED, /* the neighbor's MAC is not known */
	ACTION_LOCAL,
	ACTION_BROADCAST,
	ACTION_BLACKHOLE,
	ACTION_UNREACHABLE,
	ACTION_PROHIBIT,
	ACTION_NO_ROUTE,
	ADJACENCY_ACTIONS
};

struct adjacency {
	struct {
		struct mac_addr destination, source;
	} header;
	uint16_t mtu; /* 0 unless ACTION_FORWARD, so that one test picks out every exception */
	uint8_t port;
	uint8_t action;
	uint32_t interface;
	union {
		uint32_t neighbor;    /* ACTION_FORWARD */
		uint32_t bucket_mask; /* ACTION_MULTIPATH */
	};
	hop_id *buckets; /* these do change, each with one store */
};

_Static_assert(sizeof(struct adjacency) == 32, "two adjacencies to a cache line");

/* For the actions that need nothing but their name. */
extern const struct adjacency plain_adjacencies[ADJACENCY_ACTIONS];

static inline hop_id adjacency_member(const struct adjacency *group, uint32_t flow_hash)
{
	return observe(&group->buckets[flow_hash & group->bucket_mask]);
}
