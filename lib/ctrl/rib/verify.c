#include "ctrl/rib/verify.h"

enum { BLOCK_LEN = 16, BLOCK_SIZE = 1 << 16, SLOTS = 256 };

static hop_id chosen_hop(const struct rib *rib, const struct trie_node *node)
{
	const struct rib_route *route = rib_selected(rib, node);

	return route ? route->hop : HOP_NONE;
}

static hop_id longest_match(const struct rib *rib, uint32_t address, unsigned longest)
{
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	struct ip_addr addr = ip_addr_from_v4(address);
	unsigned count = trie_matches(&rib->trie, &addr, matches);
	hop_id hop = HOP_NONE;

	for (unsigned i = 0; i < count && hop == HOP_NONE; i++)
		if (matches[i]->len <= longest)
			hop = chosen_hop(rib, matches[i]);
	return hop;
}

static void check(struct rib_verification *verification, const struct rib *rib, uint32_t address,
		  hop_id expected)
{
	hop_id found = fib_lookup(rib->fib, address);

	verification->n_checked++;
	if (found != expected && verification->n_wrong++ < VERIFY_EXAMPLES)
		verification->examples[verification->n_wrong - 1] =
			(struct rib_mismatch){address, expected, found};
}

static void check_block(struct rib_verification *verification, const struct rib *rib,
			uint32_t first)
{
	struct ip_prefix block = {ip_addr_from_v4(first), BLOCK_LEN};
	hop_id expected[SLOTS], cover = longest_match(rib, first, BLOCK_LEN);
	bool is_split[SLOTS] = {false};
	const struct trie_node *node;
	struct trie_cursor cursor;

	for (unsigned slot = 0; slot < SLOTS; slot++)
		expected[slot] = cover;
	trie_cursor_init(&cursor, &block);
	while ((node = trie_next(&rib->trie, &cursor)) &&
	       ip_prefix_contains(&block, &cursor.position.addr)) {
		unsigned slot = cursor.position.addr.bytes[2];
		hop_id hop = chosen_hop(rib, node);
		is_split[slot] |= node->len > 24;
		for (unsigned n = node->len <= 24 && hop ? 1u << (24 - node->len) : 0; n > 0; n--)
			expected[slot++] = hop;
	}
	for (uint32_t slot = 0; slot < SLOTS; slot++)
		for (uint32_t host = 0; host <= UINT8_MAX; host += is_split[slot] ? 1 : UINT8_MAX) {
			uint32_t address = first | slot << 8 | host;
			check(verification, rib, address,
			      is_split[slot] ? longest_match(rib, address, 32) : expected[slot]);
		}
}

bool rib_verify_step(struct rib_verification *verification, const struct rib *rib,
		     struct slice *slice)
{
	while (verification->position < FIB_EVERYTHING.end) {
		/* Anything unflushed, a withdrawn default route for one, may bear on this block. */
		if (fib_is_dirty(rib->fib, FIB_EVERYTHING) || clock_now() >= slice->deadline)
			return false;
		check_block(verification, rib, verification->position);
		verification->position += BLOCK_SIZE;
	}
	return true;
}
