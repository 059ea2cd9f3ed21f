/*
 * Random rules go through the config's reader into a filter, and random packets through that. The
 * oracle tries the rules one by one, on what the packets were made from.
 */
#include "support/random.h"
#include "support/rig.h"

#include <sys/param.h>

#include "api/config/config.h"
#include "forward/filter/filter.h"

enum { MOST_ITEMS = 3, POOL = 40, FRAME_ROOM = 256 };
enum { SOURCE, DESTINATION };
enum { PROTOCOL, SOURCE_PORT, DESTINATION_PORT, ICMP_TYPE, ICMP_CODE, DSCP, NUMBERS };

static const char *const number_keys[] = {"protocol",  "source_port", "destination_port",
					  "icmp_type", "icmp_code",   "dscp"};
static const char *const fragment_words[] = {"none", "first", "later", "any"};

struct model_rule {
	struct ip_prefix prefixes[2][MOST_ITEMS];
	struct span numbers[NUMBERS][MOST_ITEMS];
	unsigned n_prefixes[2], n_numbers[NUMBERS], n_flag_tests;
	uint8_t flags_tested[MOST_ITEMS], flags_set[MOST_ITEMS];
	enum ip_family family;
	int fragment; /* an index of fragment_words, or -1 */
	enum filter_action action;
};

struct model_packet {
	struct ip_addr addresses[2];
	unsigned numbers[NUMBERS], flags, size;
	enum fragment_kind fragment;
	bool has_ah, has_options, has_late_options;
};

static uint64_t seed;
static struct ip_addr pool[IP_FAMILIES][POOL];

static unsigned below(unsigned limit)
{
	return random_below(&seed, limit);
}

#define ONE_OF(...) ((const unsigned[]){__VA_ARGS__})[below(COUNT_OF(((unsigned[]){__VA_ARGS__})))]

static struct ip_addr with_bit_flipped(struct ip_addr address)
{
	unsigned bit = below(ip_family_bits(address.family));

	address.bytes[bit / 8] ^= 0x80 >> bit % 8;
	return address;
}

/* Each is near an earlier one, so that prefixes nest and part at every depth. */
static void fill_pool(void)
{
	for (enum ip_family family = IP_V4; family <= IP_V6; family++) {
		pool[family][0] = (struct ip_addr){.family = family};
		for (unsigned i = 0; i < ip_family_bits(family) / 8; i++)
			pool[family][0].bytes[i] = ONE_OF(0, 255, below(256));
		for (unsigned i = 1; i < POOL; i++)
			pool[family][i] = with_bit_flipped(pool[family][below(i)]);
	}
}

static unsigned some_number(int field)
{
	if (field == PROTOCOL)
		return ONE_OF(6, 6, 6, 17, 17, 132, 1, 58, 47, 255);
	if (field == SOURCE_PORT || field == DESTINATION_PORT)
		return ONE_OF(0, 53, 255, 256, 1023, 1024, 65535, 2048 + below(4), below(65536));
	return field == DSCP ? ONE_OF(0, 46, 63, below(64)) : ONE_OF(0, 3, 8, 255, below(256));
}

static void add_numbers(struct model_rule *rule, int field)
{
	for (unsigned n = 1 + below(MOST_ITEMS); n > 0; n--) {
		unsigned a = some_number(field), b = below(3) ? a : some_number(field);
		rule->numbers[field][rule->n_numbers[field]++] =
			(struct span){MIN(a, b), MAX(a, b)};
	}
}

static void add_protocol(struct model_rule *rule, unsigned protocol)
{
	rule->numbers[PROTOCOL][rule->n_numbers[PROTOCOL]++] = (struct span){protocol, protocol};
}

static void add_transport(struct model_rule *rule, enum ip_family family)
{
	unsigned protocol = below(12) ? some_number(PROTOCOL) : IPPROTO_AH;
	bool has_ports = protocol == 6 || protocol == 17 || protocol == 132;

	if (protocol == 1 || protocol == 58)
		protocol = family == IP_V4 ? 1 : 58;
	add_protocol(rule, protocol);
	if (rule->fragment == FRAGMENT_LATER)
		return;
	if (protocol == 6 && !below(3))
		for (unsigned n = 1 + below(2); n > 0; n--) {
			uint8_t tested = 1 << below(8);
			tested |= 1 << below(8);
			rule->flags_tested[rule->n_flag_tests] = tested;
			rule->flags_set[rule->n_flag_tests++] = tested & below(256);
		}
	else if (has_ports && !below(4))
		add_protocol(rule, ONE_OF(6, 17));
	for (int field = SOURCE_PORT; has_ports && field <= DESTINATION_PORT; field++)
		if (below(2))
			add_numbers(rule, field);
	for (int field = ICMP_TYPE;
	     (protocol == 1 || protocol == 58) && field <= ICMP_CODE && below(3); field++)
		add_numbers(rule, field);
}

