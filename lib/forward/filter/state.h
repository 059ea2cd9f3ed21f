/* What a filter consists of. For the files of this folder. */
#pragma once

#include "forward/filter/direct4.h"
#include "forward/filter/filter.h"
#include "forward/filter/meter.h"
#include "forward/filter/tries.h"

/* Blocks of 256 ports in which no rule begins or ends are shared, so few are in the cache. */
struct port_table {
	uint32_t blocks[256]; /* where each begins in `classes` */
	ARRAY(rte_be16_t) classes;
};

struct protocol_entry {
	uint32_t ports; /* these two as in struct transport_layout */
	uint8_t tcp_flags;
	uint8_t class;
	uint16_t plain_size; /* with fewer bytes, headers_of has to look at the packet */
};

/* The newer of two keys comes first. */
struct memo_set {
	_Alignas(32) union key keys[2];
};

struct rule_tally {
	_Alignas(16) uint64_t packets;
	uint64_t bytes;
};

struct filter_thread {
	struct memo_set *memo;
	struct rule_tally *tallies;
};

struct rule_state {
	uint64_t identity;
	enum filter_action action;
	struct meter *meter;
	rule_number ancestor; /* the same rule in the filter that this one replaces, or 0 */
	struct filter_count inherited;
};

/* What is by rule has the rules from 1, then the default, then evasion. */
struct filter {
	struct protocol_entry protocols[256];
	uint8_t tcp_flags[256], dscps[DSCPS], shapes[SHAPES];
	struct port_table source_ports, destination_ports;
	struct prefix_table sources, destinations;
	struct direct4 sources4, destinations4;
	unsigned n_classes[FIELDS];
	struct tries tries[KEY_EVASION];
	uint64_t memo_seeds[2];
	uint32_t memo_mask;
	unsigned n_rules, n_threads;
	uint8_t *fates; /* DROP_FILTER_RATE where a meter has to be asked */
	struct rule_state *rules;
	struct filter_thread *threads;
	uint32_t serial;
	char name[FILTER_NAME_SIZE];
};

static inline rule_number filter_default_number(const struct filter *filter)
{
	return filter->n_rules + 1;
}

static inline rule_number filter_evasion_number(const struct filter *filter)
{
	return filter->n_rules + 2;
}
