/*
 * The neighbor cache, for either family: which MAC an address on a link has, and whether it is
 * still there. It is handed the time and speaks through hooks, so it knows no device or protocol.
 *
 *   INCOMPLETE --answer--> REACHABLE --unused--> STALE --unused for long--> gone
 *       |                    ^   | in use          | in use
 *       | no answer          |   v                 |
 *       v                    +-- PROBE <-----------+
 *   FAILED, or gone <--no answer---+
 *
 * A neighbor in PROBE keeps its MAC, so a refresh loses nothing. One that is pinned, as a gateway
 * is, always counts as in use and is never gone.
 */
#pragma once

#include "base/keyset.h"
#include "ctrl/wheel.h"
#include "nhop/adjacency.h"

#define NEIGHBOR_RETRY SECOND
#define NEIGHBOR_REACHABLE_TIME (30 * SECOND) /* at most: up to a third is taken off at random */
#define NEIGHBOR_STALE_TIME (300 * SECOND)

enum {
	NEIGHBOR_ATTEMPTS = 3,
	NEIGHBOR_MAX_HELD = 256,
	NEIGHBORS_MAX_HELD = 8192, /* for all together; half of it is kept for gateways */
};

enum neighbor_state {
	NEIGHBOR_INCOMPLETE,
	NEIGHBOR_FAILED,
	NEIGHBOR_REACHABLE, /* this and the following have a MAC */
	NEIGHBOR_STALE,
	NEIGHBOR_PROBE,
	NEIGHBOR_STATIC,
	NEIGHBOR_STATES
};

extern const char *const neighbor_state_names[NEIGHBOR_STATES];

/* A link of a circular list. */
struct chain {
	struct chain *next, *previous;
};

struct neighbor {
	uint32_t id; /* below the cache's limit */
	uint32_t interface;
	struct ip_addr address;
	struct mac_addr mac;
	uint8_t state;
	uint8_t n_attempts;
	uint32_t n_pins;
	uint64_t confirmed;
	struct timer timer;
	ARRAY(void *) held;
	/* For the cache's owner. */
	const struct adjacency *adjacency;
	hop_id first_hop;
	struct chain with_mac; /* on a bridge; see bridge/residents.h */
	uint8_t told_state;    /* as of the last `changed` */
	uint32_t mark;
};

struct neighbor_hooks {
	/* Asks for its MAC: by broadcast, or at the MAC that it had. */
	void (*solicit)(void *context, const struct neighbor *neighbor, bool unicast);
	/* Its MAC is new, different or lost, or it has failed or become static. */
	void (*changed)(void *context, struct neighbor *neighbor);
	/* Gives back a held packet, before `changed`. The neighbor has a MAC, or will get none. */
	void (*release)(void *context, const struct neighbor *neighbor, void *packet);
	/* Whether packets went to it since this was last asked. */
	bool (*was_used)(void *context, const struct neighbor *neighbor);
	void *context;
};

struct neighbors {
	struct keyset entries;
	struct neighbor_hooks hooks;
	uint32_t limit;
	uint32_t n_held;
	uint64_t now;
	struct wheel wheel;
};

void neighbors_init(struct neighbors *cache, struct neighbor_hooks hooks, uint32_t limit,
		    uint64_t now);
void neighbors_destroy(struct neighbors *cache);

/* Runs one timer. False if none is due. Call it every few milliseconds. */
bool neighbors_run_timer(struct neighbors *cache, uint64_t now);

struct neighbor *neighbors_find(const struct neighbors *cache, uint32_t interface,
				const struct ip_addr *address);

/* Finds it, or starts to resolve it. NULL if the cache is full. */
struct neighbor *neighbors_resolve(struct neighbors *cache, uint32_t interface,
				   const struct ip_addr *address);

/*
 * Finds it or makes a place for it, without asking for its MAC, and pins it. NULL if the cache is
 * full. neighbor_unreserve must follow, after neighbor_make_static or instead of it.
 */
struct neighbor *neighbors_reserve(struct neighbors *cache, uint32_t interface,
				   const struct ip_addr *address);
void neighbor_unreserve(struct neighbors *cache, struct neighbor *neighbor);

/* Notes a neighbor that has asked for our address, unless the cache is half full. */
void neighbors_learn(struct neighbors *cache, uint32_t interface, const struct ip_addr *address,
		     const struct mac_addr *mac);

/* It has told its MAC. With `confirmed` that was in answer to us, which proves the way there. */
void neighbor_heard(struct neighbors *cache, struct neighbor *neighbor, const struct mac_addr *mac,
		    bool confirmed);

/* Another MAC has been claimed for it, too weakly to be believed. */
void neighbor_doubt(struct neighbors *cache, struct neighbor *neighbor);

void neighbor_make_static(struct neighbors *cache, struct neighbor *neighbor,
			  const struct mac_addr *mac);

/* Drops its MAC, even a static one. It is resolved anew if pinned, and otherwise gone. */
void neighbor_forget(struct neighbors *cache, struct neighbor *neighbor);

/* Keeps a packet until the neighbor, which has no MAC, answers or fails. False if it is full. */
bool neighbor_hold(struct neighbors *cache, struct neighbor *neighbor, void *packet);

static inline bool neighbor_has_mac(const struct neighbor *neighbor)
{
	return neighbor->state >= NEIGHBOR_REACHABLE;
}

static inline struct neighbor *neighbors_at(const struct neighbors *cache, uint32_t id)
{
	return keyset_value(&cache->entries, id);
}
