/* How the control thread makes, sends and drops packets. Each function takes over the packet. */
#pragma once

#include "ctrl/slow/datagram.h"
#include "ctrl/slow/message.h"
#include "forward/way.h"

/* An empty frame, counted as made; NULL, and counted as dropped too, if there is no buffer. */
struct rte_mbuf *output_make(struct router *router);

/* The same, with the start of a datagram in it: `size` bytes, or as many as there is room for. */
struct rte_mbuf *output_make_copy(struct router *router, const struct datagram *datagram,
				  size_t size);

void output_drop(struct router *router, struct rte_mbuf *packet, enum drop_reason reason);

/* The router itself has had what it needs from the packet. */
void output_consume(struct router *router, struct rte_mbuf *packet);

/* Sends a frame whose type and payload are in place. */
void output_frame(struct router *router, const struct interface *interface,
		  const struct mac_addr *destination, struct rte_mbuf *frame);

/* The same, from the virtual MAC of `speaker` if it has one, so that switches learn where it is. */
void output_frame_from(struct router *router, const struct interface *interface,
		       const struct ip_addr *speaker, const struct mac_addr *destination,
		       struct rte_mbuf *frame);

/* The same, with both MACs in place too. An IP header in it must have been checked. */
void output_whole_frame(struct router *router, const struct interface *interface,
			struct rte_mbuf *frame);

/* Sends a whole frame of LACP on this very port, even if its queue is full for a while. */
void output_urgently(struct router *router, struct port *port, struct rte_mbuf *frame);

/* A way, with what the control thread knows of it. */
struct course {
	const struct adjacency *adjacency;
	const struct interface *interface; /* NULL unless it leads out */
	struct neighbor *gateway;
	uint16_t vrf;	  /* in which the destination is the router's own, if it is */
	bool is_switched; /* the frame has been label-switched, and lacks only its MACs */
	struct pushed_labels labels; /* otherwise */
};

struct course output_course_of(const struct router *router, const struct way *way);

/* Where a packet goes now. It, or what it answers, came in on `arrival`. */
struct course output_find_course(const struct router *router, const struct interface *arrival,
				 const struct rte_mbuf *packet);

/* Sends a packet on its course: in fragments if need be, and once its neighbor is known. */
void output_forward(struct router *router, struct rte_mbuf *packet, struct course course);

/* Cuts up an IPv4 packet in transit, and gives `send` each fragment. */
void output_in_fragments(struct router *router, struct rte_mbuf *packet, unsigned mtu,
			 void (*send)(struct router *router, struct rte_mbuf *fragment,
				      const void *context),
			 const void *context);

/* Sends a message of any size to the source of `cause`, which stays the caller's. */
void output_answer(struct router *router, const struct interface *arrival,
		   const struct datagram *cause, const struct message *answer);

/* For a packet that a neighbor held. */
void output_release(struct router *router, const struct neighbor *neighbor,
		    struct rte_mbuf *packet);

static inline bool packet_is_own(const struct rte_mbuf *packet)
{
	return packet->port == RTE_MBUF_PORT_INVALID;
}
