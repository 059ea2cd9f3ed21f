/* The first step of judging: from the headers of a burst to its keys. */
#pragma once

#include "forward/filter/headers.h"
#include "forward/filter/state.h"
#include "forward/protocols.h"

/* Once only one address in so many goes deeper, a branch is cheaper than a step for each. */
enum { FEW = 6 };

/* But for the addresses, all of a plain packet: its shape and kind are 0.
 * `transport` can be read as far as TCP's flags. */
static __rte_always_inline void set_key(const struct filter *filter, const rte_be16_t *port_classes,
					union key *key, const struct protocol_entry *protocol,
					const uint8_t *transport, size_t dscp)
{
	size_t ports = rte_be_to_cpu_32(*(const unaligned_uint32_t *)transport & protocol->ports);
	uint8_t flags = transport[offsetof(struct rte_tcp_hdr, tcp_flags)] & protocol->tcp_flags;

	key->words[0] = 0;
	key->source_port = port_classes[(ports >> 16) + filter->source_ports.offsets[ports >> 24]];
	key->destination_port =
		port_classes[(uint16_t)ports +
			     filter->destination_ports.offsets[(uint16_t)ports >> 8]];
	key->words[1] = protocol->class | filter->tcp_flags[flags] | filter->dscps[dscp];
}

static __rte_noinline void set_odd_key(const struct filter *filter, union key *key,
				       enum ip_family family, const uint8_t *ip, uint8_t dscp)
{
	struct headers headers = headers_of(family, ip);
	uint8_t transport[sizeof(struct rte_tcp_hdr)] = {0};

	if (headers.transport)
		memcpy(transport, headers.transport, transport_layout_of(headers.protocol).size);
	set_key(filter, filter->port_classes.items, key, &filter->protocols[headers.protocol],
		transport, dscp);
	key->shape = filter->shapes[headers.shape];
	key->kind = headers.kind;
}

static __rte_always_inline void read_headers(const struct filter *filter, enum ip_family family,
					     uint8_t *const *frames, size_t count,
					     union key *restrict keys, uint32_t *restrict sizes)
{
	const rte_be16_t *port_classes = filter->port_classes.items;

	for (size_t i = 0; i < count; i++) {
		const uint8_t *ip = frames[i] + sizeof(struct ethernet);
		const struct rte_ipv4_hdr *v4 = (const void *)ip;
		const struct rte_ipv6_hdr *v6 = (const void *)ip;
		unsigned fixed = family == IP_V4 ? sizeof(*v4) : sizeof(*v6);
		const struct protocol_entry *protocol =
			&filter->protocols[family == IP_V4 ? v4->next_proto_id : v6->proto];
		unsigned size = family == IP_V4 ? rte_be_to_cpu_16(v4->total_length)
						: fixed + rte_be_to_cpu_16(v6->payload_len);
		uint8_t dscp = family == IP_V4 ? v4->type_of_service >> 2
					       : rte_be_to_cpu_32(v6->vtc_flow) >> 22 & (DSCPS - 1);

		sizes[i] = size;
		if (unlikely(size - fixed < protocol->plain_size ||
			     (family == IP_V4 &&
			      (v4->version_ihl != RTE_IPV4_VHL_DEF || ipv4_is_fragment(v4)))))
			set_odd_key(filter, &keys[i], family, ip, dscp);
		else
			set_key(filter, port_classes, &keys[i], protocol, ip + fixed, dscp);
	}
}

static inline void set_address(union key *key, enum field field, rte_be16_t class)
{
	*(field == FIELD_SOURCE ? &key->source : &key->destination) = class;
}

/* Goes down the trie level by level for the whole burst. */
static __rte_always_inline void read_addresses(const struct prefix_table *table,
					       enum ip_family family, uint8_t *const *frames,
					       size_t offset, size_t count,
					       union key *restrict keys, enum field field)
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
		set_address(&keys[i], field, entries[number].class);
	}
}

static __rte_always_inline void read_directly(struct direct4 direct, uint8_t *const *frames,
					      size_t offset, size_t count, union key *restrict keys,
					      enum field field)
{
	uint32_t slots[FILTER_MAX_BURST];
	size_t n_deeper = 0;

	for (size_t i = 0; i < count; i++) {
		size_t slot = direct.top[rte_be_to_cpu_16(
			*(const unaligned_uint16_t *)(frames[i] + offset))];
		slots[i] = slot;
		n_deeper += slot < direct.n_nodes;
	}
	if (n_deeper < count / FEW) {
		for (size_t i = 0; i < count; i++) {
			size_t slot = slots[i];
			if (unlikely(slot < direct.n_nodes))
				slot = direct4_descend(direct, slot, frames[i] + offset);
			set_address(&keys[i], field, rte_cpu_to_be_16(slot - direct.n_nodes));
		}
		return;
	}
	for (size_t i = 0; i < count; i++)
		set_address(&keys[i], field,
			    rte_cpu_to_be_16(direct4_descend(direct, slots[i], frames[i] + offset) -
					     direct.n_nodes));
}

static __rte_always_inline void read_side(const struct filter *filter, enum ip_family family,
					  uint8_t *const *frames, size_t offset, size_t count,
					  union key *keys, enum field field)
{
	bool is_source = field == FIELD_SOURCE;
	struct direct4 direct = is_source ? filter->sources4 : filter->destinations4;

	if (filter->n_classes[field] == 1)
		return;
	if (family == IP_V4 && direct.top)
		read_directly(direct, frames, offset, count, keys, field);
	else
		read_addresses(is_source ? &filter->sources : &filter->destinations, family, frames,
			       offset, count, keys, field);
}

/* `sizes` gets those of the IP packets. */
static __rte_always_inline void read_keys(const struct filter *filter, enum ip_family family,
					  uint8_t *const *frames, size_t count, union key *keys,
					  uint32_t *sizes)
{
	size_t source = sizeof(struct ethernet) +
			(family == IP_V4 ? offsetof(struct rte_ipv4_hdr, src_addr)
					 : offsetof(struct rte_ipv6_hdr, src_addr));

	read_headers(filter, family, frames, count, keys, sizes);
	read_side(filter, family, frames, source, count, keys, FIELD_SOURCE);
	read_side(filter, family, frames, source + ip_family_bits(family) / 8, count, keys,
		  FIELD_DESTINATION);
}
