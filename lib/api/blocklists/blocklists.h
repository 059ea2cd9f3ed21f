/*
 * A router's blocklists. The thread that asks for a change builds the list's next content and has
 * it saved; the control thread only swaps a pointer. For any thread but that one, once it runs.
 */
#pragma once

#include "api/blocklists/content.h"
#include "api/control/control.h"

struct kept_blocklist {
	struct named_blocklist named;
	struct content *content;
	char *file;	      /* that the content was read from, or NULL */
	uint32_t next_expiry; /* or earlier; 0 if there is none */
	size_t n_saved;	      /* entries in its log, outdated ones too */
	struct next_content { /* between blocklists_prepare and blocklists_conclude */
		bool is_due;
		struct entry_sets entries;
		struct content *content;
		char *file;
	} next;
	struct earlier_file { /* what it had before the changes that may yet be undone */
		bool is_kept;
		struct entry_sets entries;
		char *file;
	} earlier;
};

struct blocklists {
	struct router *router;
	struct control *control; /* NULL until the control thread runs */
	pthread_mutex_t mutex;	 /* for the lists' contents, and for adding or removing a list */
	bool is_held;		 /* by a change of the config */
	struct blocklist_directory directory;
};

#define blocklists_foreach(list, lists)                                                            \
	for (struct kept_blocklist *list = (void *)(lists)->directory.first; list;                 \
	     list = (void *)list->named.next)

/* Restores what was saved. No list is in use until a config has it. */
bool blocklists_start(struct blocklists *lists, struct router *router,
		      const struct saved_state *saved, struct error *error);
/* Once the router is gone. */
void blocklists_destroy(struct blocklists *lists);

enum blocklist_reading {
	READ_NEW_FILES,
	READ_ALL_FILES,
	READ_WHAT_CAN_BE, /* to undo: what was kept, or else new files, if they are good */
};

/*
 * A change of the config prepares its lists, which interfaces can then name, and concludes with
 * the settings that hold afterwards, or NULL if those are the same as before. It concludes after a
 * failure too. One such change at a time.
 */
bool blocklists_prepare(struct blocklists *lists, const struct settings *settings,
			enum blocklist_reading reading, struct error *error);
void blocklists_conclude(struct blocklists *lists, const struct settings *settings);

/*
 * Once nothing can be undone: drops the earlier files' entries, and the lists that the config does
 * not have, with their saved entries. Also such a change.
 */
void blocklists_forget_unused(struct blocklists *lists);

/* Only reads the files that are not those of `lists`, which may be NULL. */
bool blocklists_rehearse(const struct blocklists *lists, const struct settings *settings,
			 enum blocklist_reading reading, struct error *error);

/* The list, which stays as it is until blocklists_release; or NULL. */
struct kept_blocklist *blocklists_hold(struct blocklists *lists, const char *name,
				       struct error *error);
void blocklists_release(struct blocklists *lists);

/* Changes a list that is held. On success that is saved and in use. */
bool blocklists_change(struct blocklists *lists, struct kept_blocklist *list,
		       enum operation operation, const struct entry_sets *request,
		       struct difference *difference, struct error *error);

/* Call it several times a second. */
void blocklists_expire(struct blocklists *lists);

/* What the two files of this module share. */
struct kept_blocklist *blocklists_named(const struct blocklists *lists, const char *name);
void blocklists_call(struct blocklists *lists, control_fn *function, void *argument);
/* Has the workers use `content`, and frees the one before. */
void blocklists_install(struct blocklists *lists, struct kept_blocklist *list,
			struct content *content);
/* Makes the list's log `bytes`, or appends them. */
bool blocklists_save(struct blocklists *lists, const struct kept_blocklist *list,
		     const log_bytes *bytes, bool replaces, struct error *error);
