/* Follows each interface's link and device: up and down, vanished, and there again. */
#pragma once

#include "ctrl/router.h"

enum neighbor_fate { KEEP_ALL, KEEP_STATIC, KEEP_NONE };

/* Looks at the link of an interface that has a port, and acts on a change. */
void link_follow(struct router *router, struct interface *interface);

/* Does so for all, and tries absent devices again, as far as that is due. */
void link_state_poll(struct router *router);

/* Publishes the interface's neighbors again, or forgets them. */
void link_revisit_neighbors(struct router *router, const struct interface *interface,
			    enum neighbor_fate fate);

/* Takes the interface down and returns its port, if any, which is still in the workers' plans. */
struct port *link_detach(struct router *router, struct interface *interface,
			 enum neighbor_fate fate);

/* Opens the device of an interface that has no port, without giving it the port. */
struct port *link_open_port(struct router *router, const struct interface *interface,
			    unsigned first_worker, struct error *error);

/* For a port that is in no plan any more. */
void link_close_port(struct router *router, struct port *port);

/* Closes the interface's port, which is opened again at the next poll. */
void link_restart(struct router *router, struct interface *interface);

static inline uint32_t link_failure_hash(const struct error *error)
{
	return hash_bytes(0, error->text, strlen(error->text));
}
