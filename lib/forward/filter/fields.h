/* The first step of judging: a column for each field that rules can ask about. */
#pragma once

#include "forward/filter/headers.h"
#include "forward/filter/state.h"
#include "forward/protocols.h"
#include "forward/stages/lanes.h"

typedef uint32_t column[FILTER_MAX_BURST];

struct fields {
	_Alignas(RTE_CACHE_LINE_SIZE) column sizes; /* of the IP packets */
	column sources, destinations;		    /* IPv4 only */
	column protocols;			    /* their protocol_entry */
	column ports, tcp_flags, dscps;
	column shapes, kinds; /* 0 for a packet that is plain */
};

static inline quad load_ip_start(const uint8_t *frame)
{
	return quad_load(frame + sizeof(struct ethernet));
}

/* The destination, the ports, and last the word with TCP's flags. */
static inline quad load_ipv4_end(const uint8_t *frame)
{
	const uint8_t *transport = frame + sizeof(struct ethernet) + sizeof(struct rte_ipv4_hdr);

	return __builtin_shufflevector(quad_load(transport - 4), quad_load(transport), 0, 1, 6, 7);
}

static inline quad load_ipv6_end(const uint8_t *frame)
{
	return quad_load(frame + sizeof(struct ethernet) + sizeof(struct rte_ipv6_hdr));
}

/* As if every packet were plain. `payloads` gets their sizes, or -1 where the header is not. */
STAGE void read_plain_fields(struct fields *fields, column payloads, enum ip_family family,
			     uint8_t *const *frames, size_t count)
{
	const uint32_t fragment_bits = RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK);

	for (size_t i = 0; i < count; i += LANES) {
		lanes start[4], end[4];
		lanes_gather(start, load_ip_start, &frames[i]);
		lanes first = lanes_swap_bytes(start[0]);
		if (family == IP_V4) {
			lanes_gather(end, load_ipv4_end, &frames[i]);
			lanes oddities =
				(first >> 24 ^ RTE_IPV4_VHL_DEF) | (start[1] >> 16 & fragment_bits);
			lanes_store(&fields->sizes[i], first & 0xffff);
			lanes_store(&payloads[i],
				    ((first & 0xffff) - (uint32_t)sizeof(struct rte_ipv4_hdr)) |
					    (lanes)(oddities != 0));
			lanes_store(&fields->dscps[i], first >> 18 & (DSCPS - 1));
			lanes_store(&fields->protocols[i], start[2] >> 8 & 0xff);
			lanes_store(&fields->sources[i], lanes_swap_bytes(start[3]));
			lanes_store(&fields->destinations[i], lanes_swap_bytes(end[0]));
		} else {
			lanes_gather(end, load_ipv6_end, &frames[i]);
			lanes payload = lanes_swap_bytes(start[1]) >> 16;
			lanes_store(&fields->sizes[i],
				    payload + (uint32_t)sizeof(struct rte_ipv6_hdr));
			lanes_store(&payloads[i], payload);
			lanes_store(&fields->dscps[i], first >> 22 & (DSCPS - 1));
			lanes_store(&fields->protocols[i], start[1] >> 16 & 0xff);
		}
		lanes_store(&fields->ports[i], lanes_swap_bytes(end[family == IP_V4]));
		lanes_store(&fields->tcp_flags[i], end[3] >> 8 & 0xff);
		lanes_store(&fields->shapes[i], (lanes){0});
		lanes_store(&fields->kinds[i], (lanes){0});
	}
}

static __rte_noinline void read_odd_fields(const struct filter *filter, struct fields *fields,
					   size_t position, enum ip_family family,
					   const uint8_t *frame)
{
	struct headers headers = headers_of(family, frame + sizeof(struct ethernet));
	struct rte_tcp_hdr tcp = {0};

	if (headers.transport)
		memcpy(&tcp, headers.transport, transport_layout_of(headers.protocol).size);
	fields->protocols[position] = filter->protocols[headers.protocol];
	fields->ports[position] =
		(uint32_t)rte_be_to_cpu_16(tcp.src_port) << 16 | rte_be_to_cpu_16(tcp.dst_port);
	fields->tcp_flags[position] = tcp.tcp_flags;
	fields->shapes[position] = filter->shapes[headers.shape];
	fields->kinds[position] = headers.kind;
}

/* Replaces each number by a table's entry. The loads are kept from becoming slower vector code. */
#define LOOK_UP_COLUMN(numbers, table, count)                                                      \
	_Pragma("GCC unroll 8") for (size_t row = 0; row < (count); row++)(numbers)[row] =         \
		load_whole(&(table)[(numbers)[row]])

static inline bool is_odd_for(uint32_t payload, protocol_entry protocol)
{
	return (int32_t)payload < (int32_t)(protocol & PROTOCOL_PLAIN_SIZE);
}

STAGE void read_fields(const struct filter *filter, struct fields *fields, enum ip_family family,
		       uint8_t *const *frames, size_t count)
{
	column payloads;
	uint32_t n_odd = 0;

	read_plain_fields(fields, payloads, family, frames, count);
	LOOK_UP_COLUMN(fields->protocols, filter->protocols, count);
	for (size_t i = 0; i < count; i++)
		n_odd += is_odd_for(payloads[i], fields->protocols[i]);
	for (size_t i = 0; n_odd; i++)
		if (is_odd_for(payloads[i], fields->protocols[i])) {
			read_odd_fields(filter, fields, i, family, frames[i]);
			n_odd--;
		}
	for (size_t i = 0; i < count; i++) {
		protocol_entry protocol = fields->protocols[i];
		fields->ports[i] &= (protocol & PROTOCOL_HAS_TYPE ? 0xffff0000 : 0) |
				    (protocol & PROTOCOL_HAS_PORTS ? UINT32_MAX : 0);
		fields->tcp_flags[i] &= protocol & PROTOCOL_HAS_FLAGS ? UINT32_MAX : 0;
	}
}
