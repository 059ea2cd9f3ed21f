#include "api/kernel/mirror.h"

#include <stdlib.h>

/* The value beside a route list. An entry has its number plus 1. */
struct known_list {
	size_t size, n_users;
	struct translation translation;
	struct translation *outdated; /* what the RIB still has, during mirror_retranslate */
};

static const struct translation no_routes;

static struct known_list *list_of(const struct mirror *mirror, uint32_t value)
{
	return keyset_value(&mirror->lists, value - 1);
}

void mirror_init(struct mirror *mirror, const struct devices *devices,
		 const struct objects *objects, struct feed *feed)
{
	*mirror = (struct mirror){.devices = devices,
				  .objects = objects,
				  .feed = feed,
				  .tables.value_size = sizeof(struct mirror_table),
				  .lists.value_size = sizeof(struct known_list)};
}

static void tally(struct mirror *mirror, const struct translation *translation, ssize_t times)
{
	mirror->n_followed += times * translation->count;
	for (int reason = 0; reason < LEFT_OUT_REASONS; reason++)
		mirror->n_left_out[reason] += times * translation->n_left_out[reason];
}

static bool hold(struct mirror *mirror, const route_list *list, uint32_t *value)
{
	uint32_t number = keyset_add(&mirror->lists, list->items, list->count);

	if (number == KEYSET_NONE)
		return false;
	struct known_list *known = list_of(mirror, number + 1);
	if (!known->n_users && !translation_make(&known->translation, list->items, list->count,
						 mirror->devices, mirror->objects)) {
		keyset_remove(&mirror->lists, number);
		return false;
	}
	known->size = list->count;
	known->n_users++;
	tally(mirror, &known->translation, 1);
	*value = number + 1;
	return true;
}

static void release(struct mirror *mirror, uint32_t value)
{
	if (!value)
		return;
	struct known_list *known = list_of(mirror, value);
	tally(mirror, &known->translation, -1);
	if (--known->n_users)
		return;
	translation_clear(&known->translation);
	keyset_remove(&mirror->lists, value - 1);
}

static void drop_table(struct mirror *mirror, uint32_t number)
{
	struct mirror_table *table = keyset_value(&mirror->tables, number);

	for (int family = IP_V4; family < ROUTE_FAMILIES; family++) {
		prefix_map_foreach(entry, &table->maps[family])
			release(mirror, entry->value);
		prefix_map_clear(&table->maps[family]);
	}
	keyset_remove(&mirror->tables, number);
}

void mirror_destroy(struct mirror *mirror)
{
	keyset_foreach(number, &mirror->tables)
		drop_table(mirror, number);
	keyset_clear(&mirror->tables);
	keyset_clear(&mirror->lists);
	free(mirror->draft.items);
}

bool mirror_adopt(struct mirror *mirror, const struct plan *plan)
{
	keyset_foreach(number, &mirror->tables) {
		const struct mirror_table *table = keyset_value(&mirror->tables, number);
		const struct plan_table *wanted = plan_table_of(plan, table->vrf);
		if (!wanted || !wanted->is_followed || wanted->id != table->id)
			drop_table(mirror, number);
	}
	keyset_foreach(vrf, &plan->vrfs) {
		const struct plan_table *wanted = keyset_value(&plan->vrfs, vrf);
		const char *name = keyset_key(&plan->vrfs, vrf);
		if (!wanted->is_followed || mirror_table(mirror, wanted->id))
			continue;
		uint32_t number = keyset_add(&mirror->tables, &wanted->id, sizeof(wanted->id));
		if (number == KEYSET_NONE)
			return false;
		struct mirror_table *table = keyset_value(&mirror->tables, number);
		table->id = wanted->id;
		for (int family = IP_V4; family < ROUTE_FAMILIES; family++)
			table->maps[family].family = family;
		memcpy(table->vrf, name, strlen(name));
	}
	return true;
}

struct mirror_table *mirror_table(const struct mirror *mirror, uint32_t id)
{
	uint32_t number = keyset_find(&mirror->tables, &id, sizeof(id));

	return number == KEYSET_NONE ? NULL : keyset_value(&mirror->tables, number);
}

const struct translation *mirror_translation(const struct mirror *mirror,
					     const struct prefix_entry *entry)
{
	return entry && entry->value ? &list_of(mirror, entry->value)->translation : &no_routes;
}

