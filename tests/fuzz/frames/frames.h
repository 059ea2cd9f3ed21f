/*
 * Frames through the workers and the control thread, on the unit tests' rig.
 *
 *   frames.c    carries out an input's steps
 *   network.c   the router, and who is on its links
 *   screens.c   a filter, a blocklist and a reverse-path check for one of them
 *   repair.c    mends lengths and checksums, so that a changed frame still gets far
 *   judge.c     what must hold for the frames that leave
 *   seeds.c     the inputs to start from
 */
#pragma once

#include "../support/fuzz.h"
#include "support/label_frame.h"
#include "support/networks.h"

enum step_kind {
	STEP_FRAME, /* arrives `count` more times than once, for one host after another */
	STEP_FRAME_FROM_LINUX,
	STEP_WAIT, /* for `count` ticks */
	STEP_LEAP, /* over `count` seconds */
	STEP_FLAP,
	STEP_KINDS
};

enum step_flag {
	KEEPS_MAC = 1,
	KEEPS_LENGTH = 2,
	KEEPS_CHECKSUM = 4,
	JOINS_NEXT = 8, /* in one burst */
	IS_STRIPPED = 16,
	HAS_HASH = 32,
};

/* Each piece of an input starts with this, and the rest of it is the frame. */
struct step {
	uint8_t kind, place, flags, count;
	uint8_t growth; /* the frame gets so many times 8 bytes more */
};

enum place_id {
	PLAIN,
	TRUNK,
	NARROW,
	BLUE,
	STACKED,
	SCREENED,
	BRIDGED,
	MEMBER,
	ON_AGGREGATE,
	N_NETWORKS,
	OTHER_BRIDGED = N_NETWORKS,
};

/* Where a frame may arrive. Network N has a static host 2, a host 3 that answers, and no other. */
struct place {
	const char *interface; /* NULL if there is none for these tags */
	struct network network;
};

extern const struct place places[];
extern const size_t n_places;

void network_start(void);

/* Runs the router until it rests, while its neighbors answer. All that it sends is judged. */
void network_run(void);
void network_wait(unsigned n_ticks);
void network_flap(unsigned link);
void network_send_as_linux(const struct frame *frame);

/* Undoes what an input has done to neighbors, links and addresses. */
void network_recover(void);

/* The offset of the type behind any tags. */
size_t frame_find_type(const struct frame *frame);

/* The offset of the IP header behind any tags and labels, or 0 if there is no whole one. */
size_t frame_find_ip(const struct frame *frame);
void repair(struct frame *frame, uint8_t flags);

/* Before each input, and then for each frame that goes in and each that comes out. */
void judge_begin(const uint8_t *data, size_t size);
void judge_note(const struct frame *frame, bool is_from_linux);
void judge(const struct frame *frame);

/* Of what follows `at`, with the pseudo-header of the packet at `ip` unless it is IPv4's ICMP. */
uint16_t transport_checksum(const struct frame *frame, size_t ip, size_t at, uint8_t protocol);

void seed_frames(void);

static inline bool is_ipv4_at(const struct frame *frame, size_t ip)
{
	return frame->bytes[ip] >> 4 == 4;
}

static inline size_t ip_header_size(const struct frame *frame, size_t ip)
{
	return is_ipv4_at(frame, ip) ? (frame->bytes[ip] & 15U) * 4 : 40;
}

/* As its header states it. */
static inline size_t ip_size(const struct frame *frame, size_t ip)
{
	return is_ipv4_at(frame, ip) ? frame_get(frame, ip + 2, 2)
				     : 40 + frame_get(frame, ip + 4, 2);
}

/* Steps over IPv6's options and routing headers. Returns the offset, or 0 for a fragment. */
size_t frame_find_transport(const struct frame *frame, size_t ip, uint8_t *protocol);
