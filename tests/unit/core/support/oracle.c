#include "oracle.h"

#include "testing.h"

static unsigned root_of(enum ip_family family)
{
	return family == IP_V6;
}

static inline unsigned bit_of(ip_bits bits, unsigned position)
{
	return bits >> (127 - position) & 1;
}

static inline bool covers(const struct oracle_node *node, ip_bits bits)
{
	return (bits & ~host_bits_of(node->len)) == node->bits;
}

static uint32_t add_node(struct oracle *oracle, ip_bits bits, unsigned len)
{
	struct oracle_node node = {.bits = bits & ~host_bits_of(len), .len = len};

	expect(array_push(&oracle->nodes, node), "out of memory");
	return oracle->nodes.count - 1;
}

/* The next node on the way from `parent` to a longer prefix, which is made if there is none. */
static uint32_t step_towards(struct oracle *oracle, uint32_t parent, ip_bits bits, unsigned len)
{
	unsigned shared = oracle->nodes.items[parent].len, side = bit_of(bits, shared);
	uint32_t child = oracle->nodes.items[parent].children[side];
	struct oracle_node old = oracle->nodes.items[child];

	if (child && old.len <= len && covers(&old, bits))
		return child;
	while (shared < len && (!child || bit_of(bits, shared) == bit_of(old.bits, shared)))
		shared++;
	uint32_t new = add_node(oracle, bits, shared);
	if (child)
		oracle->nodes.items[new].children[bit_of(old.bits, shared)] = child;
	oracle->nodes.items[parent].children[side] = new;
	return new;
}

void oracle_set(struct oracle *oracle, struct entry entry)
{
	ip_bits bits = ip_addr_bits(&entry.prefix.addr);
	uint32_t at = root_of(entry.prefix.addr.family);

	while (oracle->nodes.count <= root_of(IP_V6))
		add_node(oracle, 0, 0);
	while (oracle->nodes.items[at].len < entry.prefix.len)
		at = step_towards(oracle, at, bits, entry.prefix.len);
	struct oracle_node *node = &oracle->nodes.items[at];
	oracle->n_routes += (entry.label != NO_LABEL) - (node->label != NO_LABEL);
	node->label = entry.label;
}

void oracle_set_all(struct oracle *oracle, const struct table *table)
{
	array_foreach(entry, table)
		oracle_set(oracle, *entry);
}

unsigned oracle_lookup(const struct oracle *oracle, struct ip_addr address)
{
	const struct oracle_node *nodes = oracle->nodes.items;
	ip_bits bits = ip_addr_bits(&address);
	unsigned label = NO_LABEL;

	for (uint32_t at = root_of(address.family); nodes && covers(&nodes[at], bits);) {
		if (nodes[at].label != NO_LABEL)
			label = nodes[at].label;
		at = nodes[at].len < 128 ? nodes[at].children[bit_of(bits, nodes[at].len)] : 0;
		if (!at)
			break;
	}
	return label;
}

static void collect(const struct oracle *oracle, enum ip_family family, uint32_t at,
		    struct table *table)
{
	const struct oracle_node *node = &oracle->nodes.items[at];

	if (node->label != NO_LABEL)
		table_add(table, (struct entry){prefix_at(family, node->bits, node->len),
						.label = node->label});
	for (unsigned side = 0; side < 2; side++)
		if (node->children[side])
			collect(oracle, family, node->children[side], table);
}

struct table oracle_routes(const struct oracle *oracle)
{
	struct table table = {0};

	if (oracle->nodes.count) {
		collect(oracle, IP_V4, root_of(IP_V4), &table);
		collect(oracle, IP_V6, root_of(IP_V6), &table);
	}
	return table;
}

void oracle_clear(struct oracle *oracle)
{
	free(oracle->nodes.items);
	*oracle = (struct oracle){0};
}
