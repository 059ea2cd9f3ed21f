/* The first step of judging: from the headers of a burst to its keys. */
#pragma once

#include "forward/filter/headers.h"
#include "forward/filter/state.h"
#include "forward/protocols.h"

static inline rte_be16_t port_class(const struct port_table *table, uint8_t high, uint8_t low)
{
	return table->classes.items[table->blocks[high] + low];
}

/* All but the addresses. `transport` can be read as far as TCP's flags. */
static __rte_always_inline void set_key(const struct filter *filter, union key *key,
					struct protocol_entry protocol, const uint8_t *transport,
					uint8_t dscp, uint8_t shape_class, enum key_kind kind)
{
	uint32_t ports = *(const unaligned_uint32_t *)transport & protocol.ports;
	uint8_t flags = transport[offsetof(struct rte_tcp_hdr, tcp_flags)] & protocol.tcp_flags;
	uint64_t source = port_class(&filter->source_ports, ports, ports >> 8);
	uint64_t destination = port_class(&filter->destination_ports, ports >> 16, ports >> 24);

#define AT(member) (offsetof(union key, member) % sizeof(uint64_t) * 8)
	key->words[0] = source << AT(source_port) | destination << AT(destination_port);
	key->words[1] = (uint64_t)filter->tcp_flags[flags] << AT(tcp_flags) |
			(uint64_t)filter->dscps[dscp] << AT(dscp) |
			(uint64_t)shape_class << AT(shape) |
			(uint64_t)protocol.class << AT(protocol) | (uint64_t)kind << AT(kind);
#undef AT
}

static __rte_noinline void set_odd_key(const struct filter *filter, union key *key,
				       enum ip_family family, const uint8_t *ip, uint8_t dscp)
{
	struct headers headers = headers_of(family, ip);
	struct protocol_entry protocol = filter->protocols[headers.protocol];
	uint8_t transport[sizeof(struct rte_tcp_hdr)] = {0};

	if (headers.transport)
		memcpy(transport, headers.transport, transport_layout_of(headers.protocol).size);
	set_key(filter, key, protocol, transport, dscp, filter->shapes[headers.shape],
		headers.kind);
}

static __rte_always_inline void read_headers(const struct filter *filter, enum ip_family family,
					     uint8_t *const *frames, size_t count,
					     union key *restrict keys, uint32_t *restrict sizes)
{
	const uint8_t plain_shape = filter->shapes[FRAGMENT_NONE];

	for (size_t i = 0; i < count; i++) {
		const uint8_t *ip = frames[i] + sizeof(struct ethernet);
		const struct rte_ipv4_hdr *v4 = (const void *)ip;
		const struct rte_ipv6_hdr *v6 = (const void *)ip;
		unsigned fixed = family == IP_V4 ? sizeof(*v4) : sizeof(*v6);
		struct protocol_entry protocol =
			filter->protocols[family == IP_V4 ? v4->next_proto_id : v6->proto];
		unsigned size = family == IP_V4 ? rte_be_to_cpu_16(v4->total_length)
						: fixed + rte_be_to_cpu_16(v6->payload_len);
		uint8_t dscp = family == IP_V4 ? v4->type_of_service >> 2
					       : rte_be_to_cpu_32(v6->vtc_flow) >> 22 & (DSCPS - 1);

		sizes[i] = size;
		if (unlikely(size < fixed + protocol.plain_size ||
			     (family == IP_V4 &&
			      (v4->version_ihl != RTE_IPV4_VHL_DEF || ipv4_is_fragment(v4)))))
			set_odd_key(filter, &keys[i], family, ip, dscp);
		else
			set_key(filter, &keys[i], protocol, ip + fixed, dscp, plain_shape,
				KEY_WHOLE);
	}
}

/* Goes down the trie level by level for the whole burst, without a branch for each address. */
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
	prefix_slot found[FILTER_MAX_BURST], any = 0;

	for (size_t i = 0; i < count; i++)
		any |= found[i] = first[frames[i][first_byte]] | (root & ~UINT16_MAX);
	while ((uint16_t)any) {
		any = 0;
		for (size_t i = 0; i < count; i++) {
			size_t node = (uint16_t)found[i];
			uint8_t byte = frames[i][offset + positions[node]];
			any |= found[i] =
				slots[node * PREFIX_NODE_SLOTS + byte] | (found[i] - node);
		}
	}
	for (size_t i = 0; i < count; i++) {
		const uint8_t *address = frames[i] + offset;
		size_t number = found[i] >> PREFIX_SLOT_SHIFT, parent = entries[number].parent;
		/* The first step up is too common for a branch. */
		size_t fits = -(size_t)prefix_entry_contains(&entries[number], family, address);
		number = parent ^ ((number ^ parent) & fits);
		while (unlikely(!prefix_entry_contains(&entries[number], family, address)))
			number = entries[number].parent;
		*(rte_be16_t *)&keys[i].bytes[key_fields[field].offset] = entries[number].class;
	}
}

static __rte_always_inline void read_directly(struct direct4 direct, uint8_t *const *frames,
					      size_t offset, size_t count, union key *restrict keys,
					      enum field field)
{
	uint16_t slots[FILTER_MAX_BURST];

	for (size_t i = 0; i < count; i++)
		slots[i] = direct.top[rte_be_to_cpu_16(
			*(const unaligned_uint16_t *)(frames[i] + offset))];
	for (size_t i = 0; i < count; i++)
		slots[i] = direct4_step(direct, slots[i], frames[i][offset + 2]);
	for (size_t i = 0; i < count; i++)
		*(rte_be16_t *)&keys[i].bytes[key_fields[field].offset] = rte_cpu_to_be_16(
			direct4_step(direct, slots[i], frames[i][offset + 3]) - direct.n_nodes);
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
