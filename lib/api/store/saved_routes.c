#include "api/store/saved_routes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "api/store/journal.h"
#include "ctrl/rib/sources.h"

enum {
	JOURNAL_ROWS = 256,
	FEW_ROWS = 32,
	/* Pages are rewritten at once if they have no more bytes than this, in all or a change. */
	CHEAP_BYTES = 128 << 10,
	CHEAP_BYTES_EACH = 32,
};

struct rewrite {
	struct database *database;
	char section[SOURCE_NAME_SIZE + INTERFACE_NAME_SIZE];
	const struct route_batch *batch;
	const struct route_change *next, *end;
	struct route_batch *old; /* one page's routes, and every next hop met so far */
	uint32_t *numbers;	 /* one more than the number in `old` of each next hop of `batch` */
	struct route_change page[PAGE_MAX_ROUTES];
	size_t page_count, page_room;
	page_bytes bytes;
	uint32_t n_journal_rows;
	bool is_appending; /* to the journal */
	bool is_folding;   /* the changes are the journal's, with next hops in `old` */
	bool is_cramped;
	struct error *error;
	int format; /* the file has at least this one */
};

static bool need_format(struct rewrite *rewrite, int format)
{
	if (format <= rewrite->format)
		return true;
	rewrite->format = format;
	return database_upgrade(rewrite->database, format, rewrite->error);
}

static bool write_page(struct rewrite *rewrite)
{
	size_t count = rewrite->page_count;

	if (count == 0)
		return true;
	struct page_key key = page_key_of(&rewrite->page[0]);
	rewrite->page_count = 0;
	if (!page_encode(&rewrite->bytes, rewrite->old, rewrite->page, count))
		return error_no_memory(rewrite->error);
	struct row row = {rewrite->section, &key, rewrite->bytes.items, sizeof(key),
			  rewrite->bytes.count};
	struct journal_key place = journal_key_of(rewrite->n_journal_rows);
	if (rewrite->is_appending) {
		row.key = &place;
		row.key_size = sizeof(place);
		rewrite->n_journal_rows++;
	}
	return database_insert(rewrite->database, &row, rewrite->error);
}

static bool keep(struct rewrite *rewrite, const struct route_change *route)
{
	rewrite->page[rewrite->page_count++] = *route;
	return rewrite->page_count < rewrite->page_room || write_page(rewrite);
}

/* Gives a change the form of a saved route, with its next hop in `old`. */
static bool adopt(struct rewrite *rewrite, struct route_change *route)
{
	static const struct nexthop any = {.type = NEXTHOP_BLACKHOLE};

	route->vrf = 0;
	if (route->prefix.addr.family == IP_LABEL && !need_format(rewrite, 3))
		return false;
	if (route->flags & ROUTE_WITHDRAW) {
		route->expires = JOURNAL_REMOVED;
		route->nexthop = keyset_add(&rewrite->old->nexthops, &any, nexthop_size(&any));
		return route->nexthop != KEYSET_NONE || error_no_memory(rewrite->error);
	}
	uint32_t *number = &rewrite->numbers[route->nexthop];
	if (!*number) {
		const struct nexthop *nexthop = route_batch_nexthop(rewrite->batch, route->nexthop);
		if (!need_format(rewrite, page_format_for(nexthop)))
			return false;
		union nexthop_room room;
		memcpy(&room, nexthop, nexthop_size(nexthop));
		room.nexthop.vrf = 0; /* the section tells it */
		*number = keyset_add(&rewrite->old->nexthops, &room, nexthop_size(nexthop)) + 1;
		if (!*number)
			return error_no_memory(rewrite->error);
	}
	route->nexthop = *number - 1;
	return true;
}

static bool keep_new(struct rewrite *rewrite, struct route_change route)
{
	return (rewrite->is_folding || adopt(rewrite, &route)) && keep(rewrite, &route);
}

