/* What a thread notes about a packet for a capture, a trace or sFlow. */
#pragma once

#include "forward/screen.h"

enum { SNOOP_LARGEST_COPY = 16384, SNOOP_HEADER_COPY = 128, SNOOP_NO_PORT = RTE_MAX_ETHPORTS };

enum snoop_event {
	SNOOP_RECEIVED,
	SNOOP_DEALT, /* to this worker, by the one that received it */
	SNOOP_HELD,  /* until its neighbor answers */
	SNOOP_ANSWERED,
	SNOOP_AWAITS_FRAGMENTS,
	SNOOP_FLOODED,
	/* These end a packet's path. */
	SNOOP_SENT,
	SNOOP_DROPPED,
	SNOOP_DELIVERED,
	SNOOP_TO_LINUX,
	SNOOP_FRAGMENTED,
	SNOOP_EVENTS
};

/* What the workers' tables say about a frame as it comes in. */
struct snoop_way {
	uint8_t exception, drop; /* its verdict */
	uint8_t tags_size;
	uint8_t bridge_action;
	uint16_t bridge, member; /* the indexes of their interfaces */
	bool was_looked_up;	 /* all below needs it */
	uint16_t vrf;
	hop_id hop, path; /* from the FIB, and from any group there */
	uint8_t out_port; /* SNOOP_NO_PORT unless a neighbor is known */
	uint16_t out_vlan;
	struct filter_ruling ruling_in, ruling_out;
};

struct snoop_record {
	uint64_t time; /* in TSC ticks */
	uint64_t
		packet; /* in a trace: tells packets apart. In a sample: the frames it stands for */
	uint32_t interface; /* its serial, or 0 */
	uint32_t detail;    /* the queue, drop reason, ICMP type and code, MTU, members or rate */
	uint16_t frame_size, n_copied;
	uint8_t event, port, thread;
	uint8_t position; /* in its burst */
	bool is_outbound;
	struct snoop_way way; /* for SNOOP_RECEIVED, but not in a capture */
	_Alignas(uint32_t) uint8_t frame[];
};

/* Of SNOOP_ANSWERED, where it is no ICMP message. */
enum { SNOOP_ANSWER_ARP = 1 << 16 };

static inline uint32_t snoop_icmp_answer(uint8_t type, uint8_t code)
{
	return type << 8 | code;
}
