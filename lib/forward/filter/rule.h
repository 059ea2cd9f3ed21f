/* A filter's rules as the config gives them, typed and already checked. */
#pragma once

#include "base/addr.h"
#include "base/array.h"

enum {
	FILTER_NAME_SIZE = 32,
	FILTER_MAX_RULES = 10000,
	FILTER_MAX_PREFIXES = 20000, /* different sources in one filter, and destinations */
};

enum filter_action { FILTER_ACCEPT, FILTER_DROP, FILTER_REJECT, FILTER_LIMIT, FILTER_ACTIONS };

enum fragment_kind { FRAGMENT_NONE, FRAGMENT_FIRST, FRAGMENT_LATER, FRAGMENT_KINDS };

/* Both ends are included. */
struct span {
	uint32_t first, last;
};

typedef ARRAY(struct span) span_list;
typedef ARRAY(struct ip_prefix) prefix_list;

/* In packets, or in bytes of IP packets. */
struct filter_rate {
	double per_second, burst;
	bool counts_bytes;
};

/* A packet must fit one item of each list that is not empty. */
struct filter_rule {
	prefix_list sources, destinations;
	span_list protocols;
	span_list source_ports; /* or ICMP's type and code, which lie in the same two bytes */
	span_list destination_ports;
	span_list tcp_flags; /* values of their byte */
	span_list dscps;
	uint8_t fragments; /* a bit for each fragment_kind that fits; 0 for all */
	enum filter_action action;
	struct filter_rate rate;
	uint64_t identity; /* equal for rules that say the same */
};

struct filter_settings {
	char name[FILTER_NAME_SIZE];
	ARRAY(struct filter_rule) rules;
	enum filter_action default_action;
};

extern const char *const filter_action_names[FILTER_ACTIONS];

/* Sorts them, and joins those that touch. */
void spans_tidy(span_list *spans);

bool protocol_has_ports(uint8_t protocol);

void filter_settings_free(struct filter_settings *settings);
