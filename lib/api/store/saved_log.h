/* Named strings of bytes that are appended to, or replaced. The store does not look into them. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

typedef ARRAY(uint8_t) log_bytes;

struct saved_log {
	char *name;
	log_bytes bytes;
};

typedef ARRAY(struct saved_log) saved_logs;

struct log_change {
	const char *name; /* NULL if no log changes */
	const uint8_t *bytes;
	size_t size;
	bool replaces;
};

struct database;
struct row;

bool saved_log_change(struct database *database, const struct log_change *change,
		      struct error *error);

bool saved_log_has_row(const struct row *row);
/* Takes such rows in their order. */
bool saved_log_load(saved_logs *logs, const struct row *row, struct error *error);
void saved_logs_free(saved_logs *logs);

/* Whether it may share a flush with others, and use the space reserved for a full disk. */
static inline bool log_change_is_small(const struct log_change *change)
{
	return change->size <= 8192;
}
