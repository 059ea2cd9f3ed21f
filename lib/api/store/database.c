#include "api/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <zlib.h>

#define APPLICATION_ID 0x686f7064 /* "hopd" */
#define COLUMNS "SELECT section, key, data FROM rows "

static const char schema[] =
	"PRAGMA journal_mode = WAL;"
	"PRAGMA application_id = 0x686f7064;"
	"PRAGMA user_version = 1;"
	"CREATE TABLE rows (section TEXT NOT NULL, key BLOB NOT NULL, data BLOB NOT NULL,"
	"                   UNIQUE (section, key));"
	"CREATE TABLE digest (sum INTEGER NOT NULL, commits INTEGER NOT NULL);"
	"INSERT INTO digest VALUES (0, 0);";

static bool explain(const struct database *database, struct error *error)
{
	int code = sqlite3_errcode(database->connection);
	int cause = sqlite3_system_errno(database->connection);

	if (code == SQLITE_FULL || (code == SQLITE_IOERR && (cause == ENOSPC || cause == EDQUOT)))
		return error_fail(error, ERROR_EXHAUSTED, "%s: the disk is full", database->path);
	if (code == SQLITE_NOMEM)
		return error_no_memory(error);
	if (code == SQLITE_CANTOPEN || code == SQLITE_IOERR || code == SQLITE_BUSY)
		return error_fail(error, ERROR_SYSTEM, "%s: %s", database->path,
				  cause ? strerror(cause) : sqlite3_errmsg(database->connection));
	return error_invalid(error, "%s", sqlite3_errmsg(database->connection));
}

static bool execute(struct database *database, const char *sql, struct error *error)
{
	return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK ||
	       explain(database, error);
}

static bool prepare(struct database *database, const char *sql, sqlite3_stmt **statement,
		    struct error *error)
{
	return sqlite3_prepare_v2(database->connection, sql, -1, statement, NULL) == SQLITE_OK ||
	       explain(database, error);
}

static bool ask_number(struct database *database, const char *sql, int64_t *number,
		       struct error *error)
{
	sqlite3_stmt *statement = NULL;
	bool done = prepare(database, sql, &statement, error) &&
		    (sqlite3_step(statement) == SQLITE_ROW || explain(database, error));

	*number = done ? sqlite3_column_int64(statement, 0) : 0;
	sqlite3_finalize(statement);
	return done;
}

static bool connect_to(struct database *database, const char *path, int flags, struct error *error)
{
	/* With an exclusive lock, SQLite needs no shared memory file, and few system calls. */
	return (sqlite3_open_v2(path, &database->connection,
				SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags,
				NULL) == SQLITE_OK ||
		explain(database, error)) &&
	       execute(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL",
		       error);
}

