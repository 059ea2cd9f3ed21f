#include "api/routes/unicode.h"

#include <errno.h>
#include <iconv.h>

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

static bool push_converter(struct stream **top, const char *encoding, struct error *error)
{
	static const struct stream_type type = {sizeof(iconv_t), convert, release};
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return error_fail(error, ERROR_SYSTEM,
				  "this system cannot convert %s; save the file as UTF-8",
				  encoding);
	(*top)->next += 2;
	if (!stream_push(top, &type, error)) {
		iconv_close(converter);
		return false;
	}
	*(iconv_t *)(*top)->state = converter;
	return true;
}

bool unicode_push(struct stream **top, struct error *error)
{
	if (!stream_need(*top, LONGEST_CHARACTER, error))
		return false;
	if (stream_starts_with(*top, "\xff\xfe", 2))
		return push_converter(top, "UTF-16LE", error);
	if (stream_starts_with(*top, "\xfe\xff", 2))
		return push_converter(top, "UTF-16BE", error);
	if (stream_starts_with(*top, "\xef\xbb\xbf", 3))
		(*top)->next += 3;
	return true;
}
