/*
 * Where a route sends its packets, as the operator wrote it. Two normalized next hops are the same
 * exactly when their bytes are, so start from a zeroed one. Any thread.
 */
#pragma once

#include <stddef.h>

#include "base/label.h"

enum {
	INTERFACE_NAME_SIZE = 16, /* with the final NUL, as in Linux */
	NEXTHOP_MAX_PATHS = 64,
	NEXTHOP_MAX_WEIGHT = 256,
	NEXTHOP_LIMIT = 65000, /* distinct next hops in a router */
	INTERFACE_LIMIT = 32768,
	VRF_LIMIT = 4096, /* with VRF_MAIN */
	VRF_MAIN = 0,
};

#define VRF_MAIN_NAME "main"

enum nexthop_type {
	NEXTHOP_UNICAST, /* the only type with paths */
	NEXTHOP_BLACKHOLE,
	NEXTHOP_UNREACHABLE,
	NEXTHOP_PROHIBIT,
	NEXTHOP_LOCAL,	   /* an address of the router; made by addresses only */
	NEXTHOP_BROADCAST, /* a connected network's broadcast address; likewise */
	NEXTHOP_CHAIN,	   /* the first usable of a prefix's next hops; made by the RIB only */
	NEXTHOP_TYPES
};

extern const char *const nexthop_type_names[NEXTHOP_TYPES];

struct path {
	struct ip_addr gateway;		     /* IP_NONE: the destination is on the link */
	char interface[INTERFACE_NAME_SIZE]; /* empty: the one on the gateway's network */
	struct label_stack labels;	     /* to push; only with a gateway */
	bool onlink;			     /* the gateway is on the link whatever its address */
	bool backup;	      /* carries traffic only while no other path is as well off */
	bool through_default; /* the gateway may be reached through a default route */
	uint16_t weight;      /* 1 to NEXTHOP_MAX_WEIGHT */
};

struct nexthop {
	uint8_t type;
	bool needs_ipv6; /* of its links, though no gateway says so; set by the RIB only */
	uint16_t n_paths;
	uint16_t vrf; /* its route's: there gateways without an interface are looked for */
	struct path paths[];
};

_Static_assert(sizeof(struct path) == 54, "padding would spoil comparison by bytes");

/* Room for the largest next hop. */
union nexthop_room {
	struct nexthop nexthop;
	uint8_t bytes[sizeof(struct nexthop) + NEXTHOP_MAX_PATHS * sizeof(struct path)];
};

static inline size_t nexthop_size(const struct nexthop *nexthop)
{
	return sizeof(*nexthop) + nexthop->n_paths * sizeof(struct path);
}

/* Whether it is one path without labels: all others are made of such. */
static inline bool nexthop_is_simple(const struct nexthop *nexthop)
{
	return nexthop->n_paths == 1 && !nexthop->paths[0].labels.count;
}

/* Whether one of its paths has no gateway. */
static inline bool nexthop_has_bare_link(const struct nexthop *nexthop)
{
	for (unsigned i = 0; i < nexthop->n_paths; i++)
		if (nexthop->paths[i].gateway.family == IP_NONE)
			return true;
	return false;
}

/* Sorts the paths and gives a lone one weight 1. Refuses a path that is impossible or repeated. */
bool nexthop_normalize(struct nexthop *nexthop, struct error *error);
