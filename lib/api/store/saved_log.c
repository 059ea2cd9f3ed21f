/* A log is the rows of one section, whose keys count up. It came with format 3. */
#include "api/store/saved_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "api/store/database.h"

#define SECTION_MARK ":log/" /* no source can have such a name */

enum { LOG_FORMAT = 3, ROW_SIZE = 256 << 10 };

/* Removes all its rows, or else gives the key that follows the last. */
static bool find_end(struct database *database, const char *section, bool remove, uint64_t *end,
		     struct error *error)
{
	uint64_t key = UINT64_MAX;
	struct row near = {section, &key, .key_size = sizeof(key)}, last;

	while (database_find(database, ROW_AT_OR_BEFORE, &near, &last, error)) {
		if (last.data && last.key_size != sizeof(key))
			return error_invalid(error, "a row of %s has a wrong key", section);
		if (last.data)
			memcpy(&key, last.key, sizeof(key));
		*end = last.data ? be64toh(key) + 1 : 0;
		if (!last.data || !remove)
			return true;
		if (!database_remove(database, &last, error))
			return false;
	}
	return false;
}

bool saved_log_change(struct database *database, const struct log_change *change,
		      struct error *error)
{
	char section[128];
	uint64_t number;

	if (!change->name)
		return true;
	snprintf(section, sizeof(section), SECTION_MARK "%s", change->name);
	bool done = find_end(database, section, change->replaces, &number, error) &&
		    database_upgrade(database, LOG_FORMAT, error);
	for (size_t at = 0; done && at < change->size; at += ROW_SIZE) {
		uint64_t key = htobe64(number++);
		done = database_insert(database,
				       &(struct row){section, &key, change->bytes + at, sizeof(key),
						     MIN(change->size - at, ROW_SIZE)},
				       error);
	}
	return done;
}

bool saved_log_has_row(const struct row *row)
{
	return strncmp(row->section, SECTION_MARK, strlen(SECTION_MARK)) == 0;
}

bool saved_log_load(saved_logs *logs, const struct row *row, struct error *error)
{
	const char *name = row->section + strlen(SECTION_MARK);

	if (!logs->count || strcmp(logs->items[logs->count - 1].name, name) != 0) {
		if (!array_reserve(logs, 1))
			return error_no_memory(error);
		logs->items[logs->count++] = (struct saved_log){.name = strdup(name)};
	}
	struct saved_log *log = &logs->items[logs->count - 1];
	if (!log->name || !array_reserve(&log->bytes, row->size + 1) || !log->bytes.items)
		return error_no_memory(error);
	memcpy(log->bytes.items + log->bytes.count, row->data, row->size);
	log->bytes.count += row->size;
	return true;
}

void saved_logs_free(saved_logs *logs)
{
	array_foreach(log, logs) {
		free(log->name);
		free(log->bytes.items);
	}
	free(logs->items);
}
