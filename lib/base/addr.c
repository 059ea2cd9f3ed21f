#include "base/addr.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "base/label.h"
#include "base/text.h"

static bool has_leading_zero(const char *word)
{
	for (const char *c = word; *c; c++)
		if (c[0] == '0' && isdigit((uint8_t)c[1]) && (c == word || c[-1] == '.'))
			return true;
	return false;
}

static inline unsigned digit_at(const char *text)
{
	return (unsigned)*text - '0';
}

/*
 * Takes what inet_pton does, and returns where it ends, or NULL. With inet_pton, addresses take
 * most of the time of loading a full table.
 */
static inline const char *scan_ipv4(const char *text, struct ip_addr *addr)
{
	uint32_t address = 0;

#pragma GCC unroll 4
	for (int i = 0; i < 4; i++) {
		if ((i > 0 && *text++ != '.') || digit_at(text) > 9)
			return NULL;
		unsigned byte = digit_at(text++);
		if (byte && digit_at(text) <= 9) {
			byte = byte * 10 + digit_at(text++);
			if (digit_at(text) <= 9)
				byte = byte * 10 + digit_at(text++);
		}
		if (byte > UINT8_MAX)
			return NULL;
		address = address << 8 | byte;
	}
	*addr = ip_addr_from_v4(address);
	return text;
}

/* Above 15 for any other character. */
static inline unsigned hex_digit_at(const char *text)
{
	unsigned letter = ((unsigned)*text | 0x20) - 'a';

	return digit_at(text) <= 9 ? digit_at(text) : letter < 6 ? letter + 10 : 16;
}

/* Likewise, but stops short of an IPv4 address at the end. */
static const char *scan_ipv6(const char *text, struct ip_addr *addr)
{
	ip_bits before_gap = 0, bits = 0;
	unsigned n_groups = 0;
	bool has_gap = false;

	for (;;) {
		const char *group = text + (n_groups && *text == ':');
		if (text[0] == ':' && text[1] == ':' && !has_gap) {
			before_gap = n_groups ? bits << (128 - 16 * n_groups) : 0;
			bits = 0;
			has_gap = true;
			group = text += 2;
		}
		if (n_groups == 8 || hex_digit_at(group) > 15)
			break;
		unsigned value = 0;
		for (text = group; hex_digit_at(text) <= 15; text++)
			value = value << 4 | hex_digit_at(text);
		if (text - group > 4)
			return NULL;
		bits = bits << 16 | value;
		n_groups++;
		if (*text != ':')
			break;
	}
	*addr = ip_addr_from_bits(IP_V6, before_gap | bits);
	return has_gap == (n_groups < 8) ? text : NULL;
}

static inline const char *scan_address(const char *text, struct ip_addr *addr)
{
	return scan_ipv4(text, addr) ?: scan_ipv6(text, addr);
}

bool ip_addr_parse(const char *word, struct ip_addr *addr, struct error *error)
{
	const char *end = scan_address(word, addr);

	if (end && !*end)
		return true;
	*addr = (struct ip_addr){.family = IP_V6};
	if (inet_pton(AF_INET6, word, addr->bytes) == 1)
		return true;
	error_set(error, ERROR_INVALID, "\"%.60s\" is not an IP address", word);
	if (strchr(word, '.') && has_leading_zero(word))
		error_append(error, "; leave out leading zeros, which some programs read as octal");
	return false;
}

/* A length, or for IPv4 a netmask such as 255.255.255.0. */
static bool parse_length(const char *word, enum ip_family family, uint8_t *len)
{
	uint64_t number;
	uint32_t mask;

	if (text_to_number(word, ip_family_bits(family), &number)) {
		*len = number;
		return true;
	}
	if (family != IP_V4 || inet_pton(AF_INET, word, &mask) != 1)
		return false;
	*len = __builtin_popcount(mask);
	return be32toh(mask) == ip_bits_mask(*len) >> 96;
}

static bool parse_part(const char *word, size_t length, struct ip_addr *addr, struct error *error)
{
	char address[64];

	if (length >= sizeof(address))
		return error_invalid(error, "\"%.60s\" is not an IP prefix", word);
	memcpy(address, word, length);
	address[length] = '\0';
	return ip_addr_parse(address, addr, error);
}

bool ip_prefix_parse(const char *word, struct ip_prefix *prefix, struct error *error)
{
	const char *slash = scan_address(word, &prefix->addr);

	if (!slash || (*slash && *slash != '/')) {
		slash = strchrnul(word, '/');
		if (!parse_part(word, slash - word, &prefix->addr, error))
			return false;
	}
	prefix->len = ip_family_bits(prefix->addr.family);
	if (*slash && !parse_length(slash + 1, prefix->addr.family, &prefix->len))
		return error_invalid(error, "\"%.60s\" needs a length from 0 to %u after the slash",
				     word, ip_family_bits(prefix->addr.family));
	return true;
}

