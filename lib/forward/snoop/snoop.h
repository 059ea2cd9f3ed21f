/*
 * A snoop is one capture, one trace, or sFlow. Each thread that handles packets has a lane in it,
 * and copies the packets that the snoop chooses into that lane's ring. What does not fit is counted
 * and left out, so a reader never holds up a packet. The control thread publishes snoops under RCU.
 *
 * A trace marks the buffers of the packets that it chooses. Whichever thread then sends, drops or
 * consumes a marked packet notes that in its own lane, and the reader puts the notes together.
 */
#pragma once

#include "forward/snoop/hooks.h"
#include "forward/snoop/matcher.h"
#include "forward/snoop/ring.h"

enum snoop_kind { SNOOP_FRAMES, SNOOP_DROPS, SNOOP_TRACE, SNOOP_SAMPLES };

struct snoop_lane {
	uint64_t n_taken;
	uint64_t refused_burst; /* named by the frames that the worker had then received */
	uint64_t lost[SNOOP_NO_PORT + 1]; /* by port; the reader reads these */
	uint64_t random;
	struct sampler {
		uint32_t countdown; /* frames up to the next sample, with that one */
		uint32_t pool;	    /* frames since the last that was copied */
	} samplers[RTE_MAX_ETHPORTS];
	struct snoop_ring ring;
};

struct snoop {
	enum snoop_kind kind;
	bool takes_in, takes_out;
	uint16_t snaplen;
	struct matcher *matcher; /* NULL takes all */
	const struct plane *plane;
	char interface[INTERFACE_NAME_SIZE]; /* empty for all */

	/* The control thread changes these, each with one store. */
	uint64_t limit; /* of the packets that one lane takes */
	uint32_t rate;
	uint32_t serials[RTE_MAX_ETHPORTS]; /* what a port's frames are shown as; 0: not watched */
	uint32_t tags[MOST_VLAN_TAGS];	    /* a VLAN's, as numbers, and then zeros */
	const struct bridge *bridge;	    /* if it watches one: only its members' frames count */
	inlet inlets[RTE_MAX_ETHPORTS];	    /* of each port or its aggregate */
	bool has_lost_interface;

	unsigned n_lanes;
	struct snoop_lane lanes[];
};

/* A copy of `wanted`, whose matcher it takes over in any case. NULL if memory ran out. */
struct snoop *snoop_create(const struct snoop *wanted, unsigned n_workers);
void snoop_destroy(struct snoop *snoop);

/* Whether any snoop needs to see what a port receives, or what it sends. */
bool snoops_watch(const struct snoops *snoops, uint16_t port, bool outbound);

/* Adds to the path of a packet, if it is traced. */
void snoop_note_step(const struct snoops *snoops, unsigned thread, const struct rte_mbuf *packet,
		     enum snoop_event event, uint32_t detail);

/*
 * For the one reader: the oldest record of all lanes, or NULL if that is younger than `until`. With
 * a time that has passed, no record comes before one that led to it.
 */
const struct snoop_record *snoop_peek(struct snoop *snoop, uint64_t until);

static inline void snoop_pop(struct snoop *snoop, const struct snoop_record *record)
{
	snoop_ring_pop(&snoop->lanes[record->thread].ring);
}

uint64_t snoop_count_lost(const struct snoop *snoop, unsigned port);
