/* Longest-prefix match in a plain binary trie. It shares no code with the router. */
#pragma once

#include "table.h"

struct oracle_node {
	ip_bits bits;
	uint32_t children[2]; /* by the bit that follows the prefix; 0: none */
	unsigned len, label;
};

struct oracle {
	ARRAY(struct oracle_node) nodes; /* the first two are the roots of IPv4 and IPv6 */
	size_t n_routes;
};

/* Sets or withdraws a prefix's label. Metrics are ignored. A zeroed oracle is empty. */
void oracle_set(struct oracle *oracle, struct entry entry);
void oracle_set_all(struct oracle *oracle, const struct table *table);

unsigned oracle_lookup(const struct oracle *oracle, struct ip_addr address);

/* Its routes, in order. The caller frees the items. */
struct table oracle_routes(const struct oracle *oracle);

void oracle_clear(struct oracle *oracle);
