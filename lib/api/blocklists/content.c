/*
 * A change first goes to the recent layer. Its table then has the deleted prefixes in `lifted`,
 * and in `added` the new ones and whatever else reaches into a deleted one. Once these are many,
 * the layer is merged into the settled one, and the table is built anew.
 */
#include "api/blocklists/content.h"

#include <stdlib.h>

/* Where copying the recent layer costs as much as a change's share of building anew. */
static bool are_many(size_t n_recent, size_t n_settled)
{
	return n_recent > 256 && n_recent * n_recent > 16 * n_settled;
}

static struct fib_range range_of(const struct entry *entry)
{
	return fib_range_of(entry->bits, entry->len);
}

static void count(struct blocklist_sizes *sizes, const struct standing *standing, int sign)
{
	sizes->entries += sign * standing_is_listed(standing);
	sizes->from_file += sign * standing->is_in_file;
	sizes->added += sign * (standing->entry.kind == ENTRY_LISTED);
	sizes->removed += sign * (standing->entry.kind == ENTRY_REMOVED);
}

static void count_memory(struct content *content)
{
	content->sizes.bytes = 0;
	family_foreach(family) {
		const struct entries *at = content->layers[family].at,
				     *shown = &content->shown[family];
		size_t n = shown->count + at[LAYER_FILE].count + at[LAYER_SETTLED].count +
			   at[LAYER_RECENT].count;
		content->sizes.bytes += n * entries_stride(shown) * sizeof(uint32_t) +
					blocklist_table_memory(&content->tables.of[family]);
	}
}

/* Replaces `entries`, which it frees unless they are `kept`. */
static bool merge_into(struct entries *entries, const struct entries *newer, bool keep_void,
		       const struct entries *kept)
{
	struct entries older = *entries;

	if (!newer->count)
		return true;
	bool done = entries_merge(entries, &older, newer, keep_void);
	if (older.words != kept->words)
		free(older.words);
	return done;
}

static void clear(struct entries *entries, const struct entries *kept)
{
	if (entries->words != kept->words)
		free(entries->words);
	*entries = (struct entries){.family = entries->family};
}

/* Adds what it meets to `sizes`. */
static bool settle(struct content *content, const struct content *old, enum ip_family family,
		   struct blocklist_sizes *sizes)
{
	struct entries *at = content->layers[family].at;
	const struct entries *old_at = old->layers[family].at;
	struct blocklist_table *table = &content->tables.of[family];
	struct walk walk = {.layers = &content->layers[family]};

	*table = (struct blocklist_table){0};
	if (!merge_into(&at[LAYER_SETTLED], &at[LAYER_RECENT], false, &old_at[LAYER_SETTLED]))
		return false;
	clear(&at[LAYER_RECENT], &old_at[LAYER_RECENT]);
	clear(&content->shown[family], &old->shown[family]);
	if (!range_set_begin(&table->base, family, at[LAYER_FILE].count + at[LAYER_SETTLED].count))
		return false;
	for (struct standing standing; walk_next(&walk, &standing);) {
		count(sizes, &standing, 1);
		if (standing_is_listed(&standing))
			range_set_add(&table->base, range_of(&standing.entry));
	}
	return range_set_finish(&table->base) && blocklist_filter_create(table);
}

/* The set of the entries that are listed, or of the others. */
static bool build_set(struct range_set *set, const struct entries *entries, bool of_listed)
{
	if (!range_set_begin(set, entries->family, entries->count))
		return false;
	for (size_t i = 0; i < entries->count; i++) {
		struct entry entry = entries_at(entries, i);
		if ((entry.kind == ENTRY_LISTED) == of_listed)
			range_set_add(set, range_of(&entry));
	}
	return range_set_finish(set);
}

static bool push_listed(struct entries *entries, const struct standing *standing)
{
	struct entry entry = standing->entry;

	entry.kind = ENTRY_LISTED;
	return !standing_is_listed(standing) || entries_push(entries, &entry);
}

/* What still lists parts of a deleted prefix: a wider entry, or else those within. */
static bool push_overlapping(struct entries *news, const struct layers *layers,
			     const struct entry *deleted, size_t n_settled)
{
	struct walk walk = {.layers = layers};
	struct standing other;
	bool done = true;

	if (layers_find_cover(layers, deleted, 0, &other))
		return push_listed(news, &other);
	walk_to(&walk, deleted);
	while (done && !are_many(news->count, n_settled) && walk_next(&walk, &other) &&
	       other.entry.bits <= range_of(deleted).last)
		done = push_listed(news, &other);
	return done;
}

