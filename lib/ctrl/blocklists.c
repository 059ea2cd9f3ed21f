#include "ctrl/blocklists.h"

#include "ctrl/router.h"

struct named_blocklist *blocklist_directory_find(const struct blocklist_directory *directory,
						 const char *name)
{
	struct named_blocklist *list = directory ? directory->first : NULL;

	while (list && strcmp(list->name, name) != 0)
		list = list->next;
	return list;
}

/* They are kept in the order of their names. */
void blocklist_directory_add(struct blocklist_directory *directory, struct named_blocklist *list)
{
	struct named_blocklist **place = &directory->first;

	while (*place && strcmp((*place)->name, list->name) < 0)
		place = &(*place)->next;
	list->next = *place;
	*place = list;
}

void blocklist_directory_remove(struct blocklist_directory *directory,
				const struct named_blocklist *list)
{
	struct named_blocklist **place = &directory->first;

	while (*place != list)
		place = &(*place)->next;
	*place = list->next;
}

void blocklists_swap(struct router *router)
{
	struct named_blocklist *list = router->blocklists ? router->blocklists->first : NULL;

	for (; list; list = list->next)
		if (list->staged)
			publish(&list->list.tables, list->staged);
}

const struct blocklist *blocklists_find(const struct router *router, const char *name)
{
	const struct named_blocklist *named =
		*name ? blocklist_directory_find(router->blocklists, name) : NULL;

	return named ? &named->list : NULL;
}

struct blocklist_counters blocklists_counters(const struct router *router,
					      const struct named_blocklist *list)
{
	struct blocklist_counters sum = {0};

	for (unsigned thread = 0; thread <= router->layout.n_workers; thread++) {
		sum.by_source += load_whole(&list->list.counters[thread].by_source);
		sum.by_destination += load_whole(&list->list.counters[thread].by_destination);
	}
	return sum;
}
