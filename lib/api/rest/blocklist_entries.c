/* POST, PUT and DELETE /v1/blocklists/NAME/entries. */
#include "api/blocklists/reader.h"
#include "api/json_memory.h"
#include "api/rest/documents.h"
#include "api/rest/endpoints.h"
#include "api/routes/route_draft.h"

enum { COVERS_SOUGHT = 1000 };

/* Of the first entries, those that are not listed themselves but lie within one that is. */
static json_t *list_covered(const struct content *content, const struct entry_sets *entries)
{
	json_t *covered = json_array();
	size_t n_sought = 0;

	family_foreach(family)
		for (size_t i = 0; i < entries->of[family].count && n_sought++ < COVERS_SOUGHT;
		     i++) {
			struct entry entry = entries_at(&entries->of[family], i);
			struct standing cover;
			if (!layers_find_cover(&content->layers[family], &entry, 0, &cover))
				continue;
			json_collect(&covered,
				     json_pack("{ss ss}", "prefix", entry_text(&entry, family).s,
					       "by", entry_text(&cover.entry, family).s));
		}
	return covered;
}

static void refuse_missing(const char *name, const struct entry_sets *entries,
			   const json_t *covered, struct error *error)
{
	const struct entries *some = &entries->of[entries->of[IP_V4].count ? IP_V4 : IP_V6];
	const json_t *first = json_array_get(covered, 0);
	struct entry entry = entries_at(some, 0);

	if (entry_sets_count(entries) > 1)
		error_set(error, ERROR_NOT_FOUND, "blocklist %s has none of these entries", name);
	else
		error_set(error, ERROR_NOT_FOUND, "blocklist %s has no entry %s", name,
			  entry_text(&entry, some->family).s);
	if (first)
		error_append(error,
			     "; %s is blocked by the entry %s, which can only be deleted whole",
			     json_text(first, "prefix"), json_text(first, "by"));
}

static json_t *answer_for(const struct kept_blocklist *list, enum operation operation,
			  const struct entry_input *input, const struct difference *difference,
			  struct error *error)
{
	bool deletes = operation == OPERATION_DELETE;
	json_auto_t *covered =
		deletes ? list_covered(list->content, &input->entries) : json_array();

	/* Some may just have expired, so it is no failure if others were there. */
	if (deletes && !difference->removed) {
		refuse_missing(list->named.name, &input->entries, covered, error);
		return NULL;
	}
	return json_pack("{sI sI sI sI sI sI sO}", "added", (json_int_t)difference->added,
			 "changed", (json_int_t)difference->changed, "removed",
			 (json_int_t)difference->removed, "unchanged",
			 (json_int_t)difference->unchanged, "masked", (json_int_t)input->n_masked,
			 "entries", (json_int_t)list->content->sizes.entries, "still_covered",
			 covered)
		       ?: JSON_DONE;
}

/* Frees the input's entries. */
static json_t *change(struct request *request, enum operation operation, struct entry_input *input,
		      bool is_read)
{
	struct blocklists *lists = &request->running->blocklists;
	struct kept_blocklist *list =
		is_read ? blocklists_hold(lists, request->segments[0], &request->error) : NULL;
	struct difference difference = {0};
	json_t *answer = NULL;

	if (list && blocklists_change(lists, list, operation, &input->entries, &difference,
				      &request->error))
		answer = answer_for(list, operation, input, &difference, &request->error);
	if (list)
		blocklists_release(lists);
	entry_sets_free(&difference.records);
	entry_sets_free(&input->entries);
	return answer;
}

static json_t *change_by_body(struct request *request, enum operation operation)
{
	struct entry_input input = {.now = time(NULL)};
	bool is_read = request_number(request, "expires", 1, ROUTE_MAX_EXPIRES, &input.seconds) &&
		       entry_input_read_memory(&input, request->body.items, request->body.count,
					       &request->error) &&
		       (operation == OPERATION_ADD || entry_sets_count(&input.entries) ||
			error_invalid(&request->error,
				      "the body has no entries; to remove all, flush the list"));

	return change(request, operation, &input, is_read);
}

json_t *post_blocklist_entries(struct request *request)
{
	return change_by_body(request, OPERATION_ADD);
}

json_t *put_blocklist_entries(struct request *request)
{
	return change_by_body(request, OPERATION_REPLACE);
}

json_t *delete_blocklist_entries(struct request *request)
{
	struct entry_input input = {.entries = ENTRY_SETS_EMPTY};
	const char *text = request_query(request, "prefix");
	struct ip_prefix prefix;
	bool all = false;

	if (!request_flag(request, "all", &all))
		return NULL;
	if (all + (text != NULL) + (request->body.count > 0) != 1) {
		error_set(&request->error, ERROR_INVALID,
			  "give either a body, a prefix or all=true");
		return NULL;
	}
	if (!text)
		return all ? change(request, OPERATION_FLUSH, &input, true)
			   : change_by_body(request, OPERATION_DELETE);
	if (!ip_network_parse(text, &prefix, &request->error))
		return NULL;
	struct entry entry = entry_of(&prefix);
	return change(request, OPERATION_DELETE, &input,
		      entries_push(&input.entries.of[prefix.addr.family], &entry));
}
