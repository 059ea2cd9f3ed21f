/* Commands from standard input: edited at a prompt, or line by line from a pipe or file. */
#pragma once

#include "session.h"

/* Returns the exit status, which for a script is the worst of its commands'. */
int shell_run(struct session *session);
