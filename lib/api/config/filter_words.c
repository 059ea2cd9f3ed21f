#include "api/config/filter_words.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <strings.h>

#include "api/config/formats.h"
#include "base/text.h"

#define MAX_RATE 1e12

struct name {
	const char *word; /* NULL in the last */
	uint8_t value;
};

/* clang-format off */
static const struct name no_names[] = {{NULL, 0}};

static const struct name protocols[] = {
	{"icmp", 1}, {"igmp", 2}, {"ipip", 4}, {"tcp", 6}, {"udp", 17}, {"dccp", 33}, {"6in4", 41},
	{"rsvp", 46}, {"gre", 47}, {"esp", 50}, {"ah", 51}, {"icmpv6", 58}, {"ipv6-icmp", 58},
	{"ospf", 89}, {"pim", 103}, {"vrrp", 112}, {"l2tp", 115}, {"sctp", 132}, {"udplite", 136},
	{NULL, 0}};

static const struct name dscps[] = {
	{"be", 0}, {"le", 1}, {"va", 44}, {"ef", 46}, {"cs0", 0}, {"cs1", 8}, {"cs2", 16},
	{"cs3", 24}, {"cs4", 32}, {"cs5", 40}, {"cs6", 48}, {"cs7", 56}, {"af11", 10}, {"af12", 12},
	{"af13", 14}, {"af21", 18}, {"af22", 20}, {"af23", 22}, {"af31", 26}, {"af32", 28},
	{"af33", 30}, {"af41", 34}, {"af42", 36}, {"af43", 38}, {NULL, 0}};

static const struct name icmp_types[] = {
	{"echo-reply", 0}, {"destination-unreachable", 3}, {"source-quench", 4}, {"redirect", 5},
	{"echo-request", 8}, {"router-advertisement", 9}, {"router-solicitation", 10},
	{"time-exceeded", 11}, {"parameter-problem", 12}, {"timestamp-request", 13},
	{"timestamp-reply", 14}, {NULL, 0}};

static const struct name icmpv6_types[] = {
	{"destination-unreachable", 1}, {"packet-too-big", 2}, {"time-exceeded", 3},
	{"parameter-problem", 4}, {"echo-request", 128}, {"echo-reply", 129},
	{"router-solicitation", 133}, {"router-advertisement", 134}, {"neighbor-solicitation", 135},
	{"neighbor-advertisement", 136}, {"redirect", 137}, {NULL, 0}};

static const struct name tcp_flags[] = {
	{"fin", 0x01}, {"syn", 0x02}, {"rst", 0x04}, {"psh", 0x08}, {"ack", 0x10}, {"urg", 0x20},
	{"ece", 0x40}, {"cwr", 0x80}, {NULL, 0}};
/* clang-format on */

static const struct name *find_name(const struct name *names, const char *word, size_t length)
{
	for (; names->word; names++)
		if (strlen(names->word) == length && strncasecmp(names->word, word, length) == 0)
			return names;
	return NULL;
}

static bool append_names(const struct name *names, struct error *error)
{
	for (const struct name *name = names; name->word; name++)
		error_append(error, "%s%s", name == names ? "" : ", ", name->word);
	return false;
}

static bool parse(const char *word, const char *noun, const struct name *names, unsigned max,
		  span_list *values, struct error *error)
{
	const struct name *name = find_name(names, word, strlen(word));
	uint64_t low, high;

	if (name) {
		low = high = name->value;
	} else if (text_to_number(word, max, &low)) {
		high = low;
	} else if (!format_parse_range(word, max, &low, &high)) {
		error_set(
			error, ERROR_INVALID,
			"\"%.60s\" is not %s; write a number from 0 to %u, a range such as 8-15%s",
			word, noun, max, names->word ? ", or one of " : ", or a list of those");
		return append_names(names, error);
	}
	return array_push(values, (struct span){low, high}) || error_no_memory(error);
}

bool filter_parse_protocol(const char *word, span_list *values, struct error *error)
{
	if (!parse(word, "a protocol", protocols, UINT8_MAX, values, error))
		return false;
	struct span added = values->items[values->count - 1];
	bool is_extension = added.first == IPPROTO_HOPOPTS || added.first == IPPROTO_ROUTING ||
			    added.first == IPPROTO_FRAGMENT || added.first == IPPROTO_DSTOPTS;
	return added.first != added.last || !is_extension ||
	       error_invalid(error,
			     "%u is an extension header, and a filter looks behind those; name the "
			     "protocol that follows, or use \"fragment\"",
			     added.first);
}

bool filter_parse_ports(const char *word, span_list *values, struct error *error)
{
	return parse(word, "a port", no_names, UINT16_MAX, values, error);
}

bool filter_parse_dscp(const char *word, span_list *values, struct error *error)
{
	return parse(word, "a DSCP", dscps, 63, values, error);
}

bool filter_parse_icmp_type(const char *word, span_list *values, struct error *error)
{
	return parse(word, "a type of ICMP", icmp_types, UINT8_MAX, values, error);
}

bool filter_parse_icmpv6_type(const char *word, span_list *values, struct error *error)
{
	return parse(word, "a type of ICMPv6", icmpv6_types, UINT8_MAX, values, error);
}

bool filter_parse_icmp_code(const char *word, span_list *values, struct error *error)
{
	return parse(word, "an ICMP code", no_names, UINT8_MAX, values, error);
}

bool filter_parse_tcp_flags(const char *word, span_list *values, struct error *error)
{
	unsigned tested = 0, set = 0;

	for (const char *at = word; !tested || *at; at += strspn(at, " &")) {
		bool is_clear = *at == '!';
		size_t length = strcspn(at += is_clear, " &");
		const struct name *flag = find_name(tcp_flags, at, length);
		if (!flag || tested & flag->value) {
			error_set(error, ERROR_INVALID,
				  "\"%.60s\" is not a test of TCP flags such as \"syn !ack\"; name "
				  "each at most once: ",
				  word);
			return append_names(tcp_flags, error);
		}
		tested |= flag->value;
		set |= is_clear ? 0 : flag->value;
		at += length;
	}
	for (unsigned flags = 0; flags <= UINT8_MAX; flags++)
		if ((flags & tested) == set && !array_push(values, (struct span){flags, flags}))
			return error_no_memory(error);
	return true;
}

bool filter_parse_rate(const char *word, struct filter_rate *rate, struct error *error)
{
	static const struct name multiples[] = {{"k", 1}, {"m", 2}, {"g", 3}, {NULL, 0}};
	size_t length = strspn(word, "0123456789.");
	char *unit;
	double number = strtod(word, &unit);
	bool is_plain = length && unit == word + length;
	const struct name *multiple = *unit ? find_name(multiples, unit, 1) : NULL;

	for (unsigned i = 0; multiple && i < multiple->value; i++)
		number *= 1000;
	unit += multiple != NULL;
	rate->counts_bytes = strcasecmp(unit, "bit") == 0;
	rate->per_second = rate->counts_bytes ? number / 8 : number;
	return (is_plain && (rate->counts_bytes || strcasecmp(unit, "pps") == 0) && number > 0 &&
		number <= MAX_RATE) ||
	       error_invalid(error,
			     "\"%.60s\" is not a rate; write one such as 500pps, 20kpps, 10mbit or "
			     "2.5gbit, above 0 and up to 1000gbit",
			     word);
}