/* It holds a secret. SQLite gives its log the same mode. */
static bool make_private(const char *path, struct error *error)
{
	return chmod(path, 0600) == 0 ||
	       error_fail(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
}

/* Made under another name, so that a file without a schema is always a damaged one. */
static bool create(struct database *database, const char *folder, struct error *error)
{
	char draft[PATH_MAX + 8];

	snprintf(draft, sizeof(draft), "%s.new", database->path);
	unlink(draft);
	bool done = connect_to(database, draft, SQLITE_OPEN_CREATE, error) &&
		    make_private(draft, error) && execute(database, schema, error) &&
		    execute(database, "PRAGMA wal_checkpoint(TRUNCATE)", error);
	sqlite3_close(database->connection);
	database->connection = NULL;
	if (!done)
		return false;
	int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	done = directory >= 0 && rename(draft, database->path) == 0 && fsync(directory) == 0;
	if (!done)
		error_set(error, ERROR_SYSTEM, "%s: %s", database->path, strerror(errno));
	if (directory >= 0)
		close(directory);
	return done;
}

static uint32_t checksum(const struct row *row)
{
	uLong sum = crc32_z(0, (const Bytef *)row->section, strlen(row->section) + 1);

	return crc32_z(crc32_z(sum, row->key, row->key_size), row->data, row->size);
}

static struct row read_row(sqlite3_stmt *statement)
{
	const char *section = (const char *)sqlite3_column_text(statement, 0);
	const void *key = sqlite3_column_blob(statement, 1),
		   *data = sqlite3_column_blob(statement, 2);

	return (struct row){section ? section : "", key ? key : "", data ? data : "",
			    sqlite3_column_bytes(statement, 1), sqlite3_column_bytes(statement, 2)};
}

bool database_scan(struct database *database,
		   bool (*visit)(void *context, const struct row *row, struct error *error),
		   void *context, struct error *error)
{
	sqlite3_stmt *statement = NULL;
	bool done = prepare(database, COLUMNS "ORDER BY section, key", &statement, error);
	int result = SQLITE_DONE;

	while (done && (result = sqlite3_step(statement)) == SQLITE_ROW) {
		struct row row = read_row(statement);
		done = visit(context, &row, error);
	}
	done = done && (result == SQLITE_DONE || explain(database, error));
	sqlite3_finalize(statement);
	return done;
}

static bool add_checksum(void *sum, const struct row *row, struct error *error)
{
	(void)error;
	*(uint32_t *)sum += checksum(row);
	return true;
}

static bool verify(struct database *database, int64_t least_commits, struct error *error)
{
	int64_t application, format, is_sound, digest;

	if (!ask_number(database, "PRAGMA application_id", &application, error) ||
	    !ask_number(database, "PRAGMA user_version", &format, error))
		return false;
	if (application != APPLICATION_ID || format < 1)
		return error_invalid(error, "it is not hopd's");
	if (format > DATABASE_FORMAT)
		return error_fail(error, ERROR_CONFLICT,
				  "%s has format %lld, from a newer release; this one reads format "
				  "%d. Run the newer hopd, or move the folder away to start afresh",
				  database->path, (long long)format, DATABASE_FORMAT);
	if (!ask_number(database, "SELECT integrity_check = 'ok' FROM pragma_integrity_check",
			&is_sound, error) ||
	    !ask_number(database, "SELECT sum FROM digest", &digest, error) ||
	    !ask_number(database, "SELECT commits FROM digest", &database->n_commits, error) ||
	    !database_scan(database, add_checksum, &database->digest, error))
		return false;
	if (sqlite3_db_readonly(database->connection, "main"))
		return error_fail(error, ERROR_SYSTEM,
				  "%s cannot be written; check its permissions", database->path);
	database->committed_digest = database->digest;
	if (database->n_commits < least_commits)
		return error_invalid(error,
				     "changes that were acknowledged are missing from its log");
	return (is_sound && digest == database->digest) ||
	       error_invalid(error, is_sound ? "its checksum is wrong" : "its structure is broken");
}

static int note_log_size(void *context, sqlite3 *connection, const char *name, int n_pages)
{
	(void)connection, (void)name;
	((struct database *)context)->n_logged_pages = n_pages;
	return SQLITE_OK;
}

static bool open_existing(struct database *database, const struct stat *file, int64_t least_commits,
			  struct error *error)
{
	char log_path[PATH_MAX + 8];

	if (file->st_size == 0)
		return error_invalid(error, "it is empty");
	snprintf(log_path, sizeof(log_path), "%s-wal", database->path);
	int has_log = access(log_path, F_OK) == 0;
	bool is_open = make_private(database->path, error) &&
		       (!has_log || make_private(log_path, error)) &&
		       connect_to(database, database->path, 0, error);
	if (database->connection) /* closing would merge the log into a file that is refused */
		sqlite3_db_config(database->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log,
				  NULL);
	if (!is_open || !verify(database, least_commits, error))
		return false;
	sqlite3_db_config(database->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
	sqlite3_wal_hook(database->connection, note_log_size, database);
	return execute(database, "PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF", error) &&
	       prepare(database, COLUMNS "WHERE section = ? AND key <= ? ORDER BY key DESC LIMIT 1",
		       &database->queries[ROW_AT_OR_BEFORE], error) &&
	       prepare(database, COLUMNS "WHERE section = ? AND key > ? ORDER BY key LIMIT 1",
		       &database->queries[ROW_AFTER], error) &&
	       prepare(database, "INSERT INTO rows VALUES (?, ?, ?)", &database->insert, error) &&
	       prepare(database, "DELETE FROM rows WHERE section = ? AND key = ?",
		       &database->remove, error) &&
	       prepare(database, "UPDATE digest SET sum = ?, commits = commits + 1",
		       &database->save_digest, error);
}

bool database_open(struct database *database, const char *folder, int64_t least_commits,
		   struct error *error)
{
	struct stat file;

	*database = (struct database){0};
	if (asprintf(&database->path, "%s/state.db", folder) < 0) {
		database->path = NULL;
		return error_no_memory(error);
	}
	if (stat(database->path, &file) != 0 && errno == ENOENT &&
	    !(least_commits ? error_invalid(error, "it is missing")
			    : create(database, folder, error)))
		return false;
	if (stat(database->path, &file) != 0)
		return error_fail(error, ERROR_SYSTEM, "%s: %s", database->path, strerror(errno));
	return open_existing(database, &file, least_commits, error);
}

void database_close(struct database *database)
{
	for (sqlite3_stmt *statement;
	     database->connection && (statement = sqlite3_next_stmt(database->connection, NULL));)
		sqlite3_finalize(statement);
	sqlite3_close(database->connection);
	free(database->path);
}

static void bind_place(sqlite3_stmt *statement, const struct row *row)
{
	sqlite3_reset(statement);
	sqlite3_bind_text(statement, 1, row->section, -1, SQLITE_TRANSIENT);
	sqlite3_bind_blob64(statement, 2, row->key, row->key_size, SQLITE_TRANSIENT);
}

bool database_find(struct database *database, enum row_query query, const struct row *near,
		   struct row *found, struct error *error)
{
	sqlite3_stmt *statement = database->queries[query];

	bind_place(statement, near);
	int result = sqlite3_step(statement);
	*found = result == SQLITE_ROW ? read_row(statement) : (struct row){0};
	return result == SQLITE_ROW || result == SQLITE_DONE || explain(database, error);
}

static void end_queries(struct database *database)
{
	for (int query = 0; query < ROW_QUERIES; query++)
		sqlite3_reset(database->queries[query]);
}

static bool write_with(struct database *database, sqlite3_stmt *statement, struct error *error)
{
	end_queries(database);
	bool done = sqlite3_step(statement) == SQLITE_DONE || explain(database, error);
	sqlite3_reset(statement);
	return done;
}

bool database_begin(struct database *database, struct error *error)
{
	if (!sqlite3_get_autocommit(database->connection)) /* a rollback has lacked memory too */
		database_roll_back(database);
	return execute(database, "BEGIN IMMEDIATE", error);
}

bool database_upgrade(struct database *database, int format, struct error *error)
{
	char sql[64];
	int64_t present;

	snprintf(sql, sizeof(sql), "PRAGMA user_version = %d", format);
	return ask_number(database, "PRAGMA user_version", &present, error) &&
	       (present >= format || execute(database, sql, error));
}

bool database_insert(struct database *database, const struct row *row, struct error *error)
{
	database->digest += checksum(row);
	bind_place(database->insert, row);
	sqlite3_bind_blob64(database->insert, 3, row->data, row->size, SQLITE_STATIC);
	return write_with(database, database->insert, error);
}

bool database_remove(struct database *database, const struct row *row, struct error *error)
{
	database->digest -= checksum(row);
	bind_place(database->remove, row);
	return write_with(database, database->remove, error);
}

bool database_commit(struct database *database, struct error *error)
{
	sqlite3_bind_int64(database->save_digest, 1, database->digest);
	if (!write_with(database, database->save_digest, error) ||
	    !execute(database, "COMMIT", error))
		return false;
	database->committed_digest = database->digest;
	database->n_commits++;
	return true;
}

void database_roll_back(struct database *database)
{
	end_queries(database);
	/* This fails, harmlessly, if the error has rolled it back already. */
	sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
	database->digest = database->committed_digest;
}

void database_checkpoint(struct database *database, bool shrink)
{
	sqlite3_wal_checkpoint_v2(database->connection, NULL,
				  shrink ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE,
				  NULL, NULL);
	database->n_logged_pages = 0;
}
