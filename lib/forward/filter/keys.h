/* The second step of judging: from the fields of a burst to the classes that make its keys. */
#pragma once

#include <sys/param.h>

#include "forward/filter/fields.h"
#include "forward/stages/positions.h"

/* Once only one address in so many goes deeper, a branch is cheaper than a step for each. */
enum { FEW = 6 };

/* The four words of each packet's union key. */
enum { KEY_ADDRESSES, KEY_PORTS, KEY_BYTES, KEY_KIND, KEY_WORDS };

struct keys {
	_Alignas(RTE_CACHE_LINE_SIZE) column words[KEY_WORDS];
};

/* Goes down the trie level by level for the whole burst. */
STAGE void classify_by_trie(const struct prefix_table *table, enum ip_family family,
			    uint8_t *const *frames, size_t offset, size_t count, column classes)
{
	const prefix_slot *slots = table->slots.items, root = table->roots[family];
	const struct prefix_entry *entries = table->entries;
	const uint8_t *positions = table->positions.items;
	const prefix_slot *first = slots + (uint16_t)root * PREFIX_NODE_SLOTS;
	size_t first_byte = offset + positions[(uint16_t)root];
	prefix_slot found[FILTER_MAX_BURST];
	size_t n_deeper = count;

	for (size_t i = 0; i < count; i++)
		found[i] = first[frames[i][first_byte]] | (root & ~UINT16_MAX);
	while ((uint16_t)root && n_deeper > count / FEW) {
		n_deeper = 0;
		for (size_t i = 0; i < count; i++) {
			prefix_slot slot = found[i] =
				prefix_step(slots, positions, found[i], frames[i] + offset);
			n_deeper += (uint16_t)slot != 0;
		}
	}
	for (size_t i = 0; i < count; i++) {
		const uint8_t *address = frames[i] + offset;
		prefix_slot slot = found[i];
		while (unlikely((uint16_t)slot))
			slot = prefix_step(slots, positions, slot, address);
		size_t number = slot >> PREFIX_SLOT_SHIFT, parent = entries[number].parent;
		/* The first step up is too common for a branch. */
		size_t fits = -(size_t)prefix_entry_contains(&entries[number], family, address);
		number = parent ^ ((number ^ parent) & fits);
		while (unlikely(!prefix_entry_contains(&entries[number], family, address)))
			number = entries[number].parent;
		classes[i] = entries[number].class;
	}
}

STAGE void descend(struct direct4 direct, column slots, const column addresses, unsigned shift,
		   size_t count)
{
	column next;

	for (size_t i = 0; i < count; i++)
		next[i] = MIN(slots[i], direct.n_nodes) << 8 | (addresses[i] >> shift & 0xff);
	LOOK_UP_COLUMN(next, direct.nodes, count);
	for (size_t i = 0; i < count; i++)
		slots[i] = MAX(slots[i], next[i]);
}

/* Replaces the addresses by their classes. */
static inline void classify_directly(struct direct4 direct, column addresses, size_t count)
{
	uint8_t are_named[FILTER_MAX_BURST] = {0}, named[FILTER_MAX_BURST + 8];
	column slots, chosen;

	for (size_t i = 0; i < count; i++)
		slots[i] = addresses[i] >> 21;
	LOOK_UP_COLUMN(slots, direct.named, count);
	for (size_t i = 0; i < count; i++)
		are_named[i] = slots[i] >> (addresses[i] >> 16 & 31) & 1;
	size_t n_named = find_positions(named, are_named, count, true);
#pragma GCC unroll 4
	for (size_t n = 0; n < n_named; n++) {
		chosen[n] = addresses[named[n]];
		slots[n] = load_whole(&direct.top[chosen[n] >> 16]);
	}
	descend(direct, slots, chosen, 8, n_named);
	descend(direct, slots, chosen, 0, n_named);
	for (size_t n = 0; n < n_named; n++)
		slots[n] = __builtin_bswap32(slots[n] - direct.n_nodes) >> 16;
	for (size_t i = 0; i < count; i++)
		addresses[i] = direct.unnamed_class;
#pragma GCC unroll 4
	for (size_t n = 0; n < n_named; n++)
		addresses[named[n]] = slots[n];
}

STAGE void classify_addresses(const struct filter *filter, enum field field, enum ip_family family,
			      uint8_t *const *frames, size_t count, column classes)
{
	bool is_source = field == FIELD_SOURCE;
	struct direct4 direct = is_source ? filter->sources4 : filter->destinations4;
	size_t offset = sizeof(struct ethernet) + (is_source ? 0 : ip_family_bits(family) / 8) +
			(family == IP_V4 ? offsetof(struct rte_ipv4_hdr, src_addr)
					 : offsetof(struct rte_ipv6_hdr, src_addr));

	if (filter->n_classes[field] == 1)
		memset(classes, 0, count * sizeof(*classes));
	else if (family == IP_V4 && direct.top)
		classify_directly(direct, classes, count);
	else
		classify_by_trie(is_source ? &filter->sources : &filter->destinations, family,
				 frames, offset, count, classes);
}

/* `shift` is that of the port in the column, and of its class in the key. */
STAGE void add_port_classes(const struct filter *filter, const struct port_table *table,
			    const column ports, unsigned shift, size_t count, column words)
{
	const rte_be16_t *classes = filter->port_classes.items;
	column found;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++) {
		const uint8_t *port = (const uint8_t *)&ports[i] + shift / 8;
		found[i] = load_whole(&classes[table->blocks[port[1]] + port[0]]);
	}
	for (size_t i = 0; i < count; i++)
		words[i] |= found[i] << shift;
}

static inline void add_byte_classes(const key_bits *table, column values, size_t count,
				    column words)
{
	LOOK_UP_COLUMN(values, table, count);
	for (size_t i = 0; i < count; i++)
		words[i] |= values[i];
}

/* Of the fields, only the sizes are left as they were. A field of one class is not looked up. */
STAGE void make_keys(const struct filter *filter, struct fields *fields, enum ip_family family,
		     uint8_t *const *frames, size_t count, struct keys *keys)
{
	column *words = keys->words;

	classify_addresses(filter, FIELD_SOURCE, family, frames, count, fields->sources);
	classify_addresses(filter, FIELD_DESTINATION, family, frames, count, fields->destinations);
	for (size_t i = 0; i < count; i++) {
		words[KEY_ADDRESSES][i] = fields->destinations[i] | fields->sources[i] << 16;
		words[KEY_PORTS][i] = 0;
		words[KEY_BYTES][i] = (fields->protocols[i] & PROTOCOL_CLASS) | fields->shapes[i]
											<< 16;
		words[KEY_KIND][i] = fields->kinds[i];
	}
	if (filter->n_classes[FIELD_SOURCE_PORT] > 1)
		add_port_classes(filter, &filter->source_ports, fields->ports, 16, count,
				 words[KEY_PORTS]);
	if (filter->n_classes[FIELD_DESTINATION_PORT] > 1)
		add_port_classes(filter, &filter->destination_ports, fields->ports, 0, count,
				 words[KEY_PORTS]);
	if (filter->n_classes[FIELD_TCP_FLAGS] > 1)
		add_byte_classes(filter->tcp_flags, fields->tcp_flags, count, words[KEY_BYTES]);
	if (filter->n_classes[FIELD_DSCP] > 1)
		add_byte_classes(filter->dscps, fields->dscps, count, words[KEY_BYTES]);
}

static inline union key keys_at(const struct keys *keys, size_t position)
{
	union key key;

	for (size_t word = 0; word < KEY_WORDS; word++)
		key.words[word] = keys->words[word][position];
	return key;
}
