#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "api/config/filter_words.h"
#include "api/config/settings_read.h"
#include "base/hash.h"
#include "base/text.h"

enum { BURSTS_PER_SECOND = 10, LEAST_BURST = 5 };

struct rule_reader {
	const struct config *config;
	const json_t *object;
	const struct place *place;
	struct filter_rule *rule;
	struct error *error;
};

#define refuse(r, key, ...)                                                                        \
	places_refuse((r)->config->places, PLACE_KEY((r)->place, key), (r)->error, __VA_ARGS__)

static const json_t *member(const struct rule_reader *r, const char *key)
{
	return json_object_get(r->object, key);
}

/* A key has one value, or a list of them. NULL after the last. */
static const json_t *item_of(const json_t *value, size_t index)
{
	return json_is_array(value) ? json_array_get(value, index) : index ? NULL : value;
}

static bool read_words(const struct rule_reader *r, const char *key, filter_word_parser *parse,
		       span_list *values)
{
	const json_t *value = member(r, key), *item;
	char number[24];

	for (size_t i = 0; (item = item_of(value, i)); i++) {
		snprintf(number, sizeof(number), "%lld", json_integer_value(item));
		if (!parse(json_string_value(item) ?: number, values, r->error)) {
			const struct place *place = PLACE_KEY(r->place, key);
			places_blame(r->config->places,
				     item == value ? place : PLACE_ITEM(place, i), r->error);
			return false;
		}
	}
	spans_tidy(values);
	return true;
}

/* `families` gets a bit for each that a packet can have. */
static bool read_prefixes(const struct rule_reader *r, const char *key, prefix_list *prefixes,
			  unsigned *families)
{
	struct ip_prefix prefix;
	const json_t *item;

	*families = member(r, key) ? 0 : 1 << IP_V4 | 1 << IP_V6;
	for (size_t i = 0; (item = item_of(member(r, key), i)); i++) {
		if (!ip_network_parse(json_string_value(item), &prefix, r->error))
			return false;
		if (!array_push(prefixes, prefix))
			return error_no_memory(r->error);
		*families |= 1 << prefix.addr.family;
	}
	return true;
}

/* `families` is as above, for the whole rule. */
static bool read_addresses(const struct rule_reader *r, unsigned *families)
{
	const char *name = json_string_value(member(r, "family"));
	struct filter_rule *rule = r->rule;
	unsigned sources, destinations;

	if (!read_prefixes(r, "source", &rule->sources, &sources) ||
	    !read_prefixes(r, "destination", &rule->destinations, &destinations))
		return false;
	*families = sources & destinations;
	if (!*families)
		return refuse(r, "destination",
			      "no packet is from one family to the other; write a rule for each");
	if (!name)
		return true;
	enum ip_family family = strcmp(name, "ipv4") == 0 ? IP_V4 : IP_V6;
	if (!rule->sources.count && !rule->destinations.count) {
		*families = 1 << family;
		return array_push(&rule->sources, (struct ip_prefix){.addr.family = family}) ||
		       error_no_memory(r->error);
	}
	return *families == 1u << family ||
	       refuse(r, "family", "the rule has addresses that are not %s; leave \"family\" out",
		      name);
}

static bool has_only_protocol(const struct filter_rule *rule, unsigned protocol)
{
	return rule->protocols.count == 1 && rule->protocols.items->first == protocol &&
	       rule->protocols.items->last == protocol;
}

/* Some routers call both "icmp", and such a rule would silently fit nothing. */
static bool check_icmp_family(const struct rule_reader *r, unsigned families)
{
	if (families == 1 << IP_V6 && has_only_protocol(r->rule, IPPROTO_ICMP))
		return refuse(r, "protocol",
			      "the rule is for IPv6, and icmp is IPv4's; write icmpv6");
	if (families == 1 << IP_V4 && has_only_protocol(r->rule, IPPROTO_ICMPV6))
		return refuse(r, "protocol",
			      "the rule is for IPv4, and icmpv6 is IPv6's; write icmp");
	return true;
}

static bool all_have_ports(const span_list *protocols)
{
	array_foreach(span, protocols)
		for (unsigned protocol = span->first; protocol <= span->last; protocol++)
			if (!protocol_has_ports(protocol))
				return false;
	return protocols->count > 0;
}

