/* Runs commands, one from the arguments or many from the shell, and reports their failures. */
#pragma once

#include "client.h"

enum { EXIT_USAGE = 2 };

struct session {
	struct client client;
	bool json;
	bool in_shell;	    /* so standard input is taken */
	size_t line_number; /* of a script, for errors; otherwise 0 */
};

/* Returns the exit status. */
int session_run(struct session *session, const struct options *options);

/* Prints the error, and returns `exit_status`. */
int session_fail(const struct session *session, const struct options *options, int exit_status,
		 struct error *error);
