/*
 * Decides the fate of one labelled frame, and changes it accordingly. Workers use this for all but
 * the swap or pop of one label, and the control thread for the frames that it is handed.
 *
 * TTLs follow the uniform model of RFC 3443: a frame loses one here however many labels are popped,
 * and whatever is then on top has the result. None is ever raised.
 */
#pragma once

#include "forward/label_stack.h"
#include "forward/screen.h"

struct switching {
	struct verdict verdict;
	struct label_payload payload;
	unsigned n_popped;
	rte_be32_t entry; /* the last of those, with the lowest TTL of them all */
	bool is_routed;	  /* all are popped, and the IP packet is looked up in `vrf` */
	uint16_t vrf;
	struct way way; /* otherwise */
};

/* `vrf` is that of the interface that the frame came in on. */
void switching_decide(struct switching *switching, const struct plane *plane,
		      const struct rte_mbuf *packet, uint16_t vrf);

/* Does all but set the MACs. A packet that is then routed has yet to lose its one from the TTL. */
void switching_apply(const struct switching *switching, struct rte_mbuf *packet);

/* What comes out from under its labels is from afar, and must not pass for a neighbor's. */
static inline enum drop_reason switching_check_bared(const uint8_t *frame,
						     struct label_payload payload)
{
	if (payload.family != IP_V6)
		return payload.family == IP_NONE ? DROP_BAD_LABEL_PAYLOAD : DROP_NONE;
	struct ip_addr source = payload_source(frame, payload);
	struct ip_addr destination = payload_destination(frame, payload);
	if (ip_addr_has_link_scope(&destination))
		return DROP_MARTIAN_DESTINATION;
	return ip_addr_is_link_local(&source) ? DROP_BEYOND_SCOPE : DROP_NONE;
}

/* Whether screen_admit has refused a frame only for its labels, and its interface takes those. */
static inline bool switching_accepts(const struct plane *plane, struct verdict verdict,
				     inlet arrival)
{
	return verdict.drop == DROP_MPLS_OFF && plane_has_mpls(plane, arrival);
}

/*
 * Decides on such a frame. One that is routed loses its labels, and is admitted anew as IP, in the
 * VRF that `*arrival` then has. Any other stays as it is.
 */
struct verdict switching_admit(struct switching *switching, struct screener screener,
			       struct rte_mbuf *packet, inlet *arrival);

/* The labels that a frame leaves with, if it is not routed. */
static inline unsigned switching_depth(const struct switching *switching)
{
	return (switching->payload.at - sizeof(struct ethernet)) / ENTRY_SIZE -
	       switching->n_popped + switching->way.labels.count;
}

/* What counts against the MTU, of a frame that came with `size` bytes. */
static inline size_t switching_size(const struct switching *switching, size_t size)
{
	return size - switching->payload.at + (size_t)switching_depth(switching) * ENTRY_SIZE;
}
