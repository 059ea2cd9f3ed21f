#include "api/running/history.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/spool.h"

int64_t history_clock(void)
{
	return (int64_t)(clock_calendar() / MILLISECOND);
}

/* A member's text, which `texts` keeps under `name` with the value that it was made from. */
static const char *text_of(json_t *value, json_t *texts, const char *name)
{
	json_t *known = json_object_get(texts, name);

	if (json_equal(json_array_get(known, 0), value)) {
		json_array_set(known, 0, value); /* the next one will share its items */
	} else {
		char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
		known = json_pack("[Oo]", value, json_string_nocheck(text));
		free(text);
		if (json_object_set_new(texts, name, known) != 0)
			return NULL;
	}
	return json_string_value(json_array_get(known, 1));
}

/* Its keys are the schema's, and need no escaping. */
static bool write_document(FILE *out, const char *role, json_t *document, json_t *texts)
{
	const char *key, *separator = "";
	json_t *value;
	char name[64];

	fprintf(out, "\"%s\":{", role);
	json_object_foreach(document, key, value) {
		snprintf(name, sizeof(name), "%s/%s", role, key);
		const char *text = text_of(value, texts, name);
		if (!text)
			return false;
		fprintf(out, "%s\"%s\":%s", separator, key, text);
		separator = ",";
	}
	return fputs("},", out) >= 0;
}

char *history_to_text(const struct config_history *history, json_t *texts)
{
	struct spool spool;

	if (!spool_open(&spool))
		return NULL;
	FILE *out = spool.out;
	fprintf(out, "{\"secret\":%" PRId64 ",", (int64_t)history->secret);
	bool done = write_document(out, "running", history->running, texts) &&
		    write_document(out, "file", history->base, texts) &&
		    (!history->undo || write_document(out, "undo", history->undo, texts));
	fprintf(out, "\"deadline\":%" PRId64 "}", history->undo ? history->deadline : 0);
	return spool_close(&spool, done);
}

bool history_from_text(struct config_history *history, const char *text, struct error *error)
{
	struct config_history found = {0};
	json_t *all = json_loads(text, 0, NULL);
	json_int_t deadline, secret = 0;
	bool done =
		json_unpack(all, "{s?I so so s?o sI}", "secret", &secret, "running", &found.running,
			    "file", &found.base, "undo", &found.undo, "deadline", &deadline) == 0;

	if (done) {
		found.deadline = deadline;
		found.secret = secret;
		*history = history_share(&found);
	}
	json_decref(all);
	return done || error_fail(error, ERROR_SYSTEM, "the saved config cannot be read");
}

struct config_history history_share(const struct config_history *history)
{
	return (struct config_history){json_incref(history->running), json_incref(history->base),
				       json_incref(history->undo), history->secret,
				       history->deadline};
}

void history_release(struct config_history *history)
{
	json_decref(history->running);
	json_decref(history->base);
	json_decref(history->undo);
	*history = (struct config_history){0};
}
