/*
 * Where every frame went. Each thread has its own counters, which others may read. Frames received
 * or made equal those sent, delivered or dropped, once none is on its way.
 */
#pragma once

#include <stdint.h>

#include <rte_config.h>

#include "base/publish.h"

#define DROP_REASONS(X)                                                                            \
	X(RUNT, "runt", "too short for its headers")                                               \
	X(WRONG_MAC, "wrong_mac", "addressed to another station")                                  \
	X(LINK_BROADCAST, "link_broadcast", "IP in a broadcast or multicast frame")                \
	X(UNKNOWN_ETHERTYPE, "unknown_ethertype", "neither IP nor ARP")                            \
	X(UNKNOWN_VLAN, "unknown_vlan", "no VLAN that is enabled has its tag")                     \
	X(MEMBER_STANDING_BY, "member_standing_by", "on a member that does not collect frames")    \
	X(BAD_SOURCE_MAC, "bad_source_mac", "on a bridge, from a group or the zero MAC")           \
	X(LINK_LOCAL_GROUP, "link_local_group", "for a group that no bridge passes on")            \
	X(SAME_MEMBER, "same_member", "for a station behind the bridge member it came from")       \
	X(NO_OTHER_MEMBER, "no_other_member", "to be flooded, but no other member is up")          \
	X(MEMBER_MTU, "member_mtu", "over the MTU of the bridge member it is to leave by")         \
	X(IPV6_OFF, "ipv6_off", "IPv6 on an interface that has it turned off")                     \
	X(BAD_VERSION, "bad_version", "the IP version is not that of the frame's type")            \
	X(BAD_HEADER_LENGTH, "bad_header_length", "the header length is impossible")               \
	X(BAD_TOTAL_LENGTH, "bad_total_length", "the total length does not fit header or frame")   \
	X(BAD_CHECKSUM, "bad_checksum", "the header checksum is wrong")                            \
	X(BAD_OPTIONS, "bad_options", "the IP options are malformed")                              \
	X(UNKNOWN_OPTION, "unknown_option", "an unknown IPv6 option that may not be skipped")      \
	X(BAD_EXTENSION, "bad_extension", "it ends within an IPv6 extension header")               \
	X(SOURCE_ROUTE, "source_route", "it has a source route")                                   \
	X(MARTIAN_SOURCE, "martian_source", "no other host can have its source address")           \
	X(MARTIAN_DESTINATION, "martian_destination", "its destination is not routable")           \
	X(BEYOND_SCOPE, "beyond_scope", "its link-local source would leave the link")              \
	X(DIRECTED_BROADCAST, "directed_broadcast", "to a connected network's broadcast address")  \
	X(BLOCKED_SOURCE, "blocked_source", "its source is on the blocklist")                      \
	X(BLOCKED_DESTINATION, "blocked_destination", "its destination is on the blocklist")       \
	X(REVERSE_PATH, "reverse_path", "no route leads back to its source as urpf asks")          \
	X(FILTERED, "filtered", "a filter drops it")                                               \
	X(FILTER_REJECTED, "filter_rejected", "a filter rejects it")                               \
	X(FILTER_RATE, "filter_rate", "over the rate of a filter's rule")                          \
	X(FILTER_EVASION, "filter_evasion", "its headers are cut so that no filter can read them") \
	X(NO_ROUTE, "no_route", "no route matches")                                                \
	X(BLACKHOLE, "blackhole", "a blackhole route matches")                                     \
	X(UNREACHABLE, "unreachable", "an unreachable route matches")                              \
	X(PROHIBITED, "prohibited", "a prohibit route matches")                                    \
	X(VRF_LOOP, "vrf_loop", "its routes lead from VRF to VRF in a circle")                     \
	X(MPLS_OFF, "mpls_off", "labelled, on an interface without mpls")                          \
	X(UNKNOWN_LABEL, "unknown_label", "its label has no route")                                \
	X(RESERVED_LABEL, "reserved_label", "a label below 16 that is not explicit null")          \
	X(BAD_LABEL_PAYLOAD, "bad_label_payload", "no IP packet is under the last label popped")   \
	X(TOO_MANY_LABELS, "too_many_labels", "more labels to pop or push than the limit")         \
	X(TTL_EXPIRED, "ttl_expired", "its TTL ran out")                                           \
	X(TOO_BIG, "too_big", "over the MTU, and may not be fragmented")                           \
	X(NEIGHBOR_SILENT, "neighbor_silent", "the neighbor did not answer")                       \
	X(HOLD_QUEUE_FULL, "hold_queue_full", "too many packets wait for neighbors")               \
	X(BAD_ARP, "bad_arp", "a malformed ARP message")                                           \
	X(BAD_ND, "bad_nd", "a malformed neighbor discovery message")                              \
	X(ND_ZERO_OPTION, "nd_zero_option", "neighbor discovery with an option of length zero")    \
	X(ND_OFF_LINK, "nd_off_link", "neighbor discovery with a hop limit below 255")             \
	X(BAD_MLD, "bad_mld", "a malformed MLD message, or one from off the link")                 \
	X(BAD_ICMP, "bad_icmp", "a malformed ICMP message to the router")                          \
	X(BAD_UDP, "bad_udp", "UDP to the router with a wrong length or checksum")                 \
	X(BAD_FRAGMENT, "bad_fragment", "a fragment for the router that overlaps or misfits")      \
	X(SPLIT_HEADERS, "split_headers", "a first fragment for the router that lacks headers")    \
	X(REASSEMBLY_EXPIRED, "reassembly_expired", "the other fragments did not come in time")    \
	X(REASSEMBLY_FULL, "reassembly_full", "too many datagrams wait for fragments")             \
	X(NO_SERVICE, "no_service", "UDP to the router, which has no such port")                   \
	X(UNKNOWN_PROTOCOL, "unknown_protocol", "to the router, in a protocol that it lacks")      \
	X(HOST_REFUSED, "host_refused", "for a service of Linux that host_allow lacks")            \
	X(HOST_FOREIGN_SOURCE, "host_foreign_source", "from Linux, with a source not of its VRF")  \
	X(POLICED_ARP, "policed_arp", "ARP over its rate")                                         \
	X(POLICED_ND, "policed_nd", "neighbor discovery over its rate")                            \
	X(POLICED_LACP, "policed_lacp", "LACP over its rate")                                      \
	X(POLICED_BGP, "policed_bgp", "an established BGP session, over its rate")                 \
	X(POLICED_BFD, "policed_bfd", "an established BFD session, over its rate")                 \
	X(POLICED_IGP, "policed_igp", "OSPF, IS-IS or VRRP over its rate")                         \
	X(POLICED_PEER, "policed_peer", "a neighbor's BGP or BFD of no session, over the rate")    \
	X(POLICED_STRANGER, "policed_stranger", "a stranger's routing protocol, over the rate")    \
	X(POLICED_CONNECTION, "policed_connection", "a TCP connection of Linux's, over its rate")  \
	X(POLICED_SERVICE, "policed_service", "other TCP or UDP for Linux, over the rate")         \
	X(POLICED_LINK, "policed_link", "LLDP, multicast or broadcast for Linux, over the rate")   \
	X(POLICED_LOCAL, "policed_local", "addressed to the router, over the rate")                \
	X(POLICED_UNRESOLVED, "policed_unresolved", "for an unresolved neighbor, over the rate")   \
	X(POLICED_OPTIONS, "policed_options", "with IP options, over the rate")                    \
	X(POLICED_FRAGMENTATION, "policed_fragmentation", "to be fragmented, over the rate")       \
	X(CONTROL_QUEUE_FULL, "control_queue_full", "the control thread is behind")                \
	X(WORKER_QUEUE_FULL, "worker_queue_full", "the worker that it was dealt to is behind")     \
	X(INTERFACE_DOWN, "interface_down", "its interface is down or gone")                       \
	X(TX_QUEUE_FULL, "tx_queue_full", "the port could not take it")                            \
	X(NO_BUFFER, "no_buffer", "no packet buffer was free")

enum drop_reason {
	DROP_NONE,
#define X(id, name, meaning) DROP_##id,
	DROP_REASONS(X)
#undef X
		DROP_REASON_COUNT
};

struct drop_description {
	const char *name, *meaning;
};

extern const struct drop_description drop_descriptions[DROP_REASON_COUNT];

struct counters {
	uint64_t received[RTE_MAX_ETHPORTS];
	uint64_t sent[RTE_MAX_ETHPORTS];
	uint64_t dropped[DROP_REASON_COUNT];
	uint64_t to_control; /* handed over, and so counted again by what becomes of them */
	uint64_t made;	     /* by the router itself */
	uint64_t delivered;  /* consumed by the router itself */
};

static inline void counter_add(uint64_t *counter, uint64_t amount)
{
	store_whole(counter, *counter + amount);
}

/* Adds another thread's counters to `sum`. */
void counters_accumulate(struct counters *sum, const struct counters *counters);
