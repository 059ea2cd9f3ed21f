/* The state of the thread that talks to Linux, and the steps that kernel.c puts it through. */
#pragma once

#include "api/kernel/giver.h"
#include "api/kernel/mirror.h"

struct follower {
	struct control *control;
	struct mnl_socket *events, *requests; /* NULL while the plan is off */
	struct plan plan;
	struct devices devices;
	struct objects objects;
	struct feed feed;
	struct mirror mirror;
	struct giver giver;
	bool is_stopping; /* set by another thread */
	bool is_doubtful; /* the mirror may be wrong, for a reason that is known */
	uint64_t n_overruns;
	uint64_t n_upsets; /* IPv6 routes that went, and times that such news may be unread */
	uint64_t oldest_unflushed, lag;
	void (*on_flush)(void *owner);
	void *owner;
};

/* events.c */

bool follower_listen(struct follower *follower, struct error *error);
void follower_hang_up(struct follower *follower);

/* A netlink_reader for links, addresses and objects, from events and from dumps. */
void follower_read_context(const struct nlmsghdr *message, void *context);

/* The same for events of any kind. */
void follower_read_event(const struct nlmsghdr *message, void *follower);

/* The table that the route belongs in, or NULL if it is none to follow. Binds its object. */
struct mirror_table *follower_place_route(struct follower *follower, struct route_message *message);

enum { MOST_EVENTS_AT_ONCE = 16384 };

/* Reads the events that wait, up to that limit, and returns their number. */
size_t follower_drain(struct follower *follower);

/* Takes all that has been read to the workers. */
void follower_flush(struct follower *follower);

/* Drains and flushes, and gives Linux the config's routes if that is due. */
size_t follower_serve(struct follower *follower);

/* resync.c */

enum resync_outcome {
	RESYNC_FAILED,
	RESYNC_UNSURE, /* changes meanwhile have kept it from confirming some routes */
	RESYNC_SURE,
};

/*
 * Brings the mirror in line with a dump. No event may be waiting from before an overrun. `verdict`
 * gets the differences, unless they are explained by what came before or happens meanwhile.
 */
enum resync_outcome follower_resync(struct follower *follower, bool is_explained,
				    struct kernel_verdict *verdict, struct error *error);

/* audit.c: brings the RIB in line with the mirror, and adds the differences to `verdict`. */
void follower_audit(struct follower *follower, struct kernel_verdict *verdict);

/* vrrp.c: makes the interfaces' virtual addresses those that daemons have added in Linux. */
void follower_mirror_addresses(struct follower *follower);
