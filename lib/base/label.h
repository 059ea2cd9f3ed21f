/* MPLS labels (RFC 3032), as routes have them. Any thread. */
#pragma once

#include "base/addr.h"

enum {
	LABEL_IPV4_NULL = 0,
	LABEL_IPV6_NULL = 2,
	LABEL_IMPLICIT_NULL = 3, /* stands for no label, and is never sent */
	LABEL_FIRST = 16,	 /* those below are reserved */
	LABEL_COUNT = 1 << LABEL_BITS,
	LABEL_SHIFT = 32 - LABEL_BITS, /* within a frame's stack entry */
	LABEL_STACK_LIMIT = 5,	       /* that one path pushes */
};

extern const char *const route_family_names[ROUTE_FAMILIES];

/* The outermost first. Without padding and with zeros where unused, it compares as bytes. */
struct label_stack {
	uint8_t count;
	uint8_t bytes[LABEL_STACK_LIMIT][3];
};

/* Adds a label below the others. There must be room. */
void label_stack_append(struct label_stack *stack, uint32_t label);

/* The same for a route's: leaves out implicit null, and refuses one that is never pushed. */
bool label_stack_add(struct label_stack *stack, uint32_t label, struct error *error);

/* Reads "100/200" into an empty stack. */
bool label_stack_parse(const char *word, struct label_stack *stack, struct error *error);
struct addr_text label_stack_text(const struct label_stack *stack);

/* Reads an incoming label, which may be a reserved one. */
bool label_prefix_parse(const char *word, struct ip_prefix *prefix, struct error *error);

/* A network, or for a bare number a label. */
bool route_prefix_parse(const char *word, struct ip_prefix *prefix, struct error *error);

/* Whether a word is meant as a label rather than as an address. */
static inline bool label_is_meant(const char *word)
{
	const char *end = word;

	while (*end >= '0' && *end <= '9')
		end++;
	return end > word && !*end;
}

static inline uint32_t label_stack_at(const struct label_stack *stack, unsigned i)
{
	return stack->bytes[i][0] << 16 | stack->bytes[i][1] << 8 | stack->bytes[i][2];
}

static inline struct ip_prefix label_prefix(uint32_t label)
{
	return (struct ip_prefix){ip_addr_from_bits(IP_LABEL, (ip_bits)label << (128 - LABEL_BITS)),
				  LABEL_BITS};
}

static inline uint32_t label_of_bits(ip_bits bits)
{
	return bits >> (128 - LABEL_BITS);
}

/* Whether it is one whole label, and not a reserved one. */
static inline bool label_prefix_is_routable(const struct ip_prefix *prefix)
{
	uint32_t label = label_of_bits(ip_addr_bits(&prefix->addr));
	struct ip_prefix whole = label_prefix(label);

	return label >= LABEL_FIRST && ip_prefix_compare(prefix, &whole) == 0;
}