static bool read_ports(const struct rule_reader *r, const char *key, span_list *ports)
{
	if (member(r, key) && !all_have_ports(&r->rule->protocols))
		return refuse(
			r, key,
			"\"%s\" needs a \"protocol\" that has ports, such as udp or [tcp, udp]",
			key);
	return read_words(r, key, filter_parse_ports, ports);
}

static bool read_tcp_flags(const struct rule_reader *r)
{
	if (member(r, "tcp_flags") && !has_only_protocol(r->rule, IPPROTO_TCP))
		return refuse(r, "tcp_flags", "\"tcp_flags\" needs \"protocol: tcp\" beside it");
	return read_words(r, "tcp_flags", filter_parse_tcp_flags, &r->rule->tcp_flags);
}

static bool combine_icmp(span_list *both, const span_list *types, const span_list *codes)
{
	array_foreach(span, types)
		for (uint32_t type = span->first; type <= span->last; type++)
			array_foreach(code, codes)
				if (!array_push(both, (struct span){type << 8 | code->first,
								    type << 8 | code->last}))
					return false;
	return true;
}

static bool read_icmp(const struct rule_reader *r)
{
	bool is_ipv6 = has_only_protocol(r->rule, IPPROTO_ICMPV6);
	span_list types = {0}, codes = {0}, any = {&(struct span){0, UINT8_MAX}, 1, 1};

	if (member(r, "icmp_type") && !is_ipv6 && !has_only_protocol(r->rule, IPPROTO_ICMP))
		return refuse(r, "icmp_type",
			      "\"icmp_type\" needs either \"protocol: icmp\" or \"protocol: "
			      "icmpv6\" beside it, since they number their types differently");
	bool done =
		read_words(r, "icmp_type",
			   is_ipv6 ? filter_parse_icmpv6_type : filter_parse_icmp_type, &types) &&
		read_words(r, "icmp_code", filter_parse_icmp_code, &codes) &&
		(combine_icmp(&r->rule->source_ports, &types, codes.count ? &codes : &any) ||
		 error_no_memory(r->error));
	free(types.items);
	free(codes.items);
	return done;
}

static bool read_fragment(const struct rule_reader *r)
{
	static const char *const names[] = {"none", "first", "later", "any"};
	struct filter_rule *rule = r->rule;

	if (!member(r, "fragment"))
		return true;
	int kind = settings_index_of(member(r, "fragment"), names, COUNT_OF(names));
	rule->fragments =
		kind < FRAGMENT_KINDS ? 1 << kind : 1 << FRAGMENT_FIRST | 1 << FRAGMENT_LATER;
	return kind != FRAGMENT_LATER ||
	       !(rule->source_ports.count || rule->destination_ports.count ||
		 rule->tcp_flags.count) ||
	       refuse(r, "fragment",
		      "a later fragment has no ports, flags or ICMP type; leave those out");
}

static bool read_action(const struct rule_reader *r)
{
	const char *text = json_string_value(member(r, "rate"));
	struct filter_rate *rate = &r->rule->rate;

	r->rule->action =
		settings_index_of(member(r, "action"), filter_action_names, FILTER_ACTIONS);
	if (r->rule->action != FILTER_LIMIT)
		return !text || refuse(r, "rate", "\"rate\" needs \"action: rate-limit\"");
	if (!text)
		return refuse(r, "action", "rate-limit needs a \"rate\", such as 10mbit or 500pps");
	if (!filter_parse_rate(text, rate, r->error)) {
		places_blame(r->config->places, PLACE_KEY(r->place, "rate"), r->error);
		return false;
	}
	rate->burst = member(r, "burst") ? json_number_value(member(r, "burst"))
					 : MAX(rate->per_second / BURSTS_PER_SECOND, LEAST_BURST);
	return true;
}

static uint64_t mix_in(uint64_t state, const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;
		memcpy(&word, (const char *)data + at, MIN(size - at, sizeof(word)));
		state = hash_mix(state, word);
	}
	return hash_mix(state, size + 1);
}

