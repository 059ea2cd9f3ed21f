#include "ctrl/rib/trie.h"

#include <sys/param.h>

static struct trie_node *node_at(const struct trie *trie, uint32_t offset)
{
	return arena_at(&trie->forest->arena, offset);
}

static unsigned bit_at(ip_bits bits, unsigned position)
{
	uint64_t half = position < 64 ? bits >> 64 : bits;

	return half << position % 64 >> 63;
}

static unsigned common_length(ip_bits a, ip_bits b)
{
	uint64_t high = (a ^ b) >> 64, low = a ^ b;

	if (high)
		return __builtin_clzll(high);
	return low ? 64 + __builtin_clzll(low) : 128;
}

static bool covers(const struct trie_node *node, ip_bits bits)
{
	return common_length(node->bits, bits) >= node->len;
}

static uint32_t add_node(struct trie *trie, enum ip_family family, ip_bits bits, unsigned len)
{
	uint32_t offset = arena_alloc(&trie->forest->arena, sizeof(struct trie_node));

	*node_at(trie, offset) =
		(struct trie_node){.bits = bits & ip_bits_mask(len), .len = len, .family = family};
	trie->forest->version++;
	return offset;
}

void trie_init(struct trie *trie, struct forest *forest)
{
	*trie = (struct trie){.forest = forest};
	for (int family = IP_V4; family < ROUTE_FAMILIES; family++)
		trie->roots[family] = add_node(trie, family, 0, 0);
}

void trie_destroy(struct trie *trie)
{
	for (int family = IP_V4; family < ROUTE_FAMILIES; family++)
		arena_free(&trie->forest->arena, trie->roots[family]);
}

/* Where a prefix's node is linked, or would be. */
struct spot {
	uint32_t *link;
	uint32_t *parent_link; /* NULL for a root */
};

static struct spot locate(const struct trie *trie, const struct ip_prefix *prefix)
{
	struct spot spot = {.link = (uint32_t *)&trie->roots[prefix->addr.family]};
	ip_bits bits = ip_addr_bits(&prefix->addr);

	while (*spot.link) {
		struct trie_node *node = node_at(trie, *spot.link);
		if (node->len >= prefix->len || !covers(node, bits))
			break;
		spot = (struct spot){&node->children[bit_at(bits, node->len)], spot.link};
	}
	return spot;
}

struct trie_node *trie_find(const struct trie *trie, const struct ip_prefix *prefix)
{
	uint32_t offset = *locate(trie, prefix).link;
	struct trie_node *node = node_at(trie, offset);

	return offset && node->routes && node->len == prefix->len &&
			       node->bits == ip_addr_bits(&prefix->addr)
		       ? node
		       : NULL;
}

struct trie_node *trie_insert(struct trie *trie, const struct ip_prefix *prefix)
{
	uint32_t *link = locate(trie, prefix).link, below = *link;
	enum ip_family family = prefix->addr.family;
	ip_bits bits = ip_addr_bits(&prefix->addr);

	if (below) {
		struct trie_node *other = node_at(trie, below);
		unsigned fork = MIN(common_length(other->bits, bits), prefix->len);
		if (fork == other->len)
			return other;
		*link = add_node(trie, family, bits, fork);
		struct trie_node *joint = node_at(trie, *link);
		joint->children[bit_at(other->bits, fork)] = below;
		if (fork == prefix->len)
			return joint;
		link = &joint->children[bit_at(bits, fork)];
	}
	*link = add_node(trie, family, bits, prefix->len);
	return node_at(trie, *link);
}

static void remove_if_needless(struct trie *trie, uint32_t *link)
{
	uint32_t offset = *link;
	const struct trie_node *node = node_at(trie, offset);

	if (node->routes || node->len == 0 || (node->children[0] && node->children[1]))
		return;
	*link = node->children[0] | node->children[1];
	arena_free(&trie->forest->arena, offset);
	trie->forest->version++;
}

void trie_prune(struct trie *trie, const struct ip_prefix *prefix)
{
	struct spot spot = locate(trie, prefix);

	remove_if_needless(trie, spot.link);
	if (spot.parent_link)
		remove_if_needless(trie, spot.parent_link);
}

