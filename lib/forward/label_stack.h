/* Reads and changes the labels of a frame that has no VLAN tags (RFC 3032). Any thread. */
#pragma once

#include "base/label.h"
#include "forward/flow.h"
#include "forward/way.h"

/* The fields of a stack entry. */
#define ENTRY_LABEL RTE_BE32(0xfffff000)
#define ENTRY_CLASS RTE_BE32(0xe00)
#define ENTRY_BOTTOM RTE_BE32(0x100)
#define ENTRY_TTL RTE_BE32(0xff)

enum {
	ENTRY_CLASS_SHIFT = 9,
	MOST_LABELS_READ = 16, /* any below these are payload */
};

/* An ICMP error that goes along a path gets its cause's stack, and is then switched. */
_Static_assert((MOST_LABELS_READ - 1 + MOST_LABELS_PUSHED) * ENTRY_SIZE +
			       MOST_VLAN_TAGS * VLAN_TAG_SIZE <
		       RTE_PKTMBUF_HEADROOM,
	       "a buffer always has the room before its frame");

/* What lies below a frame's labels. */
struct label_payload {
	size_t at;
	enum ip_family family; /* IP_NONE unless it has the version and the lengths of IP */
};

static inline bool packet_is_labelled(const struct rte_mbuf *packet)
{
	return packet_ethernet(packet)->type == RTE_BE16(RTE_ETHER_TYPE_MPLS);
}

static inline rte_be32_t entry_at(const uint8_t *bytes)
{
	rte_be32_t entry;

	memcpy(&entry, bytes, sizeof(entry));
	return entry;
}

static inline uint32_t entry_label(rte_be32_t entry)
{
	return rte_be_to_cpu_32(entry) >> LABEL_SHIFT;
}

static inline uint8_t entry_ttl(rte_be32_t entry)
{
	return rte_be_to_cpu_32(entry);
}

static inline rte_be32_t entry_with_ttl(rte_be32_t entry, uint8_t ttl)
{
	return (entry & ~ENTRY_TTL) | rte_cpu_to_be_32(ttl);
}

/* The entry, but for its label, that goes on an IP packet: with its TTL and its precedence. */
static inline rte_be32_t entry_for_ip(const uint8_t *ip, enum ip_family family)
{
	unsigned precedence = family == IP_V6 ? ip[0] >> 1 & 7 : ip[1] >> 5;
	uint8_t ttl = ip[family == IP_V6 ? offsetof(struct rte_ipv6_hdr, hop_limits)
					 : offsetof(struct rte_ipv4_hdr, time_to_live)];

	return rte_cpu_to_be_32(precedence << ENTRY_CLASS_SHIFT | ttl) | ENTRY_BOTTOM;
}

static inline enum ip_family family_by_header(const uint8_t *bytes, size_t size)
{
	const struct rte_ipv4_hdr *ipv4 = (const void *)bytes;
	const struct rte_ipv6_hdr *ipv6 = (const void *)bytes;

	if (size < sizeof(*ipv4))
		return IP_NONE;
	if (bytes[0] >> 4 == 6)
		return sizeof(*ipv6) + rte_be_to_cpu_16(ipv6->payload_len) <= size ? IP_V6
										   : IP_NONE;
	size_t header_size = rte_ipv4_hdr_len(ipv4), total = rte_be_to_cpu_16(ipv4->total_length);
	bool fits = header_size >= sizeof(*ipv4) && header_size <= total && total <= size;
	return bytes[0] >> 4 == 4 && fits ? IP_V4 : IP_NONE;
}

/* Nothing in a stack says what follows it. */
static inline struct label_payload labels_payload(const uint8_t *frame, size_t size)
{
	size_t at = sizeof(struct ethernet);

	for (unsigned n = 0; n < MOST_LABELS_READ && at + ENTRY_SIZE <= size; n++) {
		at += ENTRY_SIZE;
		if (entry_at(frame + at - ENTRY_SIZE) & ENTRY_BOTTOM)
			return (struct label_payload){at, family_by_header(frame + at, size - at)};
	}
	return (struct label_payload){at, IP_NONE};
}

static inline struct ip_addr payload_source(const uint8_t *frame, struct label_payload payload)
{
	size_t offset = payload.family == IP_V6 ? offsetof(struct rte_ipv6_hdr, src_addr)
						: offsetof(struct rte_ipv4_hdr, src_addr);

	return ip_addr_from_header(payload.family, frame + payload.at + offset);
}

static inline struct ip_addr payload_destination(const uint8_t *frame, struct label_payload payload)
{
	size_t offset = payload.family == IP_V6 ? offsetof(struct rte_ipv6_hdr, dst_addr)
						: offsetof(struct rte_ipv4_hdr, dst_addr);

	return ip_addr_from_header(payload.family, frame + payload.at + offset);
}

