/* An IP packet of either family whose fixed header has been checked, and the headers behind that.
 */
#pragma once

#include "forward/counters.h"
#include "forward/packet.h"

enum { LARGEST_DATAGRAM = sizeof(struct rte_ipv6_hdr) + UINT16_MAX, FRAGMENT_UNIT = 8 };

struct datagram {
	/* Holds the bytes, unless they are too many. Whoever takes the datagram over frees this. */
	struct rte_mbuf *frame;
	union {
		uint8_t *bytes;
		struct rte_ipv4_hdr *ipv4;
		struct rte_ipv6_hdr *ipv6;
	};
	size_t size;
	struct ip_addr source, destination;
	bool was_fragmented;
	bool is_to_own_address;		 /* one that the router may answer from */
	const struct labelled *labelled; /* NULL unless it is within a label-switched path */
};

/* An extension header or the payload. */
struct layer {
	uint8_t protocol;
	size_t at, named_at; /* where it starts, and the field that holds `protocol` */
};

/* Why a datagram goes no further. */
struct fault {
	enum drop_reason reason;
	uint32_t detail; /* for the ICMP error: the MTU, or the offset of the byte that is wrong */
	bool is_silent;	 /* though the reason has an ICMP error */
};

#define NO_FAULT ((struct fault){DROP_NONE})

struct datagram datagram_of(struct rte_mbuf *frame);

/* What follows the IP header. */
struct layer datagram_first_layer(const struct datagram *datagram);

/* Moves on from an IPv6 extension header. False if the datagram ends within it. */
bool datagram_next_layer(const struct datagram *datagram, struct layer *layer);

/* Moves on to the payload. False if the datagram ends before it, or is a later fragment. */
bool datagram_find_payload(const struct datagram *datagram, struct layer *layer);

static inline bool datagram_is_ipv4(const struct datagram *datagram)
{
	return datagram->source.family == IP_V4;
}

static inline uint16_t datagram_u16(const struct datagram *datagram, size_t at)
{
	return datagram->bytes[at] << 8 | datagram->bytes[at + 1];
}

static inline struct fault fault_at(enum drop_reason reason, size_t offset)
{
	return (struct fault){.reason = reason, .detail = offset};
}

static inline struct fault fault_silent(enum drop_reason reason)
{
	return (struct fault){.reason = reason, .is_silent = true};
}
