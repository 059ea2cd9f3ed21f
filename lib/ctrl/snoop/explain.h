/* Puts names to the numbers in a record, a moment after it was made. Control thread only. */
#pragma once

#include "ctrl/router.h"
#include "forward/snoop/record.h"

/* What can be read from the start of a record's frame, however broken that is. */
struct frame_summary {
	bool has_ethernet, has_ports;
	unsigned n_tags;
	uint16_t tags[MOST_VLAN_TAGS + 1]; /* priority and id, the outer first */
	uint16_t type;
	struct label_stack labels; /* the outermost of them */
	uint8_t label_ttl;
	struct ip_addr source, destination; /* IP_NONE unless it has an IP header */
	uint8_t protocol, ttl;
	uint16_t source_port, destination_port;
};

struct frame_summary explain_frame(const struct snoop_record *record);

/* What its lookup number `n` is for: each label that may have a route, then its destination. */
struct ip_addr explain_key(const struct frame_summary *frame, unsigned n);

/* The longest prefix in a VRF's FIB that contains the address, or NULL. `vrf` may be NULL. */
const struct trie_node *explain_prefix(const struct vrf *vrf, const struct ip_addr *address);

struct departure {
	const struct interface *interface; /* NULL if the way does not lead out */
	struct ip_addr neighbor;
};

struct departure explain_departure(const struct router *router, const struct snoop_way *way,
				   const struct ip_addr *destination);
