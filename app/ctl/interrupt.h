/* In the shell, Ctrl-C ends the line or the command instead of the program. */
#pragma once

#include <signal.h>

/* Whoever waits must look at it. The shell clears it. */
extern volatile sig_atomic_t interrupted;

void interrupt_catch(void);
