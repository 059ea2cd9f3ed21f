/* Finds the transport header of any packet, and tells whether it can be trusted. */
#pragma once

#include <netinet/in.h>

#include "forward/filter/key.h"

/* What rules can ask of a protocol's header. */
struct transport_layout {
	uint32_t ports;	   /* a mask for its first four bytes, as they lie in the packet */
	uint16_t size;	   /* the least that it has */
	uint8_t tcp_flags; /* a mask for their byte */
};

struct headers {
	const uint8_t *transport; /* NULL unless the kind is KEY_WHOLE */
	uint8_t protocol, shape;
	enum key_kind kind;
};

struct transport_layout transport_layout_of(uint8_t protocol);

/* `ip` is the IP header. */
struct headers headers_of(enum ip_family family, const uint8_t *ip);
