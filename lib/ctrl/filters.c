#include "ctrl/filters.h"

#include <stdlib.h>
#include <sys/param.h>

enum { HEAP_PER_FILTER = 16 << 10, HEAP_PER_RULE = 2 << 10 };

struct member {
	struct filter *filter;
	struct filter *replaced;
};

/* Filters by name. One that has not changed is in the old set and the new. */
struct filter_set {
	struct keyset members;
};

static struct filter *find(const struct filter_set *set, const char *name)
{
	uint32_t id = set ? keyset_find(&set->members, name, strlen(name)) : KEYSET_NONE;

	return id == KEYSET_NONE ? NULL
				 : ((struct member *)keyset_value(&set->members, id))->filter;
}

const struct filter *filters_find(const struct router *router, const char *name)
{
	return find(router->filters, name);
}

const struct filter *filters_at(const struct router *router, uint32_t index)
{
	const struct filter_set *set = router->filters;

	return set && index < set->members.count
		       ? ((struct member *)keyset_value(&set->members, index))->filter
		       : NULL;
}

static bool stage(struct router *router, const struct filter_settings *wanted, struct error *error)
{
	struct keyset *members = &router->staged_filters->members;
	uint32_t id = keyset_add(members, wanted->name, strlen(wanted->name));
	struct filter *old = find(router->filters, wanted->name);

	if (id == KEYSET_NONE)
		return error_no_memory(error);
	struct member *member = keyset_value(members, id);
	if (old && filter_is_built_from(old, wanted)) {
		member->filter = old;
		return true;
	}
	*member = (struct member){filter_build(wanted, router->layout.n_workers + 1, error), old};
	return member->filter &&
	       (!old || filter_find_ancestors(member->filter, old) || error_no_memory(error));
}

bool filters_stage(struct router *router, const struct settings *settings, struct error *error)
{
	if (!(router->staged_filters = calloc(1, sizeof(*router->staged_filters))))
		return error_no_memory(error);
	router->staged_filters->members.value_size = sizeof(struct member);
	array_foreach(wanted, &settings->filters)
		if (!stage(router, wanted, error))
			return false;
	return true;
}

static void free_set(struct filter_set *set, const struct filter_set *kept)
{
	if (!set)
		return;
	keyset_foreach(id, &set->members) {
		struct filter *filter = ((struct member *)keyset_value(&set->members, id))->filter;
		if (filter && filter != find(kept, filter_name(filter)))
			filter_free(filter);
	}
	keyset_clear(&set->members);
	free(set);
}

void filters_unstage(struct router *router)
{
	free_set(router->staged_filters, router->filters);
	router->staged_filters = NULL;
}

void filters_swap(struct router *router)
{
	struct filter_set *old = router->filters;

	if (!router->staged_filters)
		return;
	router->filters = router->staged_filters;
	router->staged_filters = old;
}

void filters_pass_on_counts(struct router *router)
{
	if (!router->staged_filters)
		return;
	keyset_foreach(id, &router->filters->members) {
		const struct member *member = keyset_value(&router->filters->members, id);
		if (member->replaced)
			filter_inherit(member->filter, member->replaced);
	}
}

void filters_destroy(struct router *router)
{
	filters_unstage(router);
	free_set(router->filters, NULL);
}

size_t filters_heap_needed(const struct settings *settings)
{
	size_t total = 0, largest = 0;

	array_foreach(filter, &settings->filters) {
		size_t size = HEAP_PER_FILTER + filter->rules.count * HEAP_PER_RULE;
		total += size;
		largest = MAX(largest, size);
	}
	return total + largest;
}
