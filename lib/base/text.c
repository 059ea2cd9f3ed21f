#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_COMPARED = 48 };

static bool starts_with(const char *data, size_t size, const char *mark)
{
	return size >= strlen(mark) && memcmp(data, mark, strlen(mark)) == 0;
}

bool text_find_encoding(const char *data, size_t size, struct text_encoding *encoding,
			struct error *error)
{
	bool is_big_endian = starts_with(data, size, "\xfe\xff");

	if (!is_big_endian && !starts_with(data, size, "\xff\xfe")) {
		*encoding = (struct text_encoding){
			.mark_size = starts_with(data, size, "\xef\xbb\xbf") ? 3 : 0};
		return true;
	}
	*encoding = (struct text_encoding){
		2, true, iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE")};
	return (intptr_t)encoding->converter != -1 ||
	       error_fail(error, ERROR_SYSTEM,
			  "this system cannot convert UTF-16; save the text as UTF-8");
}

char *text_decode(const char *data, size_t *size, struct error *error)
{
	size_t room = *size / 2 * 3; /* two bytes of UTF-16 may take three */
	char *text = calloc(room + 3, 1), *end = text;
	struct text_encoding encoding;

	if (!text) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	if (!text_find_encoding(data, *size, &encoding, error)) {
		free(text);
		return NULL;
	}
	*size -= encoding.mark_size;
	if (!encoding.is_utf16)
		return *size ? memcpy(text, data + encoding.mark_size, *size) : text;
	char *in = (char *)data + encoding.mark_size;
	bool is_whole = iconv(encoding.converter, &in, size, &end, &room) != (size_t)-1;
	iconv_close(encoding.converter);
	*size = end - text;
	if (is_whole)
		return text;
	free(text);
	error_set(error, ERROR_INVALID, "the text is broken UTF-16; save it as UTF-8");
	return NULL;
}

/* The length of the printable character at `s`, or 0 (RFC 3629, section 4). */
static size_t printable_length(const unsigned char *s)
{
	static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};

	if (s[0] < 0x80)
		return s[0] >= ' ' && s[0] != 0x7f;
	if (s[0] < 0xc2 || s[0] > 0xf4)
		return 0;
	size_t length = 2 + (s[0] >= 0xe0) + (s[0] >= 0xf0);
	uint32_t code = s[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (s[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	bool ends_line = code == 0x2028 || code == 0x2029;
	return code >= lowest[length] && code <= 0x10ffff && !surrogate && !ends_line ? length : 0;
}

void text_sanitize(char *text)
{
	while (*text) {
		size_t length = printable_length((const unsigned char *)text);
		if (length)
			text += length;
		else
			*text++ = '?';
	}
}

bool text_to_number(const char *word, uint64_t max, uint64_t *number)
{
	uint64_t value = 0;

	do {
		unsigned digit = (unsigned)*word - '0';
		if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, digit, &value) || value > max)
			return false;
	} while (*++word);
	*number = value;
	return true;
}

/* Edits that turn one word into the other, where swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
	uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {0};

	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			best = MIN(best, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *known)
{
	size_t distance = edit_distance(suggestion->typed, known);

	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = known;
		suggestion->distance = distance;
	}
}

bool suggestion_is_close(const struct suggestion *suggestion)
{
	return suggestion->best && suggestion->distance <= 1 + strlen(suggestion->best) / 4;
}
