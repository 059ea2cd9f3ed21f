#include "api/routes/unicode.h"

#include <errno.h>

#include "base/text.h"

enum { LONGEST_CHARACTER = 4 };

static ssize_t convert(struct stream *stream, char *out, size_t room, struct error *error)
{
	struct stream *below = stream->below;
	char *end = out;

	if (!stream_need(below, LONGEST_CHARACTER, error))
		return -1;
	size_t left = stream_unread(below);
	if (!left)
		return 0;
	/* Whatever stops the conversion early stops the next call at its first character. */
	iconv(*(iconv_t *)stream->state, &below->next, &left, &end, &room);
	if (end > out)
		return end - out;
	error_set(error, ERROR_INVALID, "the UTF-16 text is %s",
		  errno == EINVAL ? "cut off" : "damaged");
	return -1;
}

static void release(struct stream *stream)
{
	iconv_close(*(iconv_t *)stream->state);
}

bool unicode_push(struct stream **top, struct error *error)
{
	static const struct stream_type type = {sizeof(iconv_t), convert, release};
	struct text_encoding encoding;

	if (!stream_need(*top, LONGEST_CHARACTER, error) ||
	    !text_find_encoding((*top)->next, stream_unread(*top), &encoding, error))
		return false;
	(*top)->next += encoding.mark_size;
	if (!encoding.is_utf16)
		return true;
	if (!stream_push(top, &type, error)) {
		iconv_close(encoding.converter);
		return false;
	}
	*(iconv_t *)(*top)->state = encoding.converter;
	return true;
}