/* By the IP flow within, or else by the labels. A NIC's hash of such a frame covers no one thing.
 */
static inline uint32_t labels_flow_hash(const struct plane *plane, const uint8_t *frame,
					size_t size)
{
	static const struct rte_mbuf unhashed;
	struct label_payload payload = labels_payload(frame, size);
	uint64_t state = plane->flow_seed;

	if (payload.family != IP_NONE)
		return flow_hash_at(plane, &unhashed, frame + payload.at - sizeof(struct ethernet),
				    payload.family);
	for (size_t at = sizeof(struct ethernet); at < payload.at; at += ENTRY_SIZE)
		state = hash_mix(state, entry_label(entry_at(frame + at)));
	return hash_finish(state);
}

/*
 * Writes at least one label, and the Ethernet type before them, so that they end at `end`. Each
 * gets the class and the TTL of `model`, and the last its bottom bit too.
 */
static inline void labels_write(uint8_t *end, const rte_be32_t *labels, size_t count,
				rte_be32_t model)
{
	const rte_be16_t type = RTE_BE16(RTE_ETHER_TYPE_MPLS);

	for (model &= ~ENTRY_LABEL; count > 0; model &= ~ENTRY_BOTTOM) {
		rte_be32_t entry = labels[--count] | model;
		end -= ENTRY_SIZE;
		memcpy(end, &entry, ENTRY_SIZE);
	}
	memcpy(end - sizeof(type), &type, sizeof(type));
}

/* Of what a pop brings to the top: IP, or with IP_NONE another label. */
static inline rte_be16_t ethertype_of(enum ip_family family)
{
	return family == IP_V4	 ? RTE_BE16(RTE_ETHER_TYPE_IPV4)
	       : family == IP_V6 ? RTE_BE16(RTE_ETHER_TYPE_IPV6)
				 : RTE_BE16(RTE_ETHER_TYPE_MPLS);
}

/* Likewise. An IPv4 header is unchecked, so a wrong checksum stays wrong (RFC 1624, equation 3). */
static inline void lower_ttl(uint8_t *header, enum ip_family family, uint8_t ttl)
{
	struct rte_ipv4_hdr *ip = (void *)header;

	if (family != IP_V4) {
		uint8_t *field =
			header + (family == IP_V6 ? offsetof(struct rte_ipv6_hdr, hop_limits)
						  : ENTRY_SIZE - 1);
		*field = RTE_MIN(*field, ttl);
	} else if (ttl < ip->time_to_live) {
		uint32_t sum = (uint16_t)~rte_be_to_cpu_16(ip->hdr_checksum) + 0xffff -
			       ((ip->time_to_live - ttl) << 8);
		ip->hdr_checksum = rte_cpu_to_be_16(~((sum & 0xffff) + (sum >> 16)) & 0xffff);
		ip->time_to_live = ttl;
	}
}

static inline uint32_t label_null_of(enum ip_family family)
{
	return family == IP_V6 ? LABEL_IPV6_NULL : LABEL_IPV4_NULL;
}

/* At the front. It may be negative. */
static inline void packet_grow(struct rte_mbuf *packet, ptrdiff_t growth)
{
	packet->data_off -= growth;
	packet->pkt_len = packet->data_len += growth;
}

/* Makes room for labels behind the Ethernet header, or with a negative number removes them. */
static inline void packet_open_stack(struct rte_mbuf *packet, ptrdiff_t n_labels)
{
	uint8_t *frame = rte_pktmbuf_mtod(packet, uint8_t *);
	struct ethernet ethernet = *packet_ethernet(packet);

	memcpy(frame - n_labels * ENTRY_SIZE, &ethernet, sizeof(ethernet));
	packet_grow(packet, n_labels * ENTRY_SIZE);
}

/* `model` is as for labels_write. */
static inline void packet_push_labels(struct rte_mbuf *packet, const struct pushed_labels *labels,
				      rte_be32_t model)
{
	uint8_t *end = (uint8_t *)(packet_ethernet(packet) + 1);

	packet_open_stack(packet, labels->count);
	labels_write(end, pushed_labels_top(labels), labels->count, model);
}

/* For a packet whose TTL is what it is to leave with. There may be no labels. */
static inline void packet_label_ip(struct rte_mbuf *packet, const struct pushed_labels *labels)
{
	if (labels->count)
		packet_push_labels(
			packet, labels,
			entry_for_ip((const uint8_t *)packet_ipv4(packet), packet_family(packet)));
}

/* Leaves the bare IP packet. */
static inline void packet_strip_labels(struct rte_mbuf *packet, struct label_payload payload)
{
	packet_open_stack(packet,
			  -(ptrdiff_t)((payload.at - sizeof(struct ethernet)) / ENTRY_SIZE));
	packet_ethernet(packet)->type = ethertype_of(payload.family);
	packet->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
}