unsigned trie_matches(const struct trie *trie, const struct ip_addr *addr,
		      const struct trie_node *matches[TRIE_MAX_DEPTH])
{
	const struct trie_node *path[TRIE_MAX_DEPTH];
	ip_bits bits = ip_addr_bits(addr);
	unsigned count = 0;

	for (uint32_t offset = trie->roots[addr->family]; offset;) {
		const struct trie_node *node = node_at(trie, offset);
		if (!covers(node, bits))
			break;
		if (node->routes)
			path[count++] = node;
		offset = node->children[bit_at(bits, node->len)];
	}
	for (unsigned i = 0; i < count; i++)
		matches[i] = path[count - 1 - i];
	return count;
}

/* Takes the next node off a stack of subtrees, and leaves its children there. */
static struct trie_node *pop_node(const struct trie *trie, uint32_t *pending, unsigned *n_pending)
{
	struct trie_node *node = node_at(trie, pending[--*n_pending]);

	for (int side = 1; side >= 0; side--) {
		__builtin_prefetch(node_at(trie, node->children[side]));
		pending[*n_pending] = node->children[side];
		*n_pending += node->children[side] != 0;
	}
	return node;
}

/* The top node within the query's prefix, or 0. */
static uint32_t descend(const struct trie *trie, const struct fib_query *query, hop_id *cover)
{
	uint32_t offset = trie->roots[query->family];
	hop_id longest = HOP_NONE;

	while (offset) {
		const struct trie_node *node = node_at(trie, offset);
		if (common_length(node->bits, query->bits) < MIN(node->len, query->len))
			offset = 0;
		if (!offset || node->len >= query->len)
			break;
		longest = node->hop && node->len ? node->hop : longest;
		offset = node->children[bit_at(query->bits, node->len)];
	}
	*cover = longest;
	return offset;
}

static bool are_within(const void *context, const struct fib_query *query, struct fib_range range,
		       hop_id *cover)
{
	uint32_t offset = descend(context, query, cover);
	const struct trie_node *top = node_at(context, offset);

	return !offset || fib_range_contains(range, fib_range_of(top->bits, top->len));
}

static size_t collect(const void *context, const struct fib_query *query, struct fib_route *routes,
		      hop_id *cover)
{
	const struct trie *trie = context;
	uint32_t pending[TRIE_MAX_DEPTH + 2];
	size_t count = 0;

	pending[0] = descend(trie, query, cover);
	unsigned n_pending = pending[0] != 0;
	while (n_pending) {
		const struct trie_node *node = node_at(trie, pending[n_pending - 1]);
		bool is_beyond = node->len > query->longest;
		if (is_beyond)
			n_pending--;
		else
			pop_node(trie, pending, &n_pending);
		routes[count] = (struct fib_route){node->bits << query->window >> 96,
						   is_beyond ? HOP_SPLIT : node->hop,
						   MIN(node->len, query->longest) - query->window};
		count += routes[count].hop != HOP_NONE;
	}
	return count;
}

struct fib_source trie_as_fib_source(const struct trie *trie)
{
	return (struct fib_source){collect, are_within, trie};
}

void trie_cursor_init(struct trie_cursor *cursor, const struct ip_prefix *from)
{
	cursor->position = from ? *from : (struct ip_prefix){.addr.family = IP_V4};
	cursor->visited = false;
	cursor->version = 0;
}

/* Fills the stack with the subtrees that lie ahead of the cursor. */
static void seek(const struct trie *trie, struct trie_cursor *cursor)
{
	ip_bits bits = ip_addr_bits(&cursor->position.addr);
	uint32_t offset = trie->roots[cursor->position.addr.family];

	cursor->version = trie->forest->version;
	cursor->n_pending = 0;
	for (int later = ROUTE_FAMILIES - 1; later > cursor->position.addr.family; later--)
		cursor->pending[cursor->n_pending++] = trie->roots[later];
	while (offset) {
		const struct trie_node *node = node_at(trie, offset);
		if (node->bits > bits ||
		    (node->bits == bits && node->len >= cursor->position.len + cursor->visited)) {
			cursor->pending[cursor->n_pending++] = offset;
			return;
		}
		if (!covers(node, bits))
			return;
		unsigned side = bit_at(bits, node->len);
		if (side == 0 && node->children[1])
			cursor->pending[cursor->n_pending++] = node->children[1];
		offset = node->children[side];
	}
}

struct trie_node *trie_next(const struct trie *trie, struct trie_cursor *cursor)
{
	if (cursor->version != trie->forest->version)
		seek(trie, cursor);
	while (cursor->n_pending) {
		struct trie_node *node = pop_node(trie, cursor->pending, &cursor->n_pending);
		if (node->routes) {
			cursor->position = trie_node_prefix(node);
			cursor->visited = true;
			return node;
		}
	}
	return NULL;
}
