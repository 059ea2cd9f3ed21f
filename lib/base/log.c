#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void log_write(enum log_level level, const char *format, ...)
{
	static const char *const labels[] = {
		[LEVEL_ERROR] = "error: ", [LEVEL_WARNING] = "warning: ", [LEVEL_INFO] = ""};
	char line[4096];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_sanitize(line);
	fprintf(stderr, "%s: %s%s\n", program_invocation_short_name, labels[level], line);
}
