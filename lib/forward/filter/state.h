/* What a filter consists of. For the files of this folder. */
#pragma once

#include "forward/filter/direct4.h"
#include "forward/filter/filter.h"
#include "forward/filter/meter.h"
#include "forward/filter/tries.h"

/* Blocks of 256 ports in which no rule begins or ends are shared, so few are in the cache. */
struct port_table {
	ptrdiff_t offsets[256]; /* by a port's high byte: from the port to its place in port_classes
				 */
};

/* A class that is a key_bits lies where it belongs in a key's second word. */
typedef uint32_t key_bits;

struct protocol_entry {
	_Alignas(16) key_bits class;
	uint32_t ports; /* these two as in struct transport_layout */
	uint8_t tcp_flags;
	uint32_t plain_size; /* with fewer bytes, headers_of has to look at the packet */
};

/* The key that was used last comes first. */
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
	key_bits tcp_flags[256], dscps[DSCPS];
	uint8_t shapes[SHAPES];
	struct port_table source_ports, destination_ports;
	ARRAY(rte_be16_t) port_classes;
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
