/* The shell's line editor, with history and completion. */
#pragma once

#include "endpoint.h"

void prompt_start(const struct endpoint *endpoint);

/* The next line, which the caller frees; NULL at the end of input. */
char *prompt_read(void);
