/* GET /v1/blocklists/NAME/entries. The list is held for one piece of the answer at a time. */
#include <stdio.h>
#include <stdlib.h>

#include "api/rest/endpoints.h"

enum { DEFAULT_PAGE = 1000, PIECE_SIZE = 64 << 10, LONGEST_ENTRY = 160 };

enum source { ANY_SOURCE, FROM_FILE, FROM_API, REMOVED, SOURCES };

static const char *const source_names[SOURCES] = {"", "file", "api", "removed"};

struct listing {
	struct blocklists *lists;
	char name[REQUEST_SEGMENT_SIZE];
	enum source source;
	struct ip_addr address; /* that the entries must contain, unless IP_NONE */
	bool as_text, is_through;
	uint32_t limit, n_written;
	enum ip_family family; /* these two are where it goes on */
	struct entry from;
	size_t size, n_sent;
	char piece[PIECE_SIZE + 2 * LONGEST_ENTRY];
};

/* As what the listing shows it, or ANY_SOURCE if it does not. */
static enum source source_of(const struct listing *listing, const struct standing *standing)
{
	bool is_listed = standing_is_listed(standing);
	bool fits[SOURCES] = {is_listed, is_listed && standing->is_in_file,
			      standing->entry.kind == ENTRY_LISTED,
			      standing->entry.kind == ENTRY_REMOVED};

	if (!fits[listing->source])
		return ANY_SOURCE;
	return listing->source ?: standing->is_in_file ? FROM_FILE : FROM_API;
}

static void write_entry(struct listing *listing, const struct entry *entry, enum source source,
			uint32_t now)
{
	struct addr_text prefix = entry_text(entry, listing->family);
	char *out = listing->piece + listing->size;

	if (listing->as_text)
		out = stpcpy(out, prefix.s);
	else
		out += sprintf(out, "%s\n{\"prefix\":\"%s\",\"source\":\"%s\"",
			       listing->n_written ? "," : "", prefix.s, source_names[source]);
	if (source == FROM_API && entry->expires)
		out += sprintf(out, listing->as_text ? " expires %u" : ",\"expires\":%u",
			       entry->expires > now ? entry->expires - now : 1);
	*out++ = listing->as_text ? '\n' : '}';
	listing->size = out - listing->piece;
	listing->n_written++;
}

static void write_end(struct listing *listing, const char *next)
{
	listing->is_through = true;
	if (!listing->as_text)
		listing->size += sprintf(listing->piece + listing->size, "\n],\"next\":%s%s%s}\n",
					 next ? "\"" : "", next ?: "null", next ? "\"" : "");
}

static bool find_next(struct listing *listing, struct walk *walk, struct standing *standing)
{
	unsigned len = listing->from.len;

	if (!listing->address.family)
		return walk_next(walk, standing);
	if (listing->address.family != listing->family || len > ip_family_bits(listing->family))
		return false;
	*standing =
		walk_to(walk, &(struct entry){ip_addr_bits(&listing->address) & ip_bits_mask(len),
					      .len = len});
	listing->from.len++;
	return true;
}

static void write_piece(struct listing *listing, const struct content *content)
{
	uint32_t now = time(NULL);

	for (; listing->family <= IP_V6; listing->family++, listing->from = (struct entry){0}) {
		struct walk walk = {.layers = &content->layers[listing->family]};
		if (!listing->address.family)
			walk_to(&walk, &listing->from);
		for (struct standing standing; find_next(listing, &walk, &standing);) {
			enum source source = source_of(listing, &standing);
			if (!source)
				continue;
			if (listing->limit && listing->n_written == listing->limit) {
				write_end(listing, entry_text(&standing.entry, listing->family).s);
				return;
			}
			if (listing->size > PIECE_SIZE) {
				listing->from = standing.entry;
				return;
			}
			write_entry(listing, &standing.entry, source, now);
		}
	}
	write_end(listing, NULL);
}

static bool write_next_piece(struct listing *listing, struct error *error)
{
	const struct kept_blocklist *list = blocklists_hold(listing->lists, listing->name, error);

	if (list) {
		write_piece(listing, list->content);
		blocklists_release(listing->lists);
	}
	return list != NULL;
}

static ssize_t read_listing(void *context, uint64_t position __rte_unused, char *out, size_t room)
{
	struct listing *listing = context;
	struct error ignored;

	while (listing->n_sent == listing->size) {
		if (listing->is_through)
			return MHD_CONTENT_READER_END_OF_STREAM;
		listing->n_sent = listing->size = 0;
		if (!write_next_piece(listing, &ignored))
			return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	size_t size = MIN(room, listing->size - listing->n_sent);
	memcpy(out, listing->piece + listing->n_sent, size);
	listing->n_sent += size;
	return size;
}

static bool read_parameters(struct listing *listing, struct request *request)
{
	const char *source = request_query(request, "source");
	struct ip_prefix from = {.addr.family = IP_V4};

	while (source && ++listing->source < SOURCES &&
	       strcmp(source, source_names[listing->source]) != 0)
		;
	if (listing->source == SOURCES)
		return error_invalid(&request->error, "\"source\" is file, api or removed");
	if (!request_wants_text(request, &listing->as_text))
		return false;
	listing->limit = listing->as_text ? 0 : DEFAULT_PAGE;
	if (!request_number(request, "limit", 0, UINT32_MAX, &listing->limit) ||
	    !request_address(request, "address", &listing->address) ||
	    !request_prefix(request, "from", &from))
		return false;
	listing->family = from.addr.family ?: IP_V4;
	listing->from = entry_of(&from);
	return true;
}

json_t *get_blocklist_entries(struct request *request)
{
	struct listing *listing = calloc(1, sizeof(*listing));
	struct MHD_Response *response = NULL;

	if (!listing)
		return NULL;
	listing->lists = &request->running->blocklists;
	memcpy(listing->name, request->segments[0], sizeof(listing->name));
	if (read_parameters(listing, request)) {
		listing->size =
			sprintf(listing->piece, "%s", listing->as_text ? "" : "{\"entries\":[");
		if (write_next_piece(listing, &request->error))
			response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PIECE_SIZE,
								     read_listing, listing, free);
	}
	if (response)
		return request_respond_with_listing(request, response, listing->as_text);
	free(listing);
	return NULL;
}
