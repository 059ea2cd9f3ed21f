/*
 * A failure, worded for the operator: what was wrong, where, and what to do. A function that can
 * fail takes one last and returns false or NULL. The text is always one line of valid UTF-8.
 */
#pragma once

#include <stdbool.h>

enum error_kind {
	ERROR_INVALID,	 /* the input is wrong */
	ERROR_NOT_FOUND, /* it names something that does not exist */
	ERROR_CONFLICT,	 /* it cannot be done in the router's present state */
	ERROR_LIMIT,	 /* it exceeds a documented limit */
	ERROR_EXHAUSTED, /* memory or disk has run out */
	ERROR_SYSTEM,	 /* a device or the operating system refused */
};

struct error {
	enum error_kind kind;
	char text[2048];
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Puts the place, such as "routes.txt:812: ", before the text. */
void error_prepend(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void error_append(struct error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* For `return error_fail(...)`. */
#define error_fail(error, ...) (error_set(error, __VA_ARGS__), false)
#define error_invalid(error, ...) error_fail(error, ERROR_INVALID, __VA_ARGS__)
#define error_no_memory(error) error_fail(error, ERROR_EXHAUSTED, "out of memory")