static struct model_rule some_rule(void)
{
	struct model_rule rule = {.fragment = below(8) ? -1 : (int)below(4), .action = below(4)};
	enum ip_family family = ONE_OF(IP_V4, IP_V6);

	for (int side = SOURCE; side <= DESTINATION; side++)
		for (unsigned n = below(4) ? 1 + below(MOST_ITEMS) : 0; n > 0; n--) {
			enum ip_family own = n == 1 ? family : ONE_OF(IP_V4, IP_V6);
			unsigned bits = ip_family_bits(own);
			struct ip_prefix prefix = {pool[own][below(POOL)],
						   ONE_OF(bits, bits - below(bits / 4),
							  bits - below(bits / 2), below(bits))};
			rule.prefixes[side][rule.n_prefixes[side]++] = ip_prefix_network(&prefix);
		}
	if (!rule.n_prefixes[SOURCE] && !rule.n_prefixes[DESTINATION] && below(2))
		rule.family = family;
	if (below(12))
		add_transport(&rule, family);
	if (!below(6))
		add_numbers(&rule, DSCP);
	return rule;
}

static void append(json_t *object, const char *key, json_t *item)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	json_array_append_new(json_object_get(object, key), item);
}

static json_t *flags_as_json(uint8_t tested, uint8_t set)
{
	static const char *const names[] = {"fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"};
	char text[64], *end = text;

	for (unsigned bit = 0; bit < 8; bit++)
		if (tested >> bit & 1)
			end += sprintf(end, " %s%s", set >> bit & 1 ? "" : "!", names[bit]);
	return json_string(text + 1);
}

static json_t *rule_as_json(const struct model_rule *rule)
{
	json_t *object =
		json_pack("{ss ss* ss* ss*}", "action", filter_action_names[rule->action], "rate",
			  rule->action == FILTER_LIMIT ? "100gpps" : NULL, "fragment",
			  rule->fragment < 0 ? NULL : fragment_words[rule->fragment], "family",
			  !rule->family		  ? NULL
			  : rule->family == IP_V4 ? "ipv4"
						  : "ipv6");

	for (int side = SOURCE; side <= DESTINATION; side++)
		for (unsigned i = 0; i < rule->n_prefixes[side]; i++)
			append(object, side == SOURCE ? "source" : "destination",
			       json_string(ip_prefix_text(&rule->prefixes[side][i]).s));
	for (int field = 0; field < NUMBERS; field++)
		for (unsigned i = 0; i < rule->n_numbers[field]; i++) {
			struct span span = rule->numbers[field][i];
			append(object, number_keys[field],
			       span.first == span.last
				       ? json_integer(span.first)
				       : json_sprintf("%u-%u", span.first, span.last));
		}
	for (unsigned i = 0; i < rule->n_flag_tests; i++)
		append(object, "tcp_flags",
		       flags_as_json(rule->flags_tested[i], rule->flags_set[i]));
	return object;
}

/* Takes over `rules`. */
static struct filter *build(json_t *rules, struct error *error)
{
	json_t *document =
		json_pack("{s[{ss ss}] s[{ss ss so}]}", "interfaces", "name", "a", "device",
			  "net_null0", "filters", "name", "f", "default", "drop", "rules", rules);
	struct config *config = config_from_document(document, "/", error);

	expect(config, "%s", error->text);
	struct filter *filter = filter_build(config->settings.filters.items, 2, error);
	config_free(config);
	json_decref(document);
	return filter;
}

static struct model_packet some_packet(enum ip_family family)
{
	struct model_packet packet = {.flags = below(256),
				      .fragment = below(4) ? FRAGMENT_NONE : 1 + below(2),
				      .has_ah = !below(10),
				      .has_options = !below(6),
				      .has_late_options = family == IP_V6 && !below(10)};

	for (int side = SOURCE; side <= DESTINATION; side++) {
		packet.addresses[side] = pool[family][below(POOL)];
		while (!below(3))
			packet.addresses[side] = with_bit_flipped(packet.addresses[side]);
	}
	for (int field = 0; field < NUMBERS; field++)
		packet.numbers[field] = some_number(field);
	return packet;
}

static void put_u16(uint8_t *at, unsigned value)
{
	at[0] = value >> 8;
	at[1] = value;
}

struct header_chain {
	uint8_t *next_header, *end;
};

