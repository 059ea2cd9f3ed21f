/*
 * A path-compressed radix tree of prefixes, for both families and labels. A node without routes
 * only joins two children, or is a family's root. Control thread only.
 */
#pragma once

#include "base/addr.h"
#include "base/arena.h"
#include "fib/fib_types.h"

enum { TRIE_MAX_DEPTH = 129 };

struct trie_node {
	ip_bits bits;
	uint32_t children[2];
	uint32_t routes; /* the owner's; 0 means none */
	hop_id hop;	 /* what the FIB has for it, or HOP_NONE */
	uint8_t len;
	uint8_t family;
};

_Static_assert(sizeof(struct trie_node) == 32, "two nodes to a cache line");

/* The most that inserting a prefix takes from the arena. */
#define TRIE_INSERT_BYTES (2 * sizeof(struct trie_node))

/* What several tries share. */
struct forest {
	struct arena arena;
	uint64_t version; /* changes with the shape of any of them */
};

struct trie {
	struct forest *forest;
	uint32_t roots[ROUTE_FAMILIES];
};

/* Visits the nodes that have routes, in the order of ip_prefix_compare. It survives any change. */
struct trie_cursor {
	struct ip_prefix position;
	bool visited; /* the node at `position` is behind it */
	uint64_t version;
	unsigned n_pending;
	uint32_t pending[TRIE_MAX_DEPTH + ROUTE_FAMILIES];
};

/* The arena must have room for twice TRIE_INSERT_BYTES. */
void trie_init(struct trie *trie, struct forest *forest);

/* For one without routes. */
void trie_destroy(struct trie *trie);

/* NULL unless it has routes. */
struct trie_node *trie_find(const struct trie *trie, const struct ip_prefix *prefix);

/* Finds or adds the node, which the caller then gives routes. The arena must have the room. */
struct trie_node *trie_insert(struct trie *trie, const struct ip_prefix *prefix);

/* Call it once a node has lost its last route. */
void trie_prune(struct trie *trie, const struct ip_prefix *prefix);

/* The nodes with routes that contain `addr`, longest first. */
unsigned trie_matches(const struct trie *trie, const struct ip_addr *addr,
		      const struct trie_node *matches[TRIE_MAX_DEPTH]);

/* The prefixes that have a hop, for a FIB. */
struct fib_source trie_as_fib_source(const struct trie *trie);

/* Starts at `from`, or with NULL at the beginning. */
void trie_cursor_init(struct trie_cursor *cursor, const struct ip_prefix *from);
struct trie_node *trie_next(const struct trie *trie, struct trie_cursor *cursor);

static inline struct ip_prefix trie_node_prefix(const struct trie_node *node)
{
	return (struct ip_prefix){ip_addr_from_bits(node->family, node->bits), node->len};
}
