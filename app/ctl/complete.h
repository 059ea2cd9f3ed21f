/* Completion, for hopctl's own shell and for bash. */
#pragma once

#include "endpoint.h"

struct completions {
	ARRAY(char *) words;
	bool is_path; /* the caller knows better how to complete those */
};

/*
 * What the last word of `text`, which may be empty, can become. Names are asked of the hopd at
 * `endpoint` or, if that is NULL, of the one that the options in `text` name.
 */
struct completions complete(const char *text, const struct endpoint *endpoint);
void completions_free(struct completions *completions);

/* For completion.sh: a word a line, or "<path>". `command_line` starts with the program's name. */
void complete_for_bash(const char *command_line);
