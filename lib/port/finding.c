#include "port/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define APPEND(buffer, format)                                                                     \
	do {                                                                                       \
		size_t used = strlen(buffer);                                                      \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(buffer + used, sizeof(buffer) - used, format, arguments);                \
		va_end(arguments);                                                                 \
	} while (0)

struct finding finding_make(enum severity severity, const char *format, ...)
{
	struct finding finding = {.severity = severity};

	APPEND(finding.text, format);
	return finding;
}

void finding_append(struct finding *finding, const char *format, ...)
{
	APPEND(finding->text, format);
}

void finding_add_command(struct finding *finding, const char *format, ...)
{
	size_t length = strlen(finding->command);

	if (length)
		snprintf(finding->command + length, sizeof(finding->command) - length, " && ");
	APPEND(finding->command, format);
}

void finding_add_boot_arguments(struct finding *finding, const char *name, const char *arguments)
{
	finding_add_command(finding,
			    "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX %s\"' "
			    "> /etc/default/grub.d/hopd-%s.cfg && update-grub # then reboot",
			    arguments, name);
}

bool finding_passes(struct finding finding, enum error_kind kind, struct error *error)
{
	return finding.severity != SEVERITY_FAULT ||
	       error_fail(error, kind, "%s%s%s", finding.text, finding.command[0] ? "; run: " : "",
			  finding.command);
}
