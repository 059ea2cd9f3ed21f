/* What a look at the machine found. `hopd --doctor` prints it; a failed start quotes it. */
#pragma once

#include "base/error.h"

enum severity {
	SEVERITY_FINE,
	SEVERITY_ADVICE, /* hopd forwards, but slower or less safely than it could */
	SEVERITY_FAULT,	 /* a port does not start */
};

struct finding {
	enum severity severity;
	char text[768];
	char command[1024]; /* for a root shell; empty if no command mends it */
};

struct finding finding_make(enum severity severity, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#define finding_fine(...) finding_make(SEVERITY_FINE, __VA_ARGS__)
#define finding_advice(...) finding_make(SEVERITY_ADVICE, __VA_ARGS__)
#define finding_fault(...) finding_make(SEVERITY_FAULT, __VA_ARGS__)

void finding_append(struct finding *finding, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds a command, which runs if those before it succeed. */
void finding_add_command(struct finding *finding, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds the commands that give Linux `arguments` from the next boot on. `name` names their file. */
void finding_add_boot_arguments(struct finding *finding, const char *name, const char *arguments);

/* False, with the text and the command in `error`, for a fault. */
bool finding_passes(struct finding finding, enum error_kind kind, struct error *error);
