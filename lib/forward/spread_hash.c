#include "forward/spread_hash.h"

#include <net/ethernet.h>
#include <netinet/in.h>

enum { MOST_HEADERS = 16, PPP_IPV4 = 0x21, PPP_IPV6 = 0x57, MPLS_BOTTOM = 0x100 };
enum { GRE_CHECKSUM = 0x8000, GRE_KEY = 0x2000, GRE_SEQUENCE = 0x1000 };
enum { IPV4_SIZE = 20, IPV6_SIZE = 40, IPV4_FRAGMENT_BITS = 0x3fff };

/* Each step hashes one header, moves past it, and returns the ethertype of the next, or 0. */
struct walk {
	const uint8_t *at;
	size_t left;
	uint64_t state;
	bool by_ports;
};

static uint32_t number_at(const struct walk *walk, size_t offset, size_t size)
{
	uint32_t number = 0;

	for (size_t i = offset; i < offset + size && offset + size <= walk->left; i++)
		number = number << 8 | walk->at[i];
	return number;
}

static void mix(struct walk *walk, size_t offset, size_t size)
{
	if (offset + size <= walk->left)
		walk->state = hash_bytes(walk->state, walk->at + offset, size);
}

static uint16_t skip(struct walk *walk, size_t size, uint16_t next)
{
	if (size > walk->left)
		return 0;
	walk->at += size;
	walk->left -= size;
	return next;
}

static uint16_t step_gre(struct walk *walk)
{
	uint32_t flags = number_at(walk, 0, 2);
	size_t size = 4 + (flags & GRE_CHECKSUM ? 4 : 0);

	if (flags & GRE_KEY) {
		mix(walk, size, 4);
		size += 4;
	}
	return skip(walk, size + (flags & GRE_SEQUENCE ? 4 : 0), number_at(walk, 2, 2));
}

static uint16_t step_payload(struct walk *walk, uint8_t protocol)
{
	if (protocol == IPPROTO_GRE)
		return step_gre(walk);
	if (protocol == IPPROTO_IPIP || protocol == IPPROTO_IPV6)
		return protocol == IPPROTO_IPIP ? ETH_P_IP : ETH_P_IPV6;
	if (walk->by_ports &&
	    (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP))
		mix(walk, 0, 4);
	return 0;
}

static uint16_t step_ipv4(struct walk *walk)
{
	size_t size = (size_t)(number_at(walk, 0, 1) & 0xf) * 4;
	bool is_fragment = number_at(walk, 6, 2) & IPV4_FRAGMENT_BITS;
	uint8_t protocol = number_at(walk, 9, 1);

	mix(walk, 12, 8);
	return !is_fragment && size >= IPV4_SIZE && skip(walk, size, ETH_P_IP)
		       ? step_payload(walk, protocol)
		       : 0;
}

static uint16_t step_ipv6(struct walk *walk)
{
	uint8_t protocol = number_at(walk, 6, 1);

	mix(walk, 8, 32);
	return skip(walk, IPV6_SIZE, ETH_P_IPV6) ? step_payload(walk, protocol) : 0;
}

/* Nothing says what follows the last label; as other routers do, go by its first four bits. */
static uint16_t step_mpls(struct walk *walk)
{
	uint32_t entry = number_at(walk, 0, 4), version = number_at(walk, 4, 1) >> 4;

	walk->state = hash_mix(walk->state, entry >> 12);
	if (!(entry & MPLS_BOTTOM))
		return skip(walk, 4, ETH_P_MPLS_UC);
	return skip(walk, 4, version == 4 ? ETH_P_IP : version == 6 ? ETH_P_IPV6 : 0);
}

static uint16_t step_pppoe(struct walk *walk)
{
	uint32_t protocol = number_at(walk, 6, 2);

	mix(walk, 2, 2);
	return skip(walk, 8,
		    protocol == PPP_IPV4   ? ETH_P_IP
		    : protocol == PPP_IPV6 ? ETH_P_IPV6
					   : 0);
}

static uint16_t step(struct walk *walk, uint16_t type)
{
	switch (type) {
	case ETH_P_TEB:
		return skip(walk, ETH_HLEN, number_at(walk, ETH_HLEN - 2, 2));
	case ETH_P_8021Q:
	case ETH_P_8021AD:
		return skip(walk, 4, number_at(walk, 2, 2));
	case ETH_P_IP:
		return step_ipv4(walk);
	case ETH_P_IPV6:
		return step_ipv6(walk);
	case ETH_P_MPLS_UC:
		return step_mpls(walk);
	case ETH_P_PPP_SES:
		return step_pppoe(walk);
	default:
		return 0;
	}
}

uint32_t spread_hash(const struct plane *plane, const uint8_t *frame, size_t size)
{
	struct walk walk = {frame, size, ~plane->flow_seed, plane->flow_hash == FLOW_HASH_L4};
	uint16_t type = ETH_P_TEB; /* an Ethernet header */

	for (int i = 0; type && i < MOST_HEADERS; i++)
		type = step(&walk, type);
	return hash_finish(hash_mix(walk.state, 0));
}
