/*
 * Bridges, as the rest of the control thread sees them. A member is open while it is up and its
 * bridge is enabled. Only then does it carry frames or have stations.
 */
#pragma once

#include "ctrl/router.h"

/* After the crew. False if memory ran out. They are destroyed in either case, after the links. */
bool bridges_init(struct router *router);
void bridges_destroy(struct router *router);

/* For a staged interface. The bridge keeps the state that it has. False if memory ran out. */
bool bridge_stage(struct router *router, struct interface *next);

/* Both must have been staged, and `bridge` be the staged self. */
void bridge_stage_member(struct interface *bridge, const struct interface *member);

/* Frees what `old` has as a bridge and `next` does not. `next` may be NULL. */
void bridge_release(struct router *router, const struct interface *old,
		    const struct interface *next);

/* Closes a member that leaves or gets another link. link_state_settle must follow. */
void bridge_remove_member(struct router *router, const struct interface *member);

/* Once all interfaces have been adopted. New members stay closed. */
void bridges_commit(struct router *router);

/* Once the workers have their new plans: those that have left may carry frames of their own. */
void bridges_let_go(struct router *router);

/* Opens and closes members. When it returns, no adjacency names one that is closed. */
void bridges_follow_links(struct router *router);

/* After the MAC or the virtual MACs of any have changed. */
void bridges_follow_macs(struct router *router);

/* Learns and ages, briefly. True asks for another call. */
bool bridges_poll(struct router *router);

/* The bytes that their tables hold. */
size_t bridges_memory(const struct router *router);

/* The member that a station is behind. NULL if frames for it have to be flooded. */
const struct interface *bridge_find_member(const struct router *router,
					   const struct interface *bridge,
					   const struct mac_addr *mac);

/* As interface_is_carried_by, but a bridge is carried by all that carries a member. */
bool interface_passes_through(const struct interfaces *interfaces,
			      const struct interface *interface, const struct interface *carrier);

/* Forgets the stations behind a member, or all if that is NULL. Returns how many. */
size_t bridge_flush(struct router *router, const struct interface *bridge,
		    const struct interface *member);
