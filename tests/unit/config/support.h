/* Config tests run in a scratch folder, and their config is hopd.yaml there. */
#pragma once

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "api/config/config.h"

/* One line that makes a config complete. */
#define WAN "interfaces: [{name: wan, device: net_null0, addresses: [192.0.2.1/24]}]\n"

#define run_in_scratch_folder(tests) cmocka_run_group_tests(tests, scratch_enter, scratch_leave)

#define assert_all_refused(refusals)                                                               \
	for (size_t i = 0; i < COUNT_OF(refusals); i++)                                            \
	assert_refused((refusals)[i].text, (refusals)[i].message)

struct refusal {
	const char *text, *message;
};

extern char scratch_folder[PATH_MAX];

int scratch_enter(void **state);
int scratch_leave(void **state);

/* Formats into a buffer that the next call reuses. */
const char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

void write_file(const char *name, const char *data, size_t size);

/* These fail the test if the config or its routes are refused. */
struct config *accept_file(const char *path);
struct config *accept_text(const char *text);

/* These fail it unless the config or its routes are refused with exactly this message. */
void assert_file_refused(const char *path, const char *message);
void assert_refused(const char *text, const char *message);

/* JSON is given with single quotes in place of double ones. */
json_t *json_of(const char *text);
void assert_json(const json_t *value, const char *expected);
