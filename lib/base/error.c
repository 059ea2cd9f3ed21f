#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

__attribute__((format(printf, 3, 0))) static void write_at(struct error *error, size_t offset,
							   const char *format, va_list arguments)
{
	vsnprintf(error->text + offset, sizeof(error->text) - offset, format, arguments);
	text_sanitize(error->text);
}

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
{
	va_list arguments;

	error->kind = kind;
	va_start(arguments, format);
	write_at(error, 0, format, arguments);
	va_end(arguments);
}

void error_append(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_at(error, strlen(error->text), format, arguments);
	va_end(arguments);
}

void error_prepend(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	write_at(error, 0, format, arguments);
	va_end(arguments);
	error_append(error, "%s", cause.text);
}
