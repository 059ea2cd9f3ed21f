/* The options, which may stand anywhere among a command's words. */
#pragma once

#include "base/array.h"
#include "choices.h"

enum option_id {
	OPTION_SOCKET,
	OPTION_URL,
	OPTION_TOKEN_FILE,
	OPTION_CACERT,
	OPTION_JSON,
	OPTION_HELP,
	OPTION_VERSION,
	OPTION_COMPLETE,
	OPTION_COUNT
};

struct option_description {
	const char *names[2];
	char letter;
	const char *placeholder; /* NULL if it takes no value */
	const char *help;	 /* NULL if it is not for people */
	bool takes_path;
};

extern const struct option_description option_descriptions[OPTION_COUNT];

/* Points into the arguments. */
struct options {
	const char *values[OPTION_COUNT]; /* NULL if not given */
	enum option_id unfinished;	  /* lacks its value; OPTION_COUNT if none does */
	ARRAY(const char *) words;	  /* all else */
};

/* Reads all that it can even if it fails. Either way, options_free must follow. */
bool options_parse(struct options *options, int count, const char *const *arguments,
		   struct error *error);
void options_free(struct options *options);

struct choices options_choices(void);
