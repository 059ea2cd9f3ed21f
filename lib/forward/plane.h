/* The tables that all workers read and the control thread writes. */
#pragma once

#include "fib/fib.h"
#include "forward/inlet.h"
#include "forward/options.h"
#include "forward/snoop/hooks.h"
#include "nhop/hosts.h"
#include "nhop/nhop.h"

/* A port's outlet is its id. Aggregates have the numbers after those. */
enum {
	FLOOD_OUTLET = 2 * RTE_MAX_ETHPORTS, /* all members of the bridge that it leaves by */
	OUTLETS,
	NO_OUTLET = OUTLETS,
	OUTLET_BUCKETS = 256,
};

/* No lookup gives this number. Its adjacency takes any packet, and gives it no outlet. */
enum { HOP_NOWHERE = HOP_SPLIT };

struct plane {
	struct nhop_table *nhops;
	struct hosts hosts;
	uint64_t flow_seed; /* this router's own, so that the next one splits flows differently */
	enum flow_hash flow_hash;
	bool counts_next_hops; /* which costs a little for every packet */
	const struct fib *fibs[VRF_LIMIT];
	/* The port for each bucket of flows. An aggregate's change with one store each. */
	uint8_t outlets[OUTLETS + 1][OUTLET_BUCKETS];
	struct inlet_entry inlets[INTERFACE_LIMIT];
	/* For each VRF, the serial of the interface that packets which a label leads there count as
	 * having come in on; 0 if none is up. */
	uint32_t vrf_entrances[VRF_LIMIT];
	struct sessions *sessions;
	struct bridge_member *bridge_members; /* by interface index; see bridge/bridge.h */
	struct snoops snoops;
	_Alignas(RTE_CACHE_LINE_SIZE) struct rcu rcu;
};

/* Counted through all outlets. By the hash's high bits, since the low ones have picked the path. */
static inline uint16_t plane_bucket(uint8_t outlet, uint32_t flow_hash)
{
	return outlet * OUTLET_BUCKETS + (flow_hash >> 24);
}

static inline uint8_t plane_port_of_bucket(const struct plane *plane, uint16_t bucket)
{
	return load_whole((const uint8_t *)plane->outlets + bucket);
}

static inline bool plane_has_host(const struct plane *plane, inlet arrival)
{
	return load_whole(&plane->inlets[inlet_interface(arrival)].has_host);
}

static inline bool plane_has_mpls(const struct plane *plane, inlet arrival)
{
	return load_whole(&plane->inlets[inlet_interface(arrival)].has_mpls);
}

static inline const struct fib *plane_fib(const struct plane *plane, uint16_t vrf)
{
	return observe(&plane->fibs[vrf]);
}
