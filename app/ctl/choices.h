/* The words that may come next on a command line, and which of them a typed word means. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { MAX_CHOICES = 48 };

struct choice {
	const char *const *names; /* the name, then its synonyms, then NULL */
	int meaning;
};

struct choices {
	struct choice items[MAX_CHOICES];
	size_t count;
};

void choices_add(struct choices *choices, const char *const *names, int meaning);

/* The choice that `word` spells out, or NULL. */
const struct choice *choices_exact(const struct choices *choices, const char *word);

/* The choices that `word` could abbreviate, each under the name that it starts. */
struct choices choices_starting(const struct choices *choices, const char *word);

/* The name that `word` is likely a typo of, or NULL. */
const char *choices_suggest(const struct choices *choices, const char *word);

/* Appends "a, b or c". */
void choices_list(const struct choices *choices, struct error *error);
