#include "api/routes/words.h"

#include <stdint.h>
#include <string.h>

#include "base/array.h"

enum byte_class { LETTER, SEPARATOR, COMMENT, END, MAYBE_SEPARATOR };

static const uint8_t classes[256] = {
	['\0'] = END,
	['#'] = COMMENT,
	['\t' ... '\r'] = SEPARATOR,
	[' '] = SEPARATOR,
	[','] = SEPARATOR,
	[';'] = SEPARATOR,
	['"'] = SEPARATOR,
	['\''] = SEPARATOR,
	['\\'] = SEPARATOR, /* `ip -oneline` prints it in place of a newline */
	[0xa0] = MAYBE_SEPARATOR,
	[0xc2] = MAYBE_SEPARATOR,
	[0xe2] = MAYBE_SEPARATOR,
	[0xef] = MAYBE_SEPARATOR,
};

/* What comes along unseen with text that is pasted, or joined from several files. */
static const char *const invisible_blanks[] = {
	"\xc2\xa0",	/* no-break space */
	"\xa0",		/* the same in Windows-1252 */
	"\xe2\x80\xaf", /* narrow no-break space */
	"\xe2\x80\x8b", /* zero-width space */
	"\xef\xbb\xbf", /* byte-order mark */
};

static enum byte_class class_of(const char *text)
{
	return classes[(uint8_t)*text];
}

static size_t invisible_length(const char *text)
{
	for (size_t i = 0; i < COUNT_OF(invisible_blanks); i++)
		if (strncmp(text, invisible_blanks[i], strlen(invisible_blanks[i])) == 0)
			return strlen(invisible_blanks[i]);
	return 0;
}

/* The length of the separator or comment that `text` starts with, or 0. */
static inline size_t gap_length(const char *text)
{
	enum byte_class class = class_of(text);

	if (class == MAYBE_SEPARATOR)
		return invisible_length(text);
	return class == COMMENT ? strcspn(text, "\r\n") : class == SEPARATOR;
}

static inline size_t word_length(const char *text)
{
	const char *end = text;

	while (class_of(end) == LETTER || (class_of(end) == MAYBE_SEPARATOR && !gap_length(end)))
		end++;
	return end - text;
}

static inline char *skip_gaps(struct words *words, char *text)
{
	for (size_t gap; (gap = gap_length(text)); text += gap)
		words->continued |= *text == '\\';
	return text;
}

char *words_next(struct words *words)
{
	char *word = skip_gaps(words, words->rest);

	if (!*word)
		return NULL;
	char *end = word + word_length(word);
	words->continued = false;
	words->rest = skip_gaps(words, end);
	*end = '\0';
	return word;
}

bool words_is_one(const char *text)
{
	return *text && !text[word_length(text)];
}

bool word_is_among(const char *word, const char *const *keywords)
{
	while (*keywords && !word_is(word, *keywords))
		keywords++;
	return *keywords != NULL;
}
