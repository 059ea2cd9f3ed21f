/*
 * The SQLite file, as rows of (section, key, data). SQLite checks its structure but not its
 * content, so the sum of all rows' CRCs is kept beside them. One thread at a time.
 */
#pragma once

#include <sqlite3.h>

#include "api/store/page.h"

/* Each format only adds to the one before, which a file keeps until it needs more. */
enum { DATABASE_FORMAT = 3 };

struct row {
	const char *section;
	const void *key, *data;
	size_t key_size, size;
};

enum row_query { ROW_AT_OR_BEFORE, ROW_AFTER, ROW_QUERIES };

struct database {
	sqlite3 *connection;
	char *path;
	sqlite3_stmt *queries[ROW_QUERIES], *insert, *remove, *save_digest;
	uint32_t digest, committed_digest;
	int64_t n_commits;  /* ever */
	int n_logged_pages; /* in the write-ahead log, since its last checkpoint */
};

/* Creates the file if there is none. One that is damaged or too new is refused, and not changed. */
bool database_open(struct database *database, const char *folder, int64_t least_commits,
		   struct error *error);
void database_close(struct database *database);

/* Visits the rows in order of section and key. */
bool database_scan(struct database *database,
		   bool (*visit)(void *context, const struct row *row, struct error *error),
		   void *context, struct error *error);

/*
 * Finds the row nearest to `near` in its section, or sets found->data to NULL. It lasts until the
 * same query is made again or anything is written.
 */
bool database_find(struct database *database, enum row_query query, const struct row *near,
		   struct row *found, struct error *error);

bool database_begin(struct database *database, struct error *error);
/* Marks the file as of this format at least, within the transaction. */
bool database_upgrade(struct database *database, int format, struct error *error);
bool database_insert(struct database *database, const struct row *row, struct error *error);
/* For a row that database_find gave. */
bool database_remove(struct database *database, const struct row *row, struct error *error);
/* On success it is on disk. A full disk is ERROR_EXHAUSTED, here and above. */
bool database_commit(struct database *database, struct error *error);
void database_roll_back(struct database *database);

/* Moves the log's content into the file. With `shrink`, the log also gives up its space. */
void database_checkpoint(struct database *database, bool shrink);
