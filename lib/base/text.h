/* Handling of words that users wrote. Any thread. */
#pragma once

#include <iconv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* What a byte-order mark at the start of a text, or the lack of one, says. */
struct text_encoding {
	size_t mark_size;
	bool is_utf16;
	iconv_t converter; /* from UTF-16 to UTF-8, which the caller closes */
};

bool text_find_encoding(const char *data, size_t size, struct text_encoding *encoding,
			struct error *error);

/* A UTF-8 copy, ending in a NUL and to be freed, of text that may have a byte-order mark. */
char *text_decode(const char *data, size_t *size, struct error *error);

/* Replaces control characters and broken UTF-8 with '?', so that text stays one harmless line. */
void text_sanitize(char *text);

/* Reads a whole word of decimal digits that is at most `max`. */
bool text_to_number(const char *word, uint64_t max, uint64_t *number);

/* Finds the known word that a mistyped one most likely means. Start from {.typed = word}. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL until a word has been offered */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *known);

/* Whether `best` is near enough to be called a typo. */
bool suggestion_is_close(const struct suggestion *suggestion);
