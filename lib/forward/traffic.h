/* Packets and bytes, for each of many things. One worker writes a table, and any thread reads. */
#pragma once

#include <stdint.h>

#include "base/publish.h"

struct traffic {
	uint64_t packets, bytes;
};

enum { TALLY_BANKS = 4 };

/* Neighbors in a burst add to different banks, so that none waits for the last one's store. */
struct tally {
	struct traffic banks[TALLY_BANKS];
};

enum tally_kind {
	TALLY_RECEIVED, /* by interface index, on ports with VLANs */
	TALLY_SENT,	/* the same, while there are VLANs or aggregates */
	TALLY_NEXT_HOP, /* by hop_id, while the plane asks for it */
	TALLY_FLOODED,	/* by the index of a bridge's interface */
	TALLY_KINDS
};

/* Each table has an entry for every 16-bit number. This one collects what was not forwarded. */
enum { TALLIES = 1 << 16, NO_TALLY = TALLIES - 1 };

static inline void traffic_add_tally(struct traffic *sum, const struct tally *tally)
{
	for (unsigned i = 0; i < TALLY_BANKS; i++) {
		sum->packets += load_whole(&tally->banks[i].packets);
		sum->bytes += load_whole(&tally->banks[i].bytes);
	}
}
