/*
 * The running config. Whether a change comes from the file or the API, it is made on a copy of the
 * document, checked like a file, saved and applied, all by one path.
 *
 * For any thread but the control thread, which these wait for. Changes go one at a time, and
 * return the answer that the API gives for them, or NULL.
 */
#pragma once

#include "api/blocklists/blocklists.h"
#include "api/control/control.h"
#include "api/running/history.h"
#include "api/running/merge.h"

/* Listens where a config says. It is called before a change, and with the old one if that fails. */
struct config_listener {
	bool (*follow)(void *context, const json_t *document, struct error *error);
	void *context;
};

struct running {
	struct control *control;
	struct kernel *kernel; /* is told of each config */
	struct blocklists blocklists;
	const char *path;
	char *folder;
	pthread_mutex_t changing;
	pthread_mutex_t viewing; /* held only to read or replace `history` */
	struct config_history history;
	json_t *texts; /* for history_to_text */
	int64_t next_undo_attempt;
	struct config_listener listener; /* set before the first change */
};

struct change_options {
	bool dry_run;
	uint32_t confirm_seconds; /* 0: for good */
};

typedef bool running_edit_fn(json_t *document, void *argument, struct error *error);

/*
 * Works out what to start with from the file and the saved text, which may be NULL. Takes over
 * `file`. `to_save` gets the text to save once the router runs, or NULL if it has not changed.
 */
bool running_start(struct running *running, const char *path, struct config *file,
		   const char *saved, struct candidate *first, char **to_save, struct error *error);
void running_destroy(struct running *running);

/* A reference to the present document. */
json_t *running_document(struct running *running);

/* The present document, which the router agrees with: no change is made between these two. */
const json_t *running_hold(struct running *running);
void running_let_go(struct running *running);

/* Seconds until a change is undone, or JSON's null. */
json_t *running_time_to_confirm(struct running *running);

/* The answer to a change. Lists that are NULL count as empty. */
json_t *running_answer(struct running *running, json_t *changes, bool dry_run, json_t *overridden,
		       json_t *needs_restart);

json_t *running_edit(struct running *running, running_edit_fn *edit, void *argument,
		     struct change_options options, struct error *error);

/* With `exact`, the API's changes of the config are dropped. */
json_t *running_reload(struct running *running, bool exact, struct change_options options,
		       struct error *error);

json_t *running_confirm(struct running *running, struct error *error);

/* The changes that lead from the file, as it is now, to the running config. */
json_t *running_difference(struct running *running, struct error *error);

/* Call it several times a second. */
void running_undo_if_due(struct running *running);
