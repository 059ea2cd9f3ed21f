/* Splits a line into words, with quotes, backslashes and # comments as in sh. */
#pragma once

#include <histedit.h>
#include <stdbool.h>

struct line {
	Tokenizer *tokenizer;
	const char **words;
	int count;
};

/* False if a quote is left open. Either way, line_free must follow. */
bool line_split(struct line *line, const char *text);
void line_free(struct line *line);
