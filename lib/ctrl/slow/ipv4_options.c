#include "ctrl/slow/ipv4_options.h"

#include <netinet/ip.h>

/* The pointer counts from 1, and is past the option's length once that is full. */
enum { TYPE, LENGTH, POINTER, FLAGS };
enum { WORD = 4, ONE_OVERFLOW = 0x10, MOST_OVERFLOWS = 0xf0, SECONDS_A_DAY = 86400 };

/* The offset of the first option from `at` on that is no padding, or 0. */
static size_t next_option(const struct rte_ipv4_hdr *ip, size_t at)
{
	const uint8_t *header = (const uint8_t *)ip;

	while (at < rte_ipv4_hdr_len(ip) && header[at] == IPOPT_NOP)
		at++;
	return at < rte_ipv4_hdr_len(ip) && header[at] != IPOPT_EOL ? at : 0;
}

#define foreach_option(at, ip)                                                                     \
	for (size_t at = next_option(ip, sizeof(*(ip))); at;                                       \
	     at = next_option(ip, at + ((const uint8_t *)(ip))[at + LENGTH]))

static bool is_source_route(uint8_t type)
{
	return type == IPOPT_LSRR || type == IPOPT_SSRR;
}

static bool is_full(const uint8_t *option)
{
	return option[POINTER] > option[LENGTH];
}

static unsigned timestamp_kind(const uint8_t *option)
{
	return option[FLAGS] % ONE_OVERFLOW;
}

static bool counts_overflows(const uint8_t *option)
{
	return option[TYPE] == IPOPT_TS && timestamp_kind(option) != IPOPT_TS_PRESPEC;
}

static unsigned entry_size(const uint8_t *option)
{
	bool is_pair = option[TYPE] == IPOPT_TS && (timestamp_kind(option) == IPOPT_TS_TSANDADDR ||
						    timestamp_kind(option) == IPOPT_TS_PRESPEC);

	return is_pair ? 2 * WORD : WORD;
}

/* For an option that is a list with a pointer. Returns the field that is wrong, or 0. */
static unsigned check_list(const uint8_t *option)
{
	unsigned head = option[TYPE] == IPOPT_TS ? FLAGS + 1 : POINTER + 1;

	if (option[LENGTH] < head)
		return LENGTH;
	if (option[POINTER] <= head)
		return POINTER;
	if (is_source_route(option[TYPE]))
		return 0;
	if (!is_full(option))
		return option[POINTER] - 1 + entry_size(option) > option[LENGTH] ? POINTER : 0;
	return counts_overflows(option) && option[FLAGS] >= MOST_OVERFLOWS ? FLAGS : 0;
}

struct fault ipv4_options_check(const struct rte_ipv4_hdr *ip)
{
	bool is_seen[UINT8_MAX + 1] = {false};

	foreach_option(at, ip) {
		const uint8_t *option = (const uint8_t *)ip + at;
		size_t room = rte_ipv4_hdr_len(ip) - at;
		uint8_t type = is_source_route(option[TYPE]) ? IPOPT_LSRR : option[TYPE];
		bool is_list = type == IPOPT_LSRR || type == IPOPT_RR || type == IPOPT_TS;
		if (room <= LENGTH || option[LENGTH] <= LENGTH || option[LENGTH] > room ||
		    (is_list && is_seen[type]))
			return fault_at(DROP_BAD_OPTIONS, at);
		if (is_list && check_list(option))
			return fault_at(DROP_BAD_OPTIONS, at + check_list(option));
		if (type == IPOPT_RA && option[LENGTH] < WORD)
			return fault_at(DROP_BAD_OPTIONS, at + LENGTH);
		is_seen[type] = true;
	}
	return is_seen[IPOPT_LSRR] ? fault_silent(DROP_SOURCE_ROUTE) : NO_FAULT;
}

static rte_be32_t milliseconds_since_midnight(void)
{
	return rte_cpu_to_be_32(clock_calendar() % (SECONDS_A_DAY * SECOND) / MILLISECOND);
}

static bool wants_our_time(const struct router *router, uint16_t vrf, const uint8_t *option,
			   const uint8_t *entry)
{
	struct ip_addr named = {.family = IP_V4};

	memcpy(named.bytes, entry, WORD);
	if (timestamp_kind(option) == IPOPT_TS_PRESPEC)
		return interfaces_find_address(&router->interfaces, vrf, NULL, &named);
	return timestamp_kind(option) <= IPOPT_TS_TSANDADDR;
}

static void add_entry(const struct router *router, uint16_t vrf, uint8_t *option,
		      const struct ip_addr *own)
{
	unsigned start = option[POINTER] - 1, end = start + entry_size(option);
	bool is_timestamp = option[TYPE] == IPOPT_TS;

	if (end > option[LENGTH] ||
	    (is_timestamp && !wants_our_time(router, vrf, option, option + start)))
		return;
	if (!is_timestamp || timestamp_kind(option) == IPOPT_TS_TSANDADDR)
		memcpy(option + start, own->bytes, WORD);
	if (is_timestamp)
		memcpy(option + end - WORD, &(rte_be32_t){milliseconds_since_midnight()}, WORD);
	option[POINTER] = end + 1;
}

static bool is_record(const uint8_t *option)
{
	return option[TYPE] == IPOPT_RR || option[TYPE] == IPOPT_TS;
}

void ipv4_options_record(const struct router *router, uint16_t vrf, struct rte_ipv4_hdr *ip,
			 const struct ip_addr *own)
{
	foreach_option(at, ip) {
		uint8_t *option = (uint8_t *)ip + at;
		if (!is_record(option))
			continue;
		if (is_full(option) && counts_overflows(option))
			option[FLAGS] += ONE_OVERFLOW;
		add_entry(router, vrf, option, own);
	}
	ipv4_set_checksum(ip);
}

void ipv4_options_reflect(const struct router *router, uint16_t vrf, const struct rte_ipv4_hdr *ip,
			  struct message *answer)
{
	size_t size = 0;

	memset(answer->options, IPOPT_EOL, sizeof(answer->options));
	foreach_option(at, ip) {
		const uint8_t *option = (const uint8_t *)ip + at;
		if (!is_record(option))
			continue;
		memcpy(answer->options + size, option, option[LENGTH]);
		add_entry(router, vrf, answer->options + size, &answer->source);
		size += option[LENGTH];
	}
	answer->options_size = RTE_ALIGN_CEIL(size, WORD);
}

void ipv4_options_keep_copied(struct rte_ipv4_hdr *ip)
{
	for (size_t at = next_option(ip, sizeof(*ip)); at;) {
		uint8_t *option = (uint8_t *)ip + at;
		at = next_option(ip, at + option[LENGTH]);
		if (!IPOPT_COPIED(option[TYPE]))
			memset(option, IPOPT_NOP, option[LENGTH]);
	}
}
