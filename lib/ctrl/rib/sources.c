#include "ctrl/rib/sources.h"

#include <string.h>
#include <strings.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

bool sources_init(struct sources *sources)
{
	static const char *const names[SOURCES_BUILT_IN] = {"connected", "config", "api", "kernel"};
	struct error error;
	source_id id;

	memset(sources, 0, sizeof(*sources));
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!sources_hold(sources, names[i], &id, &error))
			return false;
	return true;
}

void sources_destroy(struct sources *sources)
{
	keyset_clear(&sources->names);
}

bool source_check_name(const char *name, struct error *error)
{
	size_t length = strspn(name, ALPHANUMERIC "._-");

	if (!name[length] && length < SOURCE_NAME_SIZE && strspn(name, ALPHANUMERIC) > 0)
		return true;
	return error_invalid(error,
			     "\"%.60s\" cannot name a source: use 1 to %d letters, digits, dots, "
			     "hyphens and underscores, starting with a letter or digit",
			     name, SOURCE_NAME_SIZE - 1);
}

source_id sources_find(const struct sources *sources, const char *name)
{
	uint32_t id = keyset_find(&sources->names, name, strlen(name) + 1);

	return id == KEYSET_NONE ? SOURCE_NONE : id;
}

bool sources_hold(struct sources *sources, const char *name, source_id *id, struct error *error)
{
	if (!source_check_name(name, error))
		return false;
	if (sources->names.count == SOURCE_LIMIT && sources_find(sources, name) == SOURCE_NONE)
		return error_fail(error, ERROR_LIMIT, "over the limit of %d sources", SOURCE_LIMIT);
	uint32_t added = keyset_add(&sources->names, name, strlen(name) + 1);
	if (added == KEYSET_NONE)
		return error_no_memory(error);
	*id = added;
	sources->n_holders[*id]++;
	return true;
}

void sources_tidy(struct sources *sources, source_id id)
{
	if (!sources->n_holders[id] && !sources->n_routes[id])
		keyset_remove(&sources->names, id);
}

void sources_release(struct sources *sources, source_id id)
{
	sources->n_holders[id]--;
	sources_tidy(sources, id);
}

static int rank(source_id id)
{
	if (id < SOURCE_KERNEL)
		return id;
	return id == SOURCE_KERNEL ? SOURCE_KERNEL + 1 : SOURCE_KERNEL;
}

int sources_compare(const struct sources *sources, source_id a, source_id b)
{
	if (a == b || rank(a) != rank(b))
		return rank(a) - rank(b);
	int order = strcasecmp(sources_name(sources, a), sources_name(sources, b));
	return order ? order : strcmp(sources_name(sources, a), sources_name(sources, b));
}
