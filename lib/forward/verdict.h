/*
 * Decides one packet's fate, with a name for it. Workers use this for the packets that their burst
 * stages pick out, and the control thread for those that it is handed or makes.
 */
#pragma once

#include "forward/counters.h"
#include "forward/packet.h"
#include "forward/plane.h"
#include "forward/way.h"

enum { MOST_VRF_CROSSINGS = 8 };

/*
 * Why a packet needs the control thread. Each class has its own rate and queue, and they are served
 * in this order. Those with a comment are found by classify.c, among the ones that a verdict names.
 */
enum exception {
	EXCEPTION_NONE,
	EXCEPTION_LACP,
	EXCEPTION_BFD,		  /* of a session that Linux has */
	EXCEPTION_IGP,		  /* OSPF, IS-IS and VRRP, from the link or an acquaintance */
	EXCEPTION_PEER_DISCOVERY, /* ARP and ND from a peer or a gateway */
	EXCEPTION_BGP,		  /* of a connection that Linux has */
	EXCEPTION_ARP,
	EXCEPTION_ND,
	EXCEPTION_PEER,	      /* other BGP and BFD, from an acquaintance */
	EXCEPTION_CONNECTION, /* Linux's other TCP connections */
	EXCEPTION_LINK,	      /* LLDP, and whatever else is sent to a group */
	EXCEPTION_STRANGER,   /* routing protocols from anyone else */
	EXCEPTION_SERVICE,    /* other TCP and UDP for Linux */
	EXCEPTION_UNROUTABLE,
	EXCEPTION_REJECTED,
	EXCEPTION_TTL,
	EXCEPTION_OPTIONS,
	EXCEPTION_UNRESOLVED,
	EXCEPTION_TOO_BIG,
	EXCEPTION_FRAGMENTATION,
	EXCEPTION_LOCAL,
	EXCEPTIONS
};

/* With neither an exception nor a reason to drop, the packet can be forwarded as it is. */
struct verdict {
	enum exception exception;
	enum drop_reason drop; /* with an exception: what it counts as if it goes no further */
};

/*
 * Checks the Ethernet and IP headers, and cuts off padding that the frame does not need. What is
 * for the link alone, such as ARP, gets its exception here and is not looked up.
 */
struct verdict verdict_check(struct rte_mbuf *packet, const struct mac_addr *own_mac,
			     bool has_ipv6);

/*
 * For a frame that verdict_check has dropped, on an interface that Linux sees. Gives it an
 * exception after all if it is for the link in a protocol that only Linux speaks.
 */
struct verdict verdict_check_for_host(const struct rte_mbuf *packet, struct verdict verdict);

/* `hop` is the FIB's answer for a packet that passed verdict_check. */
struct way verdict_find_way(const struct plane *plane, const struct rte_mbuf *packet, hop_id hop);

/* `n_labels` are to be pushed on it. */
struct verdict verdict_route(const struct rte_mbuf *packet, const struct adjacency *adjacency,
			     unsigned n_labels);

/* The last part of verdict_route: whether the neighbor is known and the packet fits. */
struct verdict verdict_output(const struct rte_mbuf *packet, const struct adjacency *adjacency,
			      unsigned n_labels);

/* Its parts: for an adjacency that does not forward, and for one that does. */
struct verdict verdict_of_action(enum adjacency_action action);
struct verdict verdict_size(const struct rte_mbuf *packet, unsigned mtu);

/* The types of neighbor discovery and MLD. */
bool icmp6_is_for_the_link(uint8_t type);
