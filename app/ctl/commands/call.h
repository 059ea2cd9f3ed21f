/* What a command is given, and what commands share to read and print hopd's answers. */
#pragma once

#include "base/addr.h"
#include "client.h"
#include "commands/commands.h"
#include "grammar.h"
#include "output.h"
#include "table.h"

struct call {
	struct client *client;
	const char *const *values; /* by parameter_id; NULL if not given */
	bool json;
};

typedef void answer_printer(const json_t *answer);

/* Prints an answer as JSON or through `print`. False if it is NULL, since its request failed. */
bool call_print(const struct call *call, const json_t *answer, answer_printer *print);

/* Makes the request and prints its answer. */
bool call_show(const struct call *call, const struct request *request, answer_printer *print,
	       struct error *error);

/* Sends the command's FILE as the request's body. The answer, or NULL. */
json_t *call_upload(const struct call *call, struct request request, struct error *error);

/* "/COLLECTION/INTERFACE" and `rest`, as a request's path. */
struct path_text {
	char s[64];
};

struct path_text path_under(const char *collection, const char *interface, const char *rest);

/* As in "3 days, 4:05:06". */
struct duration_text {
	char s[64];
};

struct duration_text duration_text(long long seconds);

/* A checked value as a JSON number, or else as a string. NULL if it is not given. */
json_t *value_as_json(const char *value);

/* Members of an answer. One that is absent or null reads as "-", 0 or false. */
const char *text_of(const json_t *object, const char *key);
long long number_of(const json_t *object, const char *key);
bool flag_of(const json_t *object, const char *key);

/* The member "labels" as in "100/200", or empty. */
struct addr_text labels_of(const json_t *object);

/* Says on standard error that a trace or capture has begun, for whoever waits to send. */
void call_say_started(const struct call *call, const char *activity);

/* A member that is a number, followed by `unit`; or "-". */
void table_number_cell(struct table *table, const json_t *object, const char *key,
		       const char *unit);

/* The strings or numbers of an array, split by blanks, or "-". */
void table_list_cell(struct table *table, const json_t *array);

static inline const char *plural(long long count)
{
	return count == 1 ? "" : "s";
}
