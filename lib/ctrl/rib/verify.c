#include "ctrl/rib/verify.h"

#include <sys/param.h>

enum { BLOCK_LEN = 16, BLOCK_SIZE = 1 << 16, SLOTS = 256 };

static hop_id chosen_hop(const struct rib *rib, const struct trie_node *node)
{
	const struct rib_route *route = rib_selected(rib, node);

	return route ? route->hop : HOP_NONE;
}

/* `end` gets the last address of the longest prefix that matches, usable or not. */
static hop_id longest_match(const struct rib *rib, const struct vrf *vrf, struct ip_addr address,
			    unsigned longest, ip_bits *end)
{
	const struct trie_node *matches[TRIE_MAX_DEPTH];
	unsigned count = trie_matches(&vrf->trie, &address, matches);
	hop_id hop = HOP_NONE;

	for (unsigned i = 0; i < count && hop == HOP_NONE; i++)
		if (matches[i]->len <= longest)
			hop = chosen_hop(rib, matches[i]);
	if (end)
		*end = fib_range_of(ip_addr_bits(&address), count ? matches[0]->len : 0).last;
	return hop;
}

static void check(struct rib_verification *verification, const struct rib *rib,
		  const struct vrf *vrf, struct ip_addr address, hop_id expected)
{
	hop_id found = nhop_of_route(rib->nhops, fib_lookup(&vrf->fib, &address));

	verification->n_checked++;
	if (found != expected && verification->n_wrong++ < VERIFY_EXAMPLES)
		verification->examples[verification->n_wrong - 1] =
			(struct rib_mismatch){address, expected, found};
}

static void check_block(struct rib_verification *verification, const struct rib *rib,
			const struct vrf *vrf, uint32_t first)
{
	struct ip_prefix block = {ip_addr_from_v4(first), BLOCK_LEN};
	hop_id expected[SLOTS], cover = longest_match(rib, vrf, block.addr, BLOCK_LEN, NULL);
	bool is_split[SLOTS] = {false};
	const struct trie_node *node;
	struct trie_cursor cursor;

	for (unsigned slot = 0; slot < SLOTS; slot++)
		expected[slot] = cover;
	trie_cursor_init(&cursor, &block);
	while ((node = trie_next(&vrf->trie, &cursor)) &&
	       ip_prefix_contains(&block, &cursor.position.addr)) {
		unsigned slot = cursor.position.addr.bytes[2];
		hop_id hop = chosen_hop(rib, node);
		is_split[slot] |= node->len > 24;
		for (unsigned n = node->len <= 24 && hop ? 1u << (24 - node->len) : 0; n > 0; n--)
			expected[slot++] = hop;
	}
	for (uint32_t slot = 0; slot < SLOTS; slot++)
		for (uint32_t host = 0; host <= UINT8_MAX; host += is_split[slot] ? 1 : UINT8_MAX) {
			struct ip_addr address = ip_addr_from_v4(first | slot << 8 | host);
			check(verification, rib, vrf, address,
			      is_split[slot] ? longest_match(rib, vrf, address, 32, NULL)
					     : expected[slot]);
		}
}

/* The hop of `first`. `last` gets the address before the next at which a prefix begins or ends. */
static hop_id find_stretch(const struct rib *rib, const struct vrf *vrf, struct ip_addr first,
			   ip_bits *last)
{
	struct ip_prefix host = ip_prefix_of_host(&first);
	hop_id hop = longest_match(rib, vrf, first, host.len, last);
	struct trie_cursor cursor;

	trie_cursor_init(&cursor, &host);
	cursor.visited = true;
	const struct trie_node *next = trie_next(&vrf->trie, &cursor);
	if (next && next->family == first.family)
		*last = MIN(*last, next->bits - 1);
	return hop;
}

/* How many blocks from `first` on must give the same answers as that one, itself included. */
static uint32_t count_alike(const struct rib *rib, const struct vrf *vrf, uint32_t first)
{
	ip_bits last;

	if (vrf->fib.kind != FIB_DXR)
		return 1;
	find_stretch(rib, vrf, ip_addr_from_v4(first), &last);
	uint64_t size = (uint64_t)dxr_run_end(vrf->fib.dxr, first, last >> 96) - first + 1;
	return MAX(size / BLOCK_SIZE, 1);
}

/* Returns the stretch's last address. */
static ip_bits check_stretch(struct rib_verification *verification, const struct rib *rib,
			     const struct vrf *vrf, ip_bits first)
{
	ip_bits last;
	hop_id expected = find_stretch(rib, vrf, ip_addr_from_bits(IP_V6, first), &last);

	last = trie6_run_end(vrf->fib.trie6, first, last);
	check(verification, rib, vrf, ip_addr_from_bits(IP_V6, first), expected);
	check(verification, rib, vrf, ip_addr_from_bits(IP_V6, last), expected);
	return last;
}

/* False if the slice ended first. */
static bool check_labels(struct rib_verification *verification, const struct rib *rib,
			 const struct vrf *vrf, struct slice *slice)
{
	if (!vrf->census.n_routes[IP_LABEL] && !fib_memory(&vrf->fib, IP_LABEL).used)
		return true;
	for (; verification->label < LABEL_COUNT; verification->label++) {
		struct ip_prefix prefix = label_prefix(verification->label);
		if (!slice_step(slice))
			return false;
		const struct trie_node *node = trie_find(&vrf->trie, &prefix);
		check(verification, rib, vrf, prefix.addr, node ? chosen_hop(rib, node) : HOP_NONE);
	}
	return true;
}

bool rib_verify_step(struct rib_verification *verification, const struct rib *rib,
		     const struct vrf *vrf, struct slice *slice)
{
	/* Anything unflushed, a withdrawn default route for one, may bear on any address. */
	if (fib_is_dirty(&vrf->fib, FIB_EVERYTHING))
		return false;
	while (verification->position4 <= UINT32_MAX) {
		if (clock_now() >= slice->deadline)
			return false;
		check_block(verification, rib, vrf, verification->position4);
		verification->position4 +=
			(uint64_t)BLOCK_SIZE * count_alike(rib, vrf, verification->position4);
	}
	while (!verification->is_through && slice_step(slice)) {
		verification->position6 =
			check_stretch(verification, rib, vrf, verification->position6) + 1;
		verification->is_through = verification->position6 == 0;
	}
	if (!verification->is_through || !check_labels(verification, rib, vrf, slice))
		return false;
	verification->position4 = verification->label = 0;
	verification->is_through = false;
	return true;
}
