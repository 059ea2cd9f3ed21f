/*
 * Addresses and prefixes of both IP families, and MAC addresses. The types have no padding and
 * unused bytes are zero, so they can be hashed and compared as bytes. Any thread.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

enum ip_family {
	IP_NONE,
	IP_V4,
	IP_V6,
	IP_FAMILIES,
	IP_LABEL = IP_FAMILIES, /* only as a route's prefix: an incoming MPLS label; see label.h */
	ROUTE_FAMILIES
};

enum { LABEL_BITS = 20 };

struct ip_addr {
	uint8_t family;
	uint8_t bytes[16]; /* network order; IPv4 takes the first four */
};

/* Also an interface's address with the length of its network. */
struct ip_prefix {
	struct ip_addr addr;
	uint8_t len;
};

struct mac_addr {
	uint8_t bytes[6];
};

/* An address as one number whose highest bit is the address's first, in either family. */
typedef unsigned __int128 ip_bits;

/* Returned by value, for use within one statement: printf("%s", ip_addr_text(&a).s). */
struct addr_text {
	char s[52];
};

/* The parsers read a whole word. Their errors quote it and, where they can, suggest a remedy. */
bool ip_addr_parse(const char *word, struct ip_addr *addr, struct error *error);
/* "ADDRESS/LENGTH", or a bare address for a host. Host bits may be set. */
bool ip_prefix_parse(const char *word, struct ip_prefix *prefix, struct error *error);
/* The same, but refuses host bits. */
bool ip_network_parse(const char *word, struct ip_prefix *prefix, struct error *error);
/* Split by colons or hyphens, or in the form 0011.2233.4455. */
bool mac_addr_parse(const char *word, struct mac_addr *mac, struct error *error);

struct addr_text ip_addr_text(const struct ip_addr *addr);
struct addr_text ip_prefix_text(const struct ip_prefix *prefix);
struct addr_text mac_addr_text(const struct mac_addr *mac);

/* Whether a host on a link can have it: not unspecified, loopback, multicast or reserved. */
bool ip_addr_is_unicast(const struct ip_addr *addr);

/* The broadcast address of an IPv4 network. False where there is none, as on a /31 (RFC 3021). */
bool ip_prefix_broadcast(const struct ip_prefix *prefix, struct ip_addr *broadcast);

static inline unsigned ip_family_bits(enum ip_family family)
{
	return family == IP_V4 ? 32 : family == IP_LABEL ? LABEL_BITS : 128;
}

static inline ip_bits ip_bits_mask(unsigned len)
{
	return len ? ~(ip_bits)0 << (128 - len) % 128 : 0;
}

static inline ip_bits ip_bits_from_bytes(const uint8_t bytes[16])
{
	uint64_t halves[2];

	memcpy(halves, bytes, sizeof(halves));
	return (ip_bits)be64toh(halves[0]) << 64 | be64toh(halves[1]);
}

static inline ip_bits ip_addr_bits(const struct ip_addr *addr)
{
	return ip_bits_from_bytes(addr->bytes);
}

static inline struct ip_addr ip_addr_from_bits(enum ip_family family, ip_bits bits)
{
	uint64_t halves[2] = {htobe64(bits >> 64), htobe64(bits)};
	struct ip_addr addr = {.family = family};

	memcpy(addr.bytes, halves, sizeof(halves));
	return addr;
}

/* These two take and give an IPv4 address in host order. */
static inline struct ip_addr ip_addr_from_v4(uint32_t address)
{
	return ip_addr_from_bits(IP_V4, (ip_bits)address << 96);
}

static inline uint32_t ip_addr_v4(const struct ip_addr *addr)
{
	return ip_addr_bits(addr) >> 96;
}

/* RFC 1812, section 5.3.7: networks 0 and 127, multicast and class E. */
static inline bool ipv4_is_martian(uint32_t address)
{
	uint32_t first = address >> 24;

	return first == 0 || first == 127 || first >= 224;
}

/* fe80::/10. Such an address means something only together with an interface. */
static inline bool ip_addr_is_link_local(const struct ip_addr *addr)
{
	return addr->family == IP_V6 && addr->bytes[0] == 0xfe && (addr->bytes[1] & 0xc0) == 0x80;
}

static inline bool ip_addr_is_multicast(const struct ip_addr *addr)
{
	return addr->family == IP_V6 ? addr->bytes[0] == 0xff : addr->bytes[0] >> 4 == 0xe;
}

/* 169.254.0.0/16, which no router forwards from or to (RFC 3927, section 7). */
static inline bool ip_addr_is_ipv4_link_local(const struct ip_addr *addr)
{
	return addr->family == IP_V4 && addr->bytes[0] == 169 && addr->bytes[1] == 254;
}

/* An IPv6 address or group that reaches as far as the link (RFC 4007). */
static inline bool ip_addr_has_link_scope(const struct ip_addr *addr)
{
	return ip_addr_is_link_local(addr) ||
	       (addr->family == IP_V6 && addr->bytes[0] == 0xff && (addr->bytes[1] & 0xf) == 2);
}

/* No packet is routed from or to it. IPv4-mapped addresses belong in none (RFC 6890). */
static inline bool ip_addr_is_martian(const struct ip_addr *addr)
{
	return !ip_addr_is_unicast(addr) || ip_addr_bits(addr) >> 32 == 0xffff;
}

static inline bool ip_addr_equal(const struct ip_addr *a, const struct ip_addr *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* By family, address and length: a prefix comes before those that it contains. */
static inline int ip_prefix_compare(const struct ip_prefix *a, const struct ip_prefix *b)
{
	ip_bits x = ip_addr_bits(&a->addr), y = ip_addr_bits(&b->addr);

	if (a->addr.family != b->addr.family)
		return a->addr.family - b->addr.family;
	return x == y ? a->len - b->len : (x > y) - (x < y);
}

static inline struct ip_prefix ip_prefix_of_host(const struct ip_addr *addr)
{
	return (struct ip_prefix){*addr, ip_family_bits(addr->family)};
}

/* The prefix with its host bits cleared. */
static inline struct ip_prefix ip_prefix_network(const struct ip_prefix *prefix)
{
	ip_bits bits = ip_addr_bits(&prefix->addr) & ip_bits_mask(prefix->len);

	return (struct ip_prefix){ip_addr_from_bits(prefix->addr.family, bits), prefix->len};
}

static inline bool ip_prefix_contains(const struct ip_prefix *prefix, const struct ip_addr *addr)
{
	return prefix->addr.family == addr->family &&
	       !((ip_addr_bits(&prefix->addr) ^ ip_addr_bits(addr)) & ip_bits_mask(prefix->len));
}

static inline bool mac_addr_equal(const struct mac_addr *a, const struct mac_addr *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool mac_addr_is_group(const struct mac_addr *mac)
{
	return mac->bytes[0] & 1;
}

/* Neither zero nor a group address. */
static inline bool mac_addr_is_unicast(const struct mac_addr *mac)
{
	return !mac_addr_is_group(mac) && !mac_addr_equal(mac, &(struct mac_addr){0});
}