/* What the records change in `shown`. It stops once those are many. */
static bool find_news(struct entries *news, const struct layers *layers,
		      const struct entries *records, size_t n_settled)
{
	bool done = true;

	for (size_t i = 0; done && i < records->count && !are_many(news->count, n_settled); i++) {
		struct entry entry = entries_at(records, i);
		entry.kind = entry.kind == ENTRY_LISTED ? ENTRY_LISTED : ENTRY_VOID;
		done = entries_push(news, &entry) &&
		       (entry.kind == ENTRY_LISTED ||
			push_overlapping(news, layers, &entry, n_settled));
	}
	return done;
}

static bool amend(struct content *content, const struct content *old, struct entries *news)
{
	enum ip_family family = news->family;
	struct blocklist_table *table = &content->tables.of[family];

	if (!entries_sort(news) ||
	    !merge_into(&content->shown[family], news, false, &old->shown[family]) ||
	    !build_set(&table->lifted, &content->layers[family].at[LAYER_RECENT], false) ||
	    !build_set(&table->added, &content->shown[family], true))
		return false;
	for (size_t i = 0; i < news->count; i++) {
		struct entry entry = entries_at(news, i);
		if (entry.kind == ENTRY_LISTED)
			blocklist_filter_add(table, range_of(&entry));
	}
	return true;
}

static bool apply(struct content *content, const struct content *old, const struct entries *records)
{
	enum ip_family family = records->family;
	struct layers *layers = &content->layers[family];
	struct entries *recent = &layers->at[LAYER_RECENT], news = {.family = family};
	size_t n_settled = layers->at[LAYER_FILE].count + layers->at[LAYER_SETTLED].count;

	if (!records->count)
		return true;
	bool done = merge_into(recent, records, true, &old->layers[family].at[LAYER_RECENT]) &&
		    (are_many(recent->count, n_settled) ||
		     find_news(&news, layers, records, n_settled));
	if (done &&
	    are_many(MAX(recent->count, content->shown[family].count + news.count), n_settled))
		done = settle(content, old, family, &(struct blocklist_sizes){0});
	else if (done)
		done = amend(content, old, &news);
	free(news.words);
	return done;
}

struct plan {
	enum operation operation;
	struct blocklist_sizes *sizes;
	struct difference *difference;
	struct entries *records;
};

static bool record(const struct plan *plan, const struct standing *before, enum entry_kind kind,
		   uint32_t expires)
{
	struct standing after = *before;
	struct difference *difference = plan->difference;

	after.entry.kind = kind;
	after.entry.expires = expires;
	if (before->entry.kind == kind && before->entry.expires == expires) {
		difference->unchanged++;
		return true;
	}
	if (standing_is_listed(before) == standing_is_listed(&after))
		difference->changed++;
	else if (standing_is_listed(before))
		difference->removed++;
	else
		difference->added++;
	count(plan->sizes, before, -1);
	count(plan->sizes, &after, 1);
	return entries_push(plan->records, &after.entry);
}

static bool plan_requested(const struct plan *plan, const struct standing *standing,
			   const struct entry *wanted)
{
	switch (plan->operation) {
	case OPERATION_DELETE:
		if (!standing_is_listed(standing))
			return record(plan, standing, standing->entry.kind, 0);
		return record(plan, standing, standing->is_in_file ? ENTRY_REMOVED : ENTRY_VOID, 0);
	case OPERATION_EXPIRE:
		return standing->entry.expires != wanted->expires ||
		       record(plan, standing, ENTRY_VOID, 0);
	default:
		return record(plan, standing, ENTRY_LISTED, wanted->expires);
	}
}

static bool plan_unrequested(const struct plan *plan, const struct standing *standing)
{
	enum entry_kind kind = standing->entry.kind;

	return kind == ENTRY_VOID ||
	       (kind == ENTRY_REMOVED && plan->operation != OPERATION_FLUSH) ||
	       record(plan, standing, ENTRY_VOID, 0);
}

