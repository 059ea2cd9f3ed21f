/* Turns the outcome of reading routes into text, so that a test is an input and a string. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "api/routes/route_input.h"

struct bytes {
	size_t size;
	uint8_t data[1 << 18];
};

void bytes_add(struct bytes *bytes, const void *data, size_t size);
/* Blanks between bytes are skipped. */
void bytes_add_hex(struct bytes *bytes, const char *hex);

struct ip_addr address(const char *text);

/*
 * The sealed batch as route lines joined by "; ", or "error: " and the error. A withdrawal starts
 * with "del", or with "del*" if it is for any metric. Valid until the next call.
 */
const char *outcome(const void *data, size_t size, struct route_input input);

struct example {
	const char *input;
	const char *outcome; /* for an error, only its start */
};

void expect_outcome(const char *actual, const char *expected);
void expect_examples(const struct example *examples, size_t count, struct route_input input);

#define EXPECT_EXAMPLES(examples, ...)                                                             \
	expect_examples(examples, COUNT_OF(examples), (struct route_input){__VA_ARGS__})

#define TEST(name) static void name(void **state __attribute__((unused)))
