#include "api/routes/mrt.h"

#include <stdlib.h>

#include "api/routes/bgp_update.h"
#include "base/array.h"

enum { HEADER_SIZE = 12, RECORD_LIMIT = 16 << 20, STATE_ESTABLISHED = 6 };

enum record_type {
	OSPF_V2 = 11,
	TABLE_DUMP = 12,
	TABLE_DUMP_V2 = 13,
	BGP4MP = 16,
	BGP4MP_ET = 17,
	ISIS = 32,
	ISIS_ET = 33,
	OSPF_V3 = 48,
	OSPF_V3_ET = 49,
};

enum table_dump_v2_subtype {
	PEER_INDEX_TABLE = 1,
	RIB_IPV4_UNICAST = 2,
	RIB_IPV6_UNICAST = 4,
	RIB_GENERIC = 6,
	RIB_IPV4_UNICAST_ADDPATH = 8,
	RIB_IPV6_UNICAST_ADDPATH = 10,
	RIB_GENERIC_ADDPATH = 12,
};

enum peer_flag { PEER_IPV6 = 1, PEER_AS4 = 2 };

/* The subtypes left out hold what the router sent, which is no peer's view. */
enum bgp4mp_subtype {
	STATE_CHANGE = 0,
	MESSAGE = 1,
	DEPRECATED_ENTRY = 2,
	MESSAGE_AS4 = 4,
	STATE_CHANGE_AS4 = 5,
	MESSAGE_ADDPATH = 8,
	MESSAGE_AS4_ADDPATH = 9,
};

struct mrt_reader {
	struct mrt_sink sink;
	ARRAY(struct ip_addr) peers; /* the last PEER_INDEX_TABLE */
};

static bool refuse_damaged(struct error *error)
{
	return error_invalid(error, "the MRT record is damaged");
}

/* RFC 6396, section 4.2. */
static bool read_table_dump(struct mrt_sink *sink, uint32_t afi, struct cursor body,
			    struct error *error)
{
	enum ip_family family = bgp_family(afi);
	struct ip_prefix prefix;

	cursor_take(&body, 4); /* view and sequence number */
	prefix.addr = cursor_address(&body, family);
	prefix.len = cursor_number(&body, 1);
	cursor_take(&body, 5); /* status and time */
	sink->event.peer = cursor_address(&body, family);
	cursor_take(&body, 2); /* AS */
	struct cursor attributes = cursor_take_counted(&body, 2);
	if (!family || body.overrun || prefix.len > ip_family_bits(family))
		return refuse_damaged(error);
	sink->event.prefix = ip_prefix_network(&prefix);
	return bgp_report_entry(sink, attributes, error);
}

/* RFC 6396, section 4.3.1. */
static bool read_peer_index(struct mrt_reader *reader, struct cursor body, struct error *error)
{
	cursor_take(&body, 4);	       /* the collector's BGP ID */
	cursor_take_counted(&body, 2); /* the view's name */
	reader->peers.count = 0;
	for (uint32_t left = cursor_number(&body, 2); left && !body.overrun; left--) {
		uint32_t flags = cursor_number(&body, 1);
		cursor_take(&body, 4); /* BGP ID */
		struct ip_addr peer = cursor_address(&body, flags & PEER_IPV6 ? IP_V6 : IP_V4);
		cursor_take(&body, flags & PEER_AS4 ? 4 : 2);
		if (!array_push(&reader->peers, peer))
			return error_no_memory(error);
	}
	return !body.overrun || refuse_damaged(error);
}

/* A prefix and its entries: RFC 6396, section 4.3.4, and RFC 8050, section 4.1. */
static bool read_entries(struct mrt_reader *reader, struct cursor body, enum ip_family family,
			 bool add_path, struct error *error)
{
	struct mrt_event *event = &reader->sink.event;

	if (!bgp_read_prefix(&body, family, &event->prefix))
		return refuse_damaged(error);
	for (uint32_t left = cursor_number(&body, 2); left; left--) {
		uint32_t peer = cursor_number(&body, 2);
		cursor_take(&body, 4); /* time */
		if (add_path)
			event->path_id = cursor_number(&body, 4);
		struct cursor attributes = cursor_take_counted(&body, 2);
		if (body.overrun)
			break;
		if (peer >= reader->peers.count)
			return error_invalid(error,
					     "no PEER_INDEX_TABLE before it has peer %u; is the "
					     "start of the file missing?",
					     peer);
		event->peer = reader->peers.items[peer];
		if (!bgp_report_entry(&reader->sink, attributes, error))
			return false;
	}
	return (!body.overrun && !body.left) || refuse_damaged(error);
}

/* Here a path ID belongs to the prefix, not to each entry (RFC 8050, section 4.2). */
static bool read_generic(struct mrt_reader *reader, struct cursor body, bool add_path,
			 struct error *error)
{
	enum ip_family family = bgp_read_family(&body);

	if (!family)
		return !body.overrun || refuse_damaged(error);
	if (add_path)
		reader->sink.event.path_id = cursor_number(&body, 4);
	return read_entries(reader, body, family, false, error);
}

static bool read_table_dump_v2(struct mrt_reader *reader, uint32_t subtype, struct cursor body,
			       struct error *error)
{
	bool add_path = subtype >= RIB_IPV4_UNICAST_ADDPATH;

	if (subtype == PEER_INDEX_TABLE)
		return read_peer_index(reader, body, error);
	cursor_take(&body, 4); /* sequence number */
	switch (subtype) {
	case RIB_IPV4_UNICAST:
	case RIB_IPV4_UNICAST_ADDPATH:
		return read_entries(reader, body, IP_V4, add_path, error);
	case RIB_IPV6_UNICAST:
	case RIB_IPV6_UNICAST_ADDPATH:
		return read_entries(reader, body, IP_V6, add_path, error);
	case RIB_GENERIC:
	case RIB_GENERIC_ADDPATH:
		return read_generic(reader, body, add_path, error);
	default:
		return true;
	}
}

