/* What rules can see of a packet: for each field, the class of its value. */
#pragma once

#include <rte_byteorder.h>

#include "forward/filter/rule.h"

/* In the order in which rte_acl takes them: one byte, then groups of four. */
enum field {
	FIELD_PROTOCOL,
	FIELD_DESTINATION,
	FIELD_SOURCE,
	FIELD_DESTINATION_PORT,
	FIELD_SOURCE_PORT,
	FIELD_TCP_FLAGS,
	FIELD_DSCP,
	FIELD_SHAPE,
	FIELDS,
};

/* A packet's shape is its fragment_kind, plus this if it has an authentication header. */
enum { SHAPE_AUTHENTICATED = FRAGMENT_KINDS, SHAPES = 2 * FRAGMENT_KINDS, DSCPS = 64 };

enum key_kind { KEY_WHOLE, KEY_LATER_FRAGMENT, KEY_EVASION };

/*
 * Rules are numbered from 1 here, and the default follows the last. So the lower of two numbers
 * wins, and rte_acl's 0 stands for none.
 */
typedef uint16_t rule_number;

union key {
	struct {
		rte_be16_t destination, source, destination_port, source_port;
		uint8_t tcp_flags, dscp, shape, protocol;
		uint8_t kind, unused;
		rule_number rule; /* in a memo; otherwise 0 */
	};
	uint32_t words[4];
	uint8_t bytes[16];
};

static const struct {
	uint8_t offset, size;
} key_fields[FIELDS] = {
	[FIELD_PROTOCOL] = {offsetof(union key, protocol), 1},
	[FIELD_DESTINATION] = {offsetof(union key, destination), 2},
	[FIELD_SOURCE] = {offsetof(union key, source), 2},
	[FIELD_DESTINATION_PORT] = {offsetof(union key, destination_port), 2},
	[FIELD_SOURCE_PORT] = {offsetof(union key, source_port), 2},
	[FIELD_TCP_FLAGS] = {offsetof(union key, tcp_flags), 1},
	[FIELD_DSCP] = {offsetof(union key, dscp), 1},
	[FIELD_SHAPE] = {offsetof(union key, shape), 1},
};

static inline unsigned key_class(const union key *key, enum field field)
{
	const uint8_t *bytes = key->bytes + key_fields[field].offset;

	return key_fields[field].size == 1 ? bytes[0] : bytes[0] << 8 | bytes[1];
}