/* The first change from `low` on that belongs to the page `following` or a later one. */
static const struct route_change *
find_end(const struct rewrite *rewrite, const struct route_change *low, const struct row *following)
{
	const struct route_change *high = rewrite->end;

	while (following->data && low < high) {
		const struct route_change *middle = low + (high - low) / 2;
		struct page_key key = page_key_of(middle);
		if (memcmp(&key, following->key, MIN(sizeof(key), following->key_size)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return high;
}

/* Takes out the page that the next change falls in, and finds the last change that does too. */
static bool take_page(struct rewrite *rewrite, const struct route_change **end)
{
	struct database *database = rewrite->database;
	struct page_key key = page_key_of(rewrite->next);
	struct row near = {.section = rewrite->section, .key = &key, .key_size = sizeof(key)}, row;
	struct error *error = rewrite->error;

	rewrite->old->changes.count = 0;
	if (!database_find(database, ROW_AT_OR_BEFORE, &near, &row, error) ||
	    (!row.data && !database_find(database, ROW_AFTER, &near, &row, error)))
		return false;
	if (row.data && !(page_decode(rewrite->old, row.data, row.size, error) &&
			  database_remove(database, &row, error)))
		return false;
	array_foreach(route, &rewrite->old->changes)
		route->vrf = rewrite->next->vrf;
	if (!database_find(database, ROW_AFTER, &near, &row, error))
		return false;
	*end = find_end(rewrite, rewrite->next, &row);
	return true;
}

static bool rewrite_page(struct rewrite *rewrite)
{
	const struct route_change *end;

	if (!take_page(rewrite, &end))
		return false;
	const struct route_change *old = rewrite->old->changes.items;
	size_t n_old = rewrite->old->changes.count, i = 0, most = n_old + (end - rewrite->next);
	/* Even pieces: full ones would split again at the next addition. */
	rewrite->page_room = most ? howmany(most, howmany(most, PAGE_MAX_ROUTES)) : 1;
	for (; rewrite->next < end; rewrite->next++) {
		int order = 1;
		while (i < n_old && (order = route_change_compare(&old[i], rewrite->next)) < 0)
			if (!keep(rewrite, &old[i++]))
				return false;
		i += order == 0;
		if (!(rewrite->next->flags & ROUTE_WITHDRAW) && !keep_new(rewrite, *rewrite->next))
			return false;
	}
	while (i < n_old)
		if (!keep(rewrite, &old[i++]))
			return false;
	return write_page(rewrite);
}

static bool rewrite_pages(struct rewrite *rewrite)
{
	while (rewrite->next < rewrite->end)
		if (!rewrite_page(rewrite))
			return false;
	return true;
}

static bool append_to_journal(struct rewrite *rewrite)
{
	bool done = rewrite->n_journal_rows || need_format(rewrite, 2);

	rewrite->is_appending = true;
	rewrite->page_room = PAGE_MAX_ROUTES;
	while (done && rewrite->next < rewrite->end)
		done = keep_new(rewrite, *rewrite->next++);
	done = done && write_page(rewrite);
	rewrite->is_appending = false;
	return done;
}

/* Rewrites the pages for the journal and the changes together. */
static bool fold_journal(struct rewrite *rewrite)
{
	const struct route_change *end = rewrite->end;
	struct route_batch *old = rewrite->old;

	old->changes.count = 0;
	if (!journal_take(rewrite->database, rewrite->section, old, rewrite->error))
		return false;
	for (; rewrite->next < end; rewrite->next++) {
		struct route_change route = *rewrite->next;
		if (!adopt(rewrite, &route))
			return false;
		if (!array_push(&old->changes, route))
			return error_no_memory(rewrite->error);
	}
	if (!journal_settle(old, rewrite->error))
		return false;
	struct route_change *all = old->changes.items;
	rewrite->next = all;
	rewrite->end = all + old->changes.count;
	memset(&old->changes, 0, sizeof(old->changes));
	rewrite->is_folding = true;
	bool done = rewrite_pages(rewrite);
	rewrite->is_folding = false;
	rewrite->next = rewrite->end = end;
	free(all);
	return done;
}

/* Whether the pages that the changes fall in have more than `budget` bytes. */
static bool exceeds(const struct rewrite *rewrite, size_t budget, bool *is_exceeded)
{
	size_t bytes = 0;

	for (const struct route_change *next = rewrite->next;
	     next < rewrite->end && bytes <= budget;) {
		struct page_key key = page_key_of(next);
		struct row near = {rewrite->section, &key, .key_size = sizeof(key)}, row;
		if (!database_find(rewrite->database, ROW_AT_OR_BEFORE, &near, &row,
				   rewrite->error))
			return false;
		bytes += row.size;
		if (!database_find(rewrite->database, ROW_AFTER, &near, &row, rewrite->error))
			return false;
		next = find_end(rewrite, next + 1, &row);
	}
	*is_exceeded = bytes > budget;
	return true;
}

static bool change_section(struct rewrite *rewrite)
{
	if (!journal_count_rows(rewrite->database, rewrite->section, &rewrite->n_journal_rows,
				rewrite->error))
		return false;
	size_t count = rewrite->end - rewrite->next, n_rows = howmany(count, PAGE_MAX_ROUTES);
	bool has_journal = rewrite->n_journal_rows > 0;
	bool fits = rewrite->n_journal_rows + n_rows <= JOURNAL_ROWS;
	/* No change may overtake the journal, and a small one should not pay for folding it. */
	bool appends = has_journal && (rewrite->is_cramped ? n_rows <= FEW_ROWS
							   : fits && count <= STORE_SMALL_CHANGE);

	if (!appends && fits && count > 1 &&
	    !exceeds(rewrite, MAX(count * CHEAP_BYTES_EACH, has_journal ? 0 : CHEAP_BYTES),
		     &appends))
		return false;
	if (appends)
		return append_to_journal(rewrite);
	return has_journal ? fold_journal(rewrite) : rewrite_pages(rewrite);
}

/* Goes on to the changes of the next VRF. */
static bool enter_section(struct rewrite *rewrite, const struct store_change *change)
{
	const struct route_change *last = change->changes + change->count;
	const char *vrf = keyset_key(change->vrfs, rewrite->next->vrf);

	while (rewrite->end < last && rewrite->end->vrf == rewrite->next->vrf)
		rewrite->end++;
	if (strcmp(vrf, VRF_MAIN_NAME) == 0) {
		snprintf(rewrite->section, sizeof(rewrite->section), "%s", change->source);
		return true;
	}
	snprintf(rewrite->section, sizeof(rewrite->section), "%s%c%s", change->source,
		 SECTION_VRF_MARK, vrf);
	return need_format(rewrite, 2);
}

bool saved_routes_change(struct database *database, const struct store_change *change,
			 bool is_cramped, struct error *error)
{
	if (!change->count)
		return true;
	struct rewrite rewrite = {
		.database = database,
		.batch = change->batch,
		.next = change->changes,
		.end = change->changes,
		.old = page_create_batch(),
		.numbers = calloc(change->batch->nexthops.entries.count + 1, sizeof(uint32_t)),
		.is_cramped = is_cramped,
		.format = 1,
		.error = error,
	};
	bool done = (rewrite.old && rewrite.numbers) || error_no_memory(error);

	while (done && rewrite.next < change->changes + change->count)
		done = enter_section(&rewrite, change) && change_section(&rewrite);
	route_batch_free(rewrite.old);
	free(rewrite.numbers);
	free(rewrite.bytes.items);
	return done;
}
