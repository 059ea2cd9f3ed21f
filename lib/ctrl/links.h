/*
 * Brings ports, interfaces, addresses and static neighbors in line with settings, at the start and
 * under traffic alike.
 */
#pragma once

#include "ctrl/vrfs.h"

enum { NEIGHBORS_PER_WATCH = 8192 }; /* a few milliseconds' work; see link_state_watch */

struct staged_interface {
	struct interface next; /* during a commit, what the interface was before */
	bool is_new, has_new_port, has_new_aggregate, has_new_vlans;
	bool has_new_link;
	struct mac_addr old_mac;
	uint16_t old_device_mtu;
	enum pause old_pause;
};

/* What links_prepare has secured. Traffic does not notice it. */
struct links_change {
	const struct settings *settings;
	struct vrfs_change vrfs;
	struct route_batch *connected;
	struct rib_update update;
	bool has_update;
	struct staged_interface *staged; /* in the order of the settings */
	unsigned n_staged;
	struct staged_interface **successors; /* by index; NULL for an interface that goes */
	struct address_owners owners;
	ARRAY(struct neighbor *) neighbors; /* reserved, in the order of the settings */
};

/* Those of links_prepare's refusals that need no device to be tried. */
bool links_check(const struct router *router, const struct settings *settings, bool starting,
		 struct error *error);

/*
 * Opens the new devices; `settings` must outlive the change. A device that does not start is an
 * error, unless it has failed before or the router is `starting` and another does start.
 */
bool links_prepare(struct links_change *change, struct router *router,
		   const struct settings *settings, bool starting, struct error *error);

/* One of these must follow a successful links_prepare. router_settle completes a commit. */
void links_commit(struct links_change *change, struct router *router);
void links_abort(struct links_change *change, struct router *router);

/* Takes every interface down, after a last word to hosts and LACP partners. */
void links_shut_down(struct router *router);

/* Removes every interface. The workers must have stopped. */
void links_close(struct router *router);
