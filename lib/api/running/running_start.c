/* The part of running.h that comes before the router runs. */
#include <libgen.h>
#include <stdlib.h>

#include "api/running/running.h"
#include "base/log.h"

/* What an unconfirmed change would return to has to follow the edited file too. */
static bool merge_undo(struct config_history *next, const struct config_history *saved,
		       struct error *error)
{
	struct config *file = config_from_document(next->base, "/", error);
	struct candidate merged;

	if (!file || !merge_config(&merged, file, saved->base, saved->undo, NULL, error))
		return false;
	next->undo = json_incref(merged.config->document);
	next->deadline = saved->deadline;
	candidate_free(&merged);
	return true;
}

static bool merge_history(struct config_history *next, struct config *file,
			  const struct config_history *saved, struct candidate *first,
			  struct error *error)
{
	bool is_overdue = saved->undo && saved->deadline <= history_clock();
	json_t *overridden = json_array(), *line;
	size_t i;

	next->base = json_incref(file->document);
	next->secret = saved->secret;
	if (!next->secret)
		arc4random_buf(&next->secret, sizeof(next->secret));
	bool done = merge_config(first, file, saved->base,
				 is_overdue ? saved->undo : saved->running, overridden, error) &&
		    (!saved->undo || is_overdue || merge_undo(next, saved, error));
	if (done) {
		next->running = json_incref(first->config->document);
		if (is_overdue)
			log_warning(
				"a change of the config was not confirmed in time, and is undone");
		json_array_foreach(overridden, i, line)
			log_warning("%s", json_string_value(line));
	}
	json_decref(overridden);
	return done;
}

static char *folder_of(const char *path)
{
	char *copy = strdup(path), *folder = copy ? realpath(dirname(copy), NULL) : NULL;

	free(copy);
	return folder;
}

bool running_start(struct running *running, const char *path, struct config *file,
		   const char *saved, struct candidate *first, char **to_save, struct error *error)
{
	struct config_history earlier = {0};

	*running = (struct running){.path = path,
				    .folder = folder_of(path),
				    .texts = json_object(),
				    .changing = PTHREAD_MUTEX_INITIALIZER,
				    .viewing = PTHREAD_MUTEX_INITIALIZER};
	if (!saved) {
		earlier = history_share(&(struct config_history){.running = file->document,
								 .base = file->document});
	} else if (!history_from_text(&earlier, saved, error)) {
		config_free(file);
		return false;
	}
	bool done = merge_history(&running->history, file, &earlier, first, error) &&
		    ((running->folder &&
		      (*to_save = history_to_text(&running->history, running->texts))) ||
		     error_no_memory(error));
	if (done && saved && strcmp(saved, *to_save) == 0) {
		free(*to_save);
		*to_save = NULL;
	}
	history_release(&earlier);
	return done;
}

void running_destroy(struct running *running)
{
	blocklists_destroy(&running->blocklists);
	history_release(&running->history);
	json_decref(running->texts);
	free(running->folder);
}
