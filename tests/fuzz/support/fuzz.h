/*
 * What a fuzz target defines, and what it may use. The same target links with libfuzzer.c, for
 * runs that coverage guides, or with seeded.c, for short ones that repeat exactly.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/addr.h"
#include "base/array.h"

/* Once: sets up what all inputs share, and calls fuzz_seed for each input to start from. */
void fuzz_start(void);

/* Takes any bytes, and aborts if a property does not hold. */
void fuzz_one(const uint8_t *data, size_t size);

void fuzz_seed(const void *data, size_t size);

#define require(condition, ...)                                                                    \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: ", __FILE__, __LINE__);                            \
			fprintf(stderr, __VA_ARGS__);                                              \
			fputc('\n', stderr);                                                       \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* It must be what error.h promises: one line of UTF-8. */
void require_sound_error(const struct error *error);

/* To be freed. It ends where the input does, or at a NUL in it. */
char *fuzz_text(const uint8_t *data, size_t size);

/* To be freed, and followed by a NUL. */
char *fuzz_read_file(const char *path, size_t *size);

/* For each of the project's files that match. */
void fuzz_each_file(const char *pattern, void (*take)(const char *text, size_t size));

/* Makes a seed of each stretch of the manual between `opening` and `closing`. */
void fuzz_seed_from_docs(const char *opening, const char *closing);

/* An input may be a sequence of pieces. A mark parts them, so a change to one spares the rest. */
struct piece {
	const uint8_t *data;
	size_t size;
};

/* Takes the next piece off `rest`. False if there is none. */
bool fuzz_next_piece(struct piece *rest, struct piece *piece);

/* These put a seed together. Blanks in `hex` are skipped. */
void seed_add(const void *data, size_t size);
void seed_add_hex(const char *hex);
void seed_add_number(uint32_t number, size_t size); /* big-endian */
void seed_end_piece(void);
void seed_finish(void);

size_t hex_size(const char *hex);
