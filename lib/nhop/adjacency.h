/*
 * What a worker does with a packet, ready-made. An adjacency does not change once published: its
 * owner publishes another and retires this one.
 */
#pragma once

#include "base/label.h"
#include "base/publish.h"
#include "fib/fib_types.h"

enum adjacency_action {
	ACTION_FORWARD,
	ACTION_MULTIPATH,  /* the flow's bucket names the hop to use instead */
	ACTION_LOOKUP,	   /* the destination is looked up again, in `vrf` */
	ACTION_LABEL,	   /* `labels` are pushed, and the packet goes on as hop `via` says */
	ACTION_CONNECTED,  /* the destination itself is the neighbor, on `interface` */
	ACTION_UNRESOLVED, /* the neighbor's MAC is not known */
	ACTION_LOCAL,
	ACTION_BROADCAST,
	ACTION_BLACKHOLE,
	ACTION_UNREACHABLE,
	ACTION_PROHIBIT,
	ACTION_NO_ROUTE,
	ACTION_LOOP, /* what lookups that lead in a circle end in */
	ADJACENCY_ACTIONS
};

enum { VLAN_TAG_SIZE = 4, MOST_VLAN_TAGS = 2 };

/* As they stand in a frame, the outer first. */
struct vlan_tags {
	uint8_t size;
	uint8_t bytes[MOST_VLAN_TAGS * VLAN_TAG_SIZE];
};

enum {
	MACS_SIZE = 2 * sizeof(struct mac_addr),
	HEADER_ROOM = MACS_SIZE + MOST_VLAN_TAGS * VLAN_TAG_SIZE,
};

struct adjacency {
	union {
		struct { /* ACTION_FORWARD */
			uint32_t neighbor;
			/* MACs and tags lie at its end, as they lie before a frame's type. */
			uint8_t header[HEADER_ROOM];
		};
		struct {		 /* ACTION_MULTIPATH */
			hop_id *buckets; /* these and the mask do change, each with one store */
			uint32_t bucket_mask;
		};
		struct { /* ACTION_LABEL */
			/* Outermost first, in network order, with class, bottom bit and TTL 0. */
			uint32_t labels[LABEL_STACK_LIMIT];
			hop_id via;
			uint8_t n_labels;
		};
		uint16_t vrf; /* ACTION_LOOKUP */
	};
	uint16_t mtu;	/* 0 unless ACTION_FORWARD, so that one test picks out every exception */
	uint8_t outlet; /* a port or an aggregate */
	uint8_t tags_size;
	uint16_t interface;
	uint8_t action;
};

_Static_assert(sizeof(struct adjacency) == 32, "two adjacencies to a cache line");

/* For the actions that need nothing but their name. */
extern const struct adjacency plain_adjacencies[ADJACENCY_ACTIONS];

static inline hop_id adjacency_member(const struct adjacency *group, uint32_t flow_hash)
{
	return observe(&group->buckets[flow_hash & observe(&group->bucket_mask)]);
}

/* The header begins with it. */
static inline struct mac_addr *adjacency_destination(const struct adjacency *adjacency)
{
	return (struct mac_addr *)&adjacency
		->header[HEADER_ROOM - MACS_SIZE - adjacency->tags_size];
}

static inline void adjacency_set_header(struct adjacency *adjacency,
					const struct mac_addr *destination,
					const struct mac_addr *source, const struct vlan_tags *tags)
{
	adjacency->tags_size = tags->size;
	adjacency_destination(adjacency)[0] = *destination;
	adjacency_destination(adjacency)[1] = *source;
	memcpy(&adjacency->header[HEADER_ROOM - tags->size], tags->bytes, tags->size);
}