bool ip_network_parse(const char *word, struct ip_prefix *prefix, struct error *error)
{
	if (!ip_prefix_parse(word, prefix, error))
		return false;
	if (!(ip_addr_bits(&prefix->addr) & ~ip_bits_mask(prefix->len)))
		return true;
	struct ip_prefix network = ip_prefix_network(prefix);
	return error_invalid(error, "%s has host bits set; did you mean %s?", word,
			     ip_prefix_text(&network).s);
}

static bool read_mac_as(const char *shape, const char *word, struct mac_addr *mac)
{
	unsigned digits = 0;

	for (; *shape; shape++, word++) {
		int c = tolower((uint8_t)*word);
		if (*shape == 'x' ? !isxdigit(c) : c != *shape)
			return false;
		if (*shape == 'x') {
			uint8_t *byte = &mac->bytes[digits++ / 2];
			*byte = *byte << 4 | (isdigit(c) ? c - '0' : c - 'a' + 10);
		}
	}
	return !*word;
}

bool mac_addr_parse(const char *word, struct mac_addr *mac, struct error *error)
{
	*mac = (struct mac_addr){0};
	if (read_mac_as("xx:xx:xx:xx:xx:xx", word, mac) ||
	    read_mac_as("xx-xx-xx-xx-xx-xx", word, mac) || read_mac_as("xxxx.xxxx.xxxx", word, mac))
		return true;
	return error_invalid(error, "\"%.60s\" is not a MAC address such as 02:00:00:00:00:01",
			     word);
}

/* Listing a full table prints millions of these, and printf would take most of its time. */
static char *put_decimal(char *out, uint8_t number)
{
	if (number >= 100)
		*out++ = (char)('0' + number / 100);
	if (number >= 10)
		*out++ = (char)('0' + number / 10 % 10);
	*out++ = (char)('0' + number % 10);
	return out;
}

static char *put_hex(char *out, unsigned number)
{
	for (int shift = number ? (31 - __builtin_clz(number)) & ~3 : 0; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[number >> shift & 15];
	return out;
}

/* RFC 5952, section 4: "::" stands for the first of the longest runs of two or more zero groups. */
static void put_ipv6(char *out, const uint8_t *bytes)
{
	unsigned groups[8], gap = 8, gap_size = 1;

	for (size_t i = 0, run = 0; i < 8; i++) {
		groups[i] = bytes[2 * i] << 8 | bytes[2 * i + 1];
		run = groups[i] ? 0 : run + 1;
		if (run > gap_size) {
			gap = i + 1 - run;
			gap_size = run;
		}
	}
	for (unsigned i = 0; i < 8; i += i == gap ? gap_size : 1) {
		if (i == gap || (i > 0 && i != gap + gap_size))
			*out++ = ':';
		out = i == gap ? stpcpy(out, ":") : put_hex(out, groups[i]);
	}
}

struct addr_text ip_addr_text(const struct ip_addr *addr)
{
	struct addr_text text = {0};
	char *out = text.s;

	if (addr->family == IP_V6 && ip_addr_bits(addr) >> 48)
		put_ipv6(out, addr->bytes);
	else if (addr->family == IP_V6) /* it may end in an IPv4 address */
		inet_ntop(AF_INET6, addr->bytes, text.s, sizeof(text.s));
	else if (addr->family == IP_LABEL)
		sprintf(text.s, "%u", label_of_bits(ip_addr_bits(addr)));
	for (int i = 0; addr->family == IP_V4 && i < 4; i++) {
		out = put_decimal(out, addr->bytes[i]);
		*out++ = i < 3 ? '.' : '\0';
	}
	return text;
}

struct addr_text ip_prefix_text(const struct ip_prefix *prefix)
{
	struct addr_text text = ip_addr_text(&prefix->addr);
	char *out = strchr(text.s, '\0');

	if (prefix->addr.family == IP_LABEL)
		return text;
	*out = '/';
	put_decimal(out + 1, prefix->len);
	return text;
}

struct addr_text mac_addr_text(const struct mac_addr *mac)
{
	const uint8_t *b = mac->bytes;
	struct addr_text text;

	snprintf(text.s, sizeof(text.s), "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3],
		 b[4], b[5]);
	return text;
}

bool ip_addr_is_unicast(const struct ip_addr *addr)
{
	if (addr->family == IP_V4)
		return !ipv4_is_martian(ip_addr_v4(addr));
	return addr->family == IP_V6 && ip_addr_bits(addr) > 1 && addr->bytes[0] != 0xff;
}

bool ip_prefix_broadcast(const struct ip_prefix *prefix, struct ip_addr *broadcast)
{
	if (prefix->addr.family != IP_V4 || prefix->len > 30)
		return false;
	*broadcast = ip_addr_from_v4(ip_addr_v4(&prefix->addr) | UINT32_MAX >> prefix->len);
	return true;
}