static uint8_t *add_header(struct header_chain *chain, uint8_t protocol, uint8_t length,
			   size_t size)
{
	uint8_t *header = chain->end;

	*chain->next_header = protocol;
	header[1] = length;
	*chain = (struct header_chain){header, header + size};
	return header;
}

static struct header_chain write_ip(const struct model_packet *packet, uint8_t *ip)
{
	unsigned offset = packet->fragment == FRAGMENT_LATER ? 8 + below(1000) : 0;
	bool has_more = packet->fragment == FRAGMENT_FIRST || (offset && below(2));

	if (packet->addresses[SOURCE].family == IP_V4) {
		ip[0] = 0x45 + (packet->has_options ? 1 + below(10) : 0);
		ip[1] = packet->numbers[DSCP] << 2 | below(4);
		put_u16(ip + 6, below(2) << 14 | has_more << 13 | offset);
		memcpy(ip + 12, packet->addresses[SOURCE].bytes, 4);
		memcpy(ip + 16, packet->addresses[DESTINATION].bytes, 4);
		return (struct header_chain){ip + 9, ip + ip[0] % 16 * 4};
	}
	struct header_chain chain = {ip + 6, ip + 40};
	put_u16(ip, 6 << 12 | packet->numbers[DSCP] << 6 | below(64));
	memcpy(ip + 8, packet->addresses[SOURCE].bytes, 16);
	memcpy(ip + 24, packet->addresses[DESTINATION].bytes, 16);
	for (unsigned n = packet->has_options ? 1 + below(3) : 0; n > 0; n--)
		add_header(&chain, ONE_OF(0, 43, 60), 1, 16);
	if (packet->fragment)
		put_u16(add_header(&chain, 44, 0, 8) + 2, offset << 3 | has_more);
	return chain;
}

/* Whatever it does not set is random. */
static void write_frame(struct model_packet *packet, uint8_t *frame)
{
	unsigned protocol = packet->numbers[PROTOCOL];
	bool is_ipv4 = packet->addresses[SOURCE].family == IP_V4;
	uint8_t *ip = frame + 14;

	for (unsigned i = 0; i < FRAME_ROOM; i += 8)
		memcpy(frame + i, &(uint64_t){random_next(&seed)}, 8);
	struct header_chain chain = write_ip(packet, ip);
	if (packet->has_late_options)
		add_header(&chain, 60, 0, 8);
	if (packet->has_ah)
		add_header(&chain, IPPROTO_AH, 4, 24);
	uint8_t *transport = add_header(&chain, protocol, 0, 20 + below(20));
	if (packet->fragment == FRAGMENT_LATER) {
		put_u16(transport, below(65536));
	} else if (protocol == 1 || protocol == 58) {
		put_u16(transport, packet->numbers[ICMP_TYPE] << 8 | packet->numbers[ICMP_CODE]);
	} else {
		put_u16(transport, packet->numbers[SOURCE_PORT]);
		put_u16(transport + 2, packet->numbers[DESTINATION_PORT]);
		transport[13] = packet->flags;
	}
	packet->size = chain.end - ip;
	put_u16(ip + (is_ipv4 ? 2 : 4), packet->size - (is_ipv4 ? 0 : 40));
}

static bool has_number(const struct model_rule *rule, int field, unsigned number)
{
	for (unsigned i = 0; i < rule->n_numbers[field]; i++)
		if (rule->numbers[field][i].first <= number &&
		    number <= rule->numbers[field][i].last)
			return true;
	return !rule->n_numbers[field];
}

static bool fits_ip(const struct model_rule *rule, const struct model_packet *packet)
{
	for (int side = SOURCE; side <= DESTINATION; side++) {
		bool fits = !rule->n_prefixes[side];
		for (unsigned i = 0; i < rule->n_prefixes[side]; i++)
			fits |= ip_prefix_contains(&rule->prefixes[side][i],
						   &packet->addresses[side]);
		if (!fits)
			return false;
	}
	return (!rule->family || rule->family == packet->addresses[SOURCE].family) &&
	       has_number(rule, DSCP, packet->numbers[DSCP]) &&
	       (rule->fragment < 0 || rule->fragment == (int)packet->fragment ||
		(rule->fragment == FRAGMENT_KINDS && packet->fragment));
}

static bool fits_later_fragment(const struct model_rule *rule, const struct model_packet *packet)
{
	unsigned shown = packet->has_late_options ? 60
			 : packet->has_ah	  ? IPPROTO_AH
						  : packet->numbers[PROTOCOL];

	if (rule->action == FILTER_ACCEPT || rule->action == FILTER_LIMIT)
		return shown != packet->numbers[PROTOCOL] || has_number(rule, PROTOCOL, shown);
	return has_number(rule, PROTOCOL, shown) && !rule->n_flag_tests &&
	       !rule->n_numbers[SOURCE_PORT] && !rule->n_numbers[DESTINATION_PORT] &&
	       !rule->n_numbers[ICMP_TYPE];
}

