/*
 * A VRF: its part of the RIB, and its FIB. One that the config does not have lasts for as long as
 * it has routes or is held, and no packet reaches it. Control thread only.
 */
#pragma once

#include <sys/queue.h>

#include "ctrl/rib/sources.h"
#include "ctrl/rib/trie.h"
#include "fib/fib.h"
#include "nhop/adjacency.h"
#include "nhop/nexthop.h"

struct vrf {
	struct fib fib;
	struct adjacency lookup; /* for routes that lead here */
	struct trie trie;
	char name[INTERFACE_NAME_SIZE];
	uint16_t number;
	bool is_configured;
	bool may_be_dirty; /* it is in the RIB's list of those */
	LIST_ENTRY(vrf) dirty_link;
	uint32_t n_holders;
	size_t n_routes;
	size_t n_own;			   /* of those, the router's own and broadcast addresses */
	struct fib_census census;	   /* of the routes */
	size_t n_selected[ROUTE_FAMILIES]; /* prefixes in the FIB */
	uint32_t n_of_source[SOURCE_LIMIT];
};

struct rib;

struct vrf *vrf_find(const struct rib *rib, const char *name);

/* The same, with an error for NULL. */
struct vrf *vrf_require(const struct rib *rib, const char *name, struct error *error);

/* NULL if there is none with this number. */
struct vrf *vrf_at(const struct rib *rib, uint32_t number);

/* The first whose number is at least this, or NULL. */
struct vrf *vrf_next(const struct rib *rib, uint32_t number);

#define vrf_foreach(vrf, rib)                                                                      \
	for (struct vrf *vrf = vrf_next(rib, 0); vrf; vrf = vrf_next(rib, vrf->number + 1))

/* Finds or makes it, with a FIB of this kind, and holds it. The first is the main one. */
struct vrf *vrf_obtain(struct rib *rib, const char *name, enum fib_kind kind, struct error *error);

static inline void vrf_hold(struct vrf *vrf)
{
	vrf->n_holders++;
}

void vrf_release(struct rib *rib, struct vrf *vrf);

/* Removes it if nothing keeps it. */
void vrf_tidy(struct rib *rib, struct vrf *vrf);

/* Once no worker runs. */
void vrf_destroy_all(struct rib *rib);
