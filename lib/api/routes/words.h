/*
 * Splits a route line into words, in place. Commas, semicolons and quotes separate words as blanks
 * do, which makes a spreadsheet's row a line like any other. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start from {.rest = text}. */
struct words {
	char *rest;
	bool continued; /* a backslash follows the last word taken */
};

/* The next word, or NULL. Comments are left out. */
char *words_next(struct words *words);

/* Whether `text` would be read as exactly one word. */
bool words_is_one(const char *text);

/* Whether `word`, in any case, is the lower-case `keyword`. Unlike strcasecmp, it is inlined. */
static inline bool word_is(const char *word, const char *keyword)
{
	for (; *keyword; word++, keyword++)
		if ((*word >= 'A' && *word <= 'Z' ? *word - 'A' + 'a' : *word) != *keyword)
			return false;
	return !*word;
}

/* The same for a list that ends with NULL. */
bool word_is_among(const char *word, const char *const *keywords);