static bool fits(const struct model_rule *rule, const struct model_packet *packet)
{
	bool flags_fit = !rule->n_flag_tests;

	if (!fits_ip(rule, packet))
		return false;
	if (packet->fragment == FRAGMENT_LATER)
		return fits_later_fragment(rule, packet);
	if (packet->has_ah && has_number(rule, PROTOCOL, IPPROTO_AH))
		return true;
	for (int field = PROTOCOL; field <= ICMP_CODE; field++)
		if (!has_number(rule, field, packet->numbers[field]))
			return false;
	for (unsigned i = 0; i < rule->n_flag_tests; i++)
		flags_fit |= (packet->flags & rule->flags_tested[i]) == rule->flags_set[i];
	return flags_fit;
}

static void compare_burst(const struct filter *filter, const struct model_rule *rules,
			  struct filter_count *counts)
{
	static const uint8_t fate_of[] = {DROP_NONE, DROP_FILTERED, DROP_FILTER_REJECTED,
					  DROP_NONE};
	static uint8_t room[FILTER_MAX_BURST][FRAME_ROOM];
	uint8_t *frames[FILTER_MAX_BURST], fates[FILTER_MAX_BURST], wanted[FILTER_MAX_BURST];
	unsigned count = ONE_OF(1, 256, 1 + below(256)), n_rules = filter_n_rules(filter);
	enum ip_family family = ONE_OF(IP_V4, IP_V6);

	for (unsigned i = 0; i < count; i++) {
		struct model_packet packet = some_packet(family);
		unsigned first = 0;
		write_frame(&packet, frames[i] = room[i]);
		while (first < n_rules && !fits(&rules[first], &packet))
			first++;
		assert_int_equal(filter_match(filter, family, frames[i]), first);
		wanted[i] = first < n_rules ? fate_of[rules[first].action] : DROP_FILTERED;
		counts[first].packets += 2;
		counts[first].bytes += 2 * (uint64_t)packet.size;
	}
	/* The second time, the memo may answer. */
	for (int pass = 0; pass < 2; pass++) {
		filter_judge(filter, below(2), family, frames, count, fates);
		assert_memory_equal(fates, wanted, count);
	}
}

/* Returns how many tries it took. */
static unsigned compare(unsigned n_rules, unsigned n_bursts)
{
	struct model_rule *rules = calloc(n_rules + 1, sizeof(*rules));
	struct filter_count *counts = calloc(n_rules + 1, sizeof(*counts));
	json_t *list = json_array();
	struct error error;

	fill_pool();
	for (unsigned i = 0; i < n_rules; i++) {
		rules[i] = some_rule();
		json_array_append_new(list, rule_as_json(&rules[i]));
	}
	struct filter *filter = build(list, &error);
	expect(filter, "%s", error.text);
	while (n_bursts--)
		compare_burst(filter, rules, counts);
	for (unsigned i = 0; i <= n_rules; i++) {
		struct filter_count count = filter_count_of(filter, (int)i);
		assert_memory_equal(&count, &counts[i], sizeof(count));
	}
	unsigned n_tries = filter_n_tries(filter);
	filter_free(filter);
	free(rules);
	free(counts);
	return n_tries;
}

TEST(small_filters_agree_with_trying_each_rule)
{
	for (unsigned round = 0; round < 100; round++) {
		seed = round;
		compare(round % 20, 10);
	}
}

TEST(so_does_one_that_is_split_over_several_tries)
{
	seed = 1;
	assert_true(compare(150, 200) > 1);
}

TEST(rules_that_would_take_minutes_to_build_are_refused)
{
	json_t *rules = json_array();
	struct error error;

	for (unsigned i = 0; i < FILTER_MAX_RULES; i++)
		json_array_append_new(
			rules, json_pack("{ss ss so so}", "action", "drop", "protocol", "udp",
					 "source_port", json_sprintf("%u-%u", i, i + 30000),
					 "destination_port", json_sprintf("%u-%u", i, i + 30000)));
	assert_null(build(rules, &error));
	assert_int_equal(error.kind, ERROR_LIMIT);
	expect_text(error.text, "filter f: its rules overlap in too many ways");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_filters_agree_with_trying_each_rule),
		cmocka_unit_test(so_does_one_that_is_split_over_several_tries),
		cmocka_unit_test(rules_that_would_take_minutes_to_build_are_refused),
	};

	return rig_run_tests(tests);
}
