/* The parts of BGP's wire format that say where routes lead (RFC 4271, 4760, 7911). Any thread. */
#pragma once

#include "api/routes/cursor.h"
#include "api/routes/mrt.h"

/* Where events go. Each layer fills in the part of `event` that it knows. */
struct mrt_sink {
	mrt_handler *handler;
	void *context;
	struct mrt_event event;
};

/* IP_NONE for any family but these two. */
static inline enum ip_family bgp_family(uint32_t afi)
{
	return afi == 1 ? IP_V4 : afi == 2 ? IP_V6 : IP_NONE;
}

/* Reads an AFI and a SAFI. IP_NONE for anything but unicast IPv4 and IPv6. */
enum ip_family bgp_read_family(struct cursor *cursor);

/* Clears stray host bits. False if the prefix is too long or is not all there. */
bool bgp_read_prefix(struct cursor *cursor, enum ip_family family, struct ip_prefix *prefix);

/* Reports the sink's prefix as a route, with the next hop in a table entry's `attributes`. */
bool bgp_report_entry(struct mrt_sink *sink, struct cursor attributes, struct error *error);

/* Reports the withdrawals and then the routes of a whole message, if it is an UPDATE. */
bool bgp_report_message(struct mrt_sink *sink, struct cursor message, bool add_path,
			struct error *error);