static uint64_t identity_of(const struct filter_rule *rule)
{
	const span_list *lists[] = {&rule->protocols, &rule->source_ports, &rule->destination_ports,
				    &rule->tcp_flags, &rule->dscps};
	const double rest[] = {rule->fragments, rule->action, rule->rate.per_second,
			       rule->rate.burst, rule->rate.counts_bytes};
	uint64_t state = mix_in(0, rest, sizeof(rest));

	state = mix_in(state, rule->sources.items, rule->sources.count * sizeof(struct ip_prefix));
	state = mix_in(state, rule->destinations.items,
		       rule->destinations.count * sizeof(struct ip_prefix));
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		state = mix_in(state, lists[i]->items, lists[i]->count * sizeof(struct span));
	return state;
}

static bool read_rule(const struct rule_reader *r)
{
	struct filter_rule *rule = r->rule;
	unsigned families;

	if (!read_action(r) || !read_addresses(r, &families) ||
	    !read_words(r, "protocol", filter_parse_protocol, &rule->protocols) ||
	    !check_icmp_family(r, families) || !read_ports(r, "source_port", &rule->source_ports) ||
	    !read_ports(r, "destination_port", &rule->destination_ports) || !read_tcp_flags(r) ||
	    !read_icmp(r) || !read_words(r, "dscp", filter_parse_dscp, &rule->dscps) ||
	    !read_fragment(r))
		return false;
	rule->identity = identity_of(rule);
	return true;
}

static bool read_filter(struct config *config, const json_t *object, const struct place *place,
			struct error *error)
{
	const json_t *fallback = json_object_get(object, "default"), *item;
	struct settings *settings = &config->settings;
	size_t i;

	if (!array_push(&settings->filters, (struct filter_settings){0}))
		return error_no_memory(error);
	struct filter_settings *filter = &settings->filters.items[settings->filters.count - 1];
	snprintf(filter->name, sizeof(filter->name), "%s",
		 json_string_value(json_object_get(object, "name")));
	if (fallback)
		filter->default_action =
			settings_index_of(fallback, filter_action_names, FILTER_ACTIONS);
	json_array_foreach(json_object_get(object, "rules"), i, item) {
		if (!array_push(&filter->rules, (struct filter_rule){0}))
			return error_no_memory(error);
		if (!read_rule(&(struct rule_reader){config, item,
						     PLACE_ITEM(PLACE_KEY(place, "rules"), i),
						     &filter->rules.items[i], error}))
			return false;
	}
	return true;
}

static bool add_name(const struct config *config, struct keyset *names, const struct place *place,
		     struct error *error)
{
	const char *name = config->settings.filters.items[names->count].name;

	if (keyset_find(names, name, strlen(name)) != KEYSET_NONE)
		return places_refuse(config->places, PLACE_KEY(place, "name"), error,
				     "there is already a filter \"%s\"; rename one", name);
	return keyset_add(names, name, strlen(name)) != KEYSET_NONE || error_no_memory(error);
}

static bool check_exists(const struct config *config, const struct keyset *names, const char *name,
			 const struct place *place, struct error *error)
{
	struct suggestion suggestion = {.typed = name};

	if (!*name || keyset_find(names, name, strlen(name)) != KEYSET_NONE)
		return true;
	array_foreach(filter, &config->settings.filters)
		suggestion_offer(&suggestion, filter->name);
	if (suggestion_is_close(&suggestion))
		return places_refuse(config->places, place, error,
				     "there is no filter \"%s\"; did you mean \"%s\"?", name,
				     suggestion.best);
	return places_refuse(config->places, place, error,
			     "there is no filter \"%s\"; add it to the filters first", name);
}

bool settings_read_filters(struct config *config, struct error *error)
{
	struct keyset names = {0};
	const json_t *item;
	bool ok = true;
	size_t i;

	json_array_foreach(json_object_get(config->document, "filters"), i, item) {
		const struct place *place = PLACE_ITEM(PLACE_KEY(NULL, "filters"), i);
		ok = ok && read_filter(config, item, place, error) &&
		     add_name(config, &names, place, error);
	}
	for (i = 0; ok && i < config->settings.interfaces.count; i++) {
		const struct screen_settings *used =
			&config->settings.interfaces.items[i].screening;
		const struct place *place =
			PLACE_KEY(PLACE_ITEM(PLACE_KEY(NULL, "interfaces"), i), "filter");
		ok = check_exists(config, &names, used->filter_in, PLACE_KEY(place, "in"), error) &&
		     check_exists(config, &names, used->filter_out, PLACE_KEY(place, "out"), error);
	}
	keyset_clear(&names);
	return ok;
}