bool mirror_copy(const struct mirror *mirror, const struct prefix_entry *entry, route_list *list)
{
	list->count = 0;
	if (!entry || !entry->value)
		return true;
	const void *routes = keyset_key(&mirror->lists, entry->value - 1);
	size_t size = list_of(mirror, entry->value)->size;
	route_list_foreach(route, routes, size)
		if (!objects_have_orphaned(mirror->objects, route) && !route_list_push(list, route))
			return false;
	return true;
}

bool mirror_has(const struct mirror *mirror, const struct prefix_entry *entry,
		const route_list *list)
{
	if (!entry->value)
		return !list->count;
	return list_of(mirror, entry->value)->size == list->count &&
	       memcmp(keyset_key(&mirror->lists, entry->value - 1), list->items, list->count) == 0;
}

static void tell(struct mirror *mirror, const struct mirror_table *table,
		 const struct prefix_map *map, const struct prefix_entry *entry,
		 const struct translation *before)
{
	struct ip_prefix prefix = prefix_map_key(map, entry);

	feed_change(mirror->feed, table->vrf, &prefix, before, mirror_translation(mirror, entry));
	if (feed_is_full(mirror->feed))
		feed_flush(mirror->feed);
}

bool mirror_set(struct mirror *mirror, struct mirror_table *table, struct prefix_map *map,
		struct prefix_entry *entry, const route_list *list)
{
	const struct translation *before = mirror_translation(mirror, entry);
	uint32_t old = entry->value, next = 0;

	if (list->count && !hold(mirror, list, &next))
		return false;
	entry->value = next;
	tell(mirror, table, map, entry, before);
	release(mirror, old);
	return true;
}

bool mirror_edit(struct mirror *mirror, struct mirror_table *table, const struct ip_prefix *prefix,
		 enum list_edit edit, const struct linux_route *route, bool *is_doubtful)
{
	struct prefix_map *map = &table->maps[prefix->addr.family];
	struct prefix_entry *entry = prefix_map_add(map, prefix);

	if (!entry || !mirror_copy(mirror, entry, &mirror->draft))
		return false;
	/* An IPv6 route may lie between the legs of another, where not even a dump shows it. */
	*is_doubtful |= map->family == IP_V6 && route_list_count_rivals(&mirror->draft, route) > 1;
	if (map->family == IP_LABEL) /* a label has one route, whatever a message's flags */
		mirror->draft.count = 0;
	bool is_done = route_list_edit(&mirror->draft, edit, route) &&
		       mirror_set(mirror, table, map, entry, &mirror->draft);
	if (mirror->is_dumping)
		entry->flags |= ENTRY_TOUCHED;
	else if (!entry->value)
		prefix_map_remove(map, entry);
	return is_done;
}

static bool translate_again(struct mirror *mirror, uint32_t number)
{
	struct known_list *known = list_of(mirror, number + 1);
	struct translation next;

	if (!translation_make(&next, keyset_key(&mirror->lists, number), known->size,
			      mirror->devices, mirror->objects))
		return false;
	tally(mirror, &known->translation, -(ssize_t)known->n_users);
	tally(mirror, &next, (ssize_t)known->n_users);
	bool is_same = translation_equal(&next, &known->translation);
	if (!is_same && (known->outdated = malloc(sizeof(*known->outdated))))
		*known->outdated = known->translation;
	else
		translation_clear(&known->translation);
	known->translation = next;
	return is_same || known->outdated;
}

bool mirror_retranslate(struct mirror *mirror)
{
	bool is_done = true, has_news = false;

	keyset_foreach(number, &mirror->lists) {
		is_done &= translate_again(mirror, number);
		has_news |= list_of(mirror, number + 1)->outdated != NULL;
	}
	if (!has_news)
		return is_done;
	mirror_foreach_map(table, map, mirror)
		prefix_map_foreach(entry, map)
			if (entry->value && list_of(mirror, entry->value)->outdated)
				tell(mirror, table, map, entry,
				     list_of(mirror, entry->value)->outdated);
	keyset_foreach(number, &mirror->lists) {
		struct known_list *known = list_of(mirror, number + 1);
		if (known->outdated)
			translation_clear(known->outdated);
		free(known->outdated);
		known->outdated = NULL;
	}
	return is_done;
}

void mirror_repeat(struct mirror *mirror)
{
	mirror_foreach_map(table, map, mirror)
		prefix_map_foreach(entry, map)
			tell(mirror, table, map, entry, &no_routes);
}