static bool plan_family(const struct plan *plan, const struct layers *layers,
			const struct entries *request)
{
	struct walk walk = {.layers = layers}, sweep = walk;
	struct standing other;
	bool has_other =
		(plan->operation == OPERATION_REPLACE || plan->operation == OPERATION_FLUSH) &&
		walk_next(&sweep, &other);

	for (size_t i = 0; i < request->count; i++) {
		struct entry wanted = entries_at(request, i);
		for (int order; has_other && (order = entry_compare(&other.entry, &wanted)) <= 0;
		     has_other = walk_next(&sweep, &other))
			if (order < 0 && !plan_unrequested(plan, &other))
				return false;
		struct standing standing = walk_to(&walk, &wanted);
		if (!plan_requested(plan, &standing, &wanted))
			return false;
	}
	for (; has_other; has_other = walk_next(&sweep, &other))
		if (!plan_unrequested(plan, &other))
			return false;
	return true;
}

static struct content *copy_of(const struct content *old)
{
	struct content *content = malloc(sizeof(*content));

	if (content)
		*content = *old;
	return content;
}

static struct content *conclude(struct content *content, const struct content *old, bool is_built)
{
	if (!is_built) {
		content_free(content, old);
		return NULL;
	}
	count_memory(content);
	return content;
}

struct content *content_change(const struct content *old, enum operation operation,
			       const struct entry_sets *request, struct difference *difference,
			       struct error *error)
{
	struct content *content = copy_of(old);
	bool done = content != NULL;

	*difference = (struct difference){.records = ENTRY_SETS_EMPTY};
	for (enum ip_family family = IP_V4; done && family <= IP_V6; family++)
		done = plan_family(&(struct plan){operation, &content->sizes, difference,
						  &difference->records.of[family]},
				   &old->layers[family], &request->of[family]);
	if (done && content->sizes.added > MAX(old->sizes.added, BLOCKLIST_MAX_ENTRIES)) {
		error_set(error, ERROR_LIMIT, "a blocklist takes %d entries from the API at most",
			  BLOCKLIST_MAX_ENTRIES);
		return conclude(content, old, false);
	}
	family_foreach(family)
		done = done && apply(content, old, &difference->records.of[family]);
	return conclude(content, old, done || error_no_memory(error));
}

struct content *content_with_file(const struct content *old, struct entry_sets *file)
{
	struct content *content = copy_of(old);
	bool done = true;

	if (!content) {
		entry_sets_free(file);
		return NULL;
	}
	content->sizes = (struct blocklist_sizes){0};
	family_foreach(family) {
		content->layers[family].at[LAYER_FILE] = file->of[family];
		done = done && settle(content, old, family, &content->sizes);
	}
	*file = ENTRY_SETS_EMPTY;
	return conclude(content, old, done);
}

struct content *content_from_saved(struct entry_sets *saved)
{
	struct content *content = calloc(1, sizeof(*content));

	if (!content) {
		entry_sets_free(saved);
		return NULL;
	}
	family_foreach(family) {
		struct entries none = {.family = family};
		content->layers[family] = (struct layers){{none, saved->of[family], none}};
		content->shown[family] = none;
	}
	content->sizes.added = entry_sets_count(saved);
	*saved = ENTRY_SETS_EMPTY;
	return content;
}

bool content_find_expired(const struct content *content, uint32_t now, struct entry_sets *expired,
			  uint32_t *next)
{
	*next = 0;
	family_foreach(family)
		for (enum layer_id layer = LAYER_SETTLED; layer < LAYERS; layer++) {
			const struct entries *entries = &content->layers[family].at[layer];
			for (size_t i = 0; i < entries->count; i++) {
				struct entry entry = entries_at(entries, i);
				if (entry.expires > now)
					*next = *next ? MIN(*next, entry.expires) : entry.expires;
				else if (entry.expires &&
					 !entries_push(&expired->of[family], &entry))
					return false;
			}
		}
	return entry_sets_sort(expired);
}

void content_free(struct content *content, const struct content *kept)
{
	static const struct content nothing;

	if (!content)
		return;
	kept = kept ?: &nothing;
	family_foreach(family) {
		blocklist_table_free(&content->tables.of[family], &kept->tables.of[family]);
		for (enum layer_id layer = 0; layer < LAYERS; layer++)
			clear(&content->layers[family].at[layer], &kept->layers[family].at[layer]);
		clear(&content->shown[family], &kept->shown[family]);
	}
	free(content);
}
