/*
 * Finds the unicast routes in an MRT file (RFC 6396 and 8050): TABLE_DUMP, TABLE_DUMP_V2, BGP4MP
 * and BGP4MP_ET. Any thread.
 */
#pragma once

#include "api/routes/stream.h"
#include "base/addr.h"

enum mrt_event_kind {
	MRT_ROUTE,	  /* a table's entry, or an announcement */
	MRT_WITHDRAWAL,	  /* has no gateway */
	MRT_SESSION_DOWN, /* has only a peer, all of whose routes are gone */
};

struct mrt_event {
	enum mrt_event_kind kind;
	uint32_t record; /* from 1 */
	uint32_t path_id;
	struct ip_addr peer;
	struct ip_prefix prefix; /* without host bits */
	struct ip_addr gateway;	 /* IP_NONE if the route has none */
};

typedef bool mrt_handler(void *context, const struct mrt_event *event, struct error *error);

/* Whether the unread bytes start as MRT does, and text does not. */
bool mrt_is_likely(const struct stream *stream);

/* Calls `handler` for each event, in the file's order. An error names its record. */
bool mrt_read(struct stream *stream, mrt_handler *handler, void *context, struct error *error);
