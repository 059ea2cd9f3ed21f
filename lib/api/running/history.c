#include "api/running/history.h"

#include <time.h>

int64_t history_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

char *history_to_text(const struct config_history *history)
{
	json_t *all =
		json_pack("{sI sO sO sO* sI}", "secret", (json_int_t)history->secret, "running",
			  history->running, "file", history->base, "undo", history->undo,
			  "deadline", (json_int_t)(history->undo ? history->deadline : 0));
	char *text = all ? json_dumps(all, JSON_COMPACT) : NULL;

	json_decref(all);
	return text;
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