static bool read_state_change(struct mrt_sink *sink, struct cursor body, struct error *error)
{
	uint32_t from = cursor_number(&body, 2), to = cursor_number(&body, 2);

	if (body.overrun)
		return refuse_damaged(error);
	/* A second connection that fails on its way up leaves the session alone. */
	if (from != STATE_ESTABLISHED || to == STATE_ESTABLISHED)
		return true;
	sink->event.kind = MRT_SESSION_DOWN;
	return sink->handler(sink->context, &sink->event, error);
}

/* RFC 6396, section 4.4, and RFC 8050, section 3. */
static bool read_bgp4mp(struct mrt_sink *sink, uint32_t subtype, struct cursor body,
			struct error *error)
{
	bool state_change = subtype == STATE_CHANGE || subtype == STATE_CHANGE_AS4;
	bool add_path = subtype == MESSAGE_ADDPATH || subtype == MESSAGE_AS4_ADDPATH;
	bool as4 = subtype == STATE_CHANGE_AS4 || subtype == MESSAGE_AS4 ||
		   subtype == MESSAGE_AS4_ADDPATH;

	if (subtype == DEPRECATED_ENTRY)
		return error_invalid(error, "hopd does not read BGP4MP_ENTRY; dump the table as "
					    "TABLE_DUMP_V2");
	if (!state_change && !add_path && subtype != MESSAGE && subtype != MESSAGE_AS4)
		return true;
	cursor_take(&body, as4 ? 8 : 4); /* both ends' AS */
	cursor_take(&body, 2);		 /* interface */
	enum ip_family family = bgp_family(cursor_number(&body, 2));
	if (!family) /* a session without addresses has not come up, and has no routes to lose */
		return state_change || refuse_damaged(error);
	sink->event.peer = cursor_address(&body, family);
	cursor_address(&body, family); /* the local one */
	return state_change ? read_state_change(sink, body, error)
			    : bgp_report_message(sink, body, add_path, error);
}

static bool is_known_type(uint32_t type)
{
	return (type >= OSPF_V2 && type <= TABLE_DUMP_V2) || type == BGP4MP || type == BGP4MP_ET ||
	       type == ISIS || type == ISIS_ET || type == OSPF_V3 || type == OSPF_V3_ET;
}

static bool read_body(struct mrt_reader *reader, uint32_t type, uint32_t subtype,
		      struct cursor body, struct error *error)
{
	if (type == BGP4MP_ET)
		cursor_take(&body, 4); /* microseconds */
	if (type == BGP4MP || type == BGP4MP_ET)
		return read_bgp4mp(&reader->sink, subtype, body, error);
	if (type == TABLE_DUMP)
		return read_table_dump(&reader->sink, subtype, body, error);
	return type != TABLE_DUMP_V2 || read_table_dump_v2(reader, subtype, body, error);
}

static struct cursor unread_bytes(const struct stream *stream)
{
	return (struct cursor){(const uint8_t *)stream->next, stream_unread(stream), false};
}

static bool take_bytes(struct stream *stream, size_t size, struct cursor *bytes,
		       struct error *error)
{
	if (!stream_need(stream, size, error))
		return false;
	if (stream_unread(stream) < size)
		return error_invalid(error, "the MRT file is cut off; fetch it again");
	*bytes = unread_bytes(stream);
	bytes->left = size;
	stream->next += size;
	return true;
}

static bool read_record(struct mrt_reader *reader, struct stream *stream, struct error *error)
{
	struct cursor header, body;

	if (!take_bytes(stream, HEADER_SIZE, &header, error))
		return false;
	cursor_take(&header, 4); /* time */
	uint32_t type = cursor_number(&header, 2), subtype = cursor_number(&header, 2);
	uint32_t size = cursor_number(&header, 4);
	if (!is_known_type(type))
		return error_invalid(error,
				     "%u is no type of MRT record; the file is damaged, or not MRT",
				     type);
	if (size > RECORD_LIMIT)
		return error_fail(error, ERROR_LIMIT, "the MRT record is over the limit of %d MiB",
				  RECORD_LIMIT >> 20);
	return take_bytes(stream, size, &body, error) &&
	       read_body(reader, type, subtype, body, error);
}

static bool read_records(struct mrt_reader *reader, struct stream *stream, struct error *error)
{
	for (uint32_t record = 1; record; record++) {
		if (!stream_need(stream, 1, error))
			return false;
		if (!stream_unread(stream))
			return true;
		reader->sink.event = (struct mrt_event){.record = record};
		if (read_record(reader, stream, error))
			continue;
		if (!stream->failed)
			error_prepend(error, "record %u: ", record);
		return false;
	}
	return error_fail(error, ERROR_LIMIT, "over the limit of %u MRT records", UINT32_MAX);
}

bool mrt_read(struct stream *stream, mrt_handler *handler, void *context, struct error *error)
{
	struct mrt_reader reader = {.sink = {.handler = handler, .context = context}};
	bool done = read_records(&reader, stream, error);

	free(reader.peers.items);
	return done;
}

bool mrt_is_likely(const struct stream *stream)
{
	struct cursor header = unread_bytes(stream);

	cursor_take(&header, 4);
	uint32_t type = cursor_number(&header, 2), subtype = cursor_number(&header, 2);
	return !header.overrun && type >= TABLE_DUMP && type <= BGP4MP_ET && is_known_type(type) &&
	       subtype <= RIB_GENERIC_ADDPATH;
}
