/* What a filter consists of. For the files of this folder. */
#pragma once

#include "forward/filter/direct4.h"
#include "forward/filter/filter.h"
#include "forward/filter/meter.h"
#include "forward/filter/tries.h"

/* Blocks of 256 ports in which no rule begins or ends are shared, so few are in the cache. */
struct port_table {
	uint32_t blocks[256]; /* by a port's high byte: where in port_classes its block begins */
};

/* A class that is a key_bits lies where it belongs in a key's third word. */
typedef uint32_t key_bits;

/* Its class as key_bits, and what its header has. */
typedef uint32_t protocol_entry;

enum {
	PROTOCOL_PLAIN_SIZE = 0xffff, /* with fewer bytes, headers_of has to look at the packet */
	PROTOCOL_HAS_TYPE = 1 << 16,  /* ICMP's, with its code, in place of a source port */
	PROTOCOL_HAS_PORTS = 1 << 17,
	PROTOCOL_HAS_FLAGS = 1 << 18,
};
#define PROTOCOL_CLASS 0xff000000

struct rule_tally {
	_Alignas(16) uint64_t packets;
	uint64_t bytes;
};

struct filter_thread {
	struct memo *memo;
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
	protocol_entry protocols[256];
	key_bits tcp_flags[256], dscps[DSCPS];
	uint8_t shapes[SHAPES];
	struct port_table source_ports, destination_ports;
	ARRAY(rte_be16_t) port_classes;
	struct prefix_table sources, destinations;
	struct direct4 sources4, destinations4;
	unsigned n_classes[FIELDS];
	struct tries tries[KEY_EVASION];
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
