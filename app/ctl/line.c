#include "line.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"

static bool split_start(struct line *line, const char *text, size_t length)
{
	char *start = strndup(text, length);

	need_memory(start);
	tok_reset(line->tokenizer);
	bool whole = tok_str(line->tokenizer, start, &line->count, &line->words) == 0;
	free(start);
	return whole;
}

bool line_split(struct line *line, const char *text)
{
	*line = (struct line){.tokenizer = tok_init(" \t\r\n")};
	need_memory(line->tokenizer);
	/* A # starts a comment if it starts a word, and what precedes it leaves no quote open. */
	for (const char *mark = text; (mark = strchr(mark, '#')); mark++)
		if ((mark == text || isblank((unsigned char)mark[-1])) &&
		    split_start(line, text, mark - text))
			return true;
	return split_start(line, text, strcspn(text, "\r\n"));
}

void line_free(struct line *line)
{
	tok_end(line->tokenizer);
}
