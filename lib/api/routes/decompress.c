#include "api/routes/decompress.h"

#include <archive.h>
#include <errno.h>
#include <string.h>

#include "base/array.h"

enum {
	LONGEST_MAGIC = 6,
	RATIO_FREE_SIZE = 32 << 20, /* up to here, data may expand by any ratio */
};

static const uint64_t MAX_SIZE = 64ULL << 30;

static const struct compression {
	const char *name;
	const char *magic; /* '?' stands for any byte */
	int (*enable)(struct archive *archive);
	unsigned max_ratio;
} compressions[] = {
	{"gzip", "\x1f\x8b", archive_read_support_filter_gzip, 250},
	/* "BZh" alone is also how an MRT timestamp of April 2005 begins. */
	{"bzip2", "BZh?1", archive_read_support_filter_bzip2, 2000},
	{"bzip2", "BZh?\x17", archive_read_support_filter_bzip2, 2000},
	{"xz", "\3757zXZ", archive_read_support_filter_xz, 2000},
	{"zstd", "\x28\xb5\x2f\xfd", archive_read_support_filter_zstd, 2000},
	{"zstd", "?\x2a\x4d\x18", archive_read_support_filter_zstd, 2000}, /* a skippable frame */
};

struct decompressor {
	const struct compression *compression;
	struct archive *archive;
	struct error *error; /* where a failure of the stream below goes */
};

static bool has_magic(const struct stream *stream, const char *magic)
{
	for (size_t i = 0; magic[i]; i++)
		if (i == stream_unread(stream) || (magic[i] != '?' && magic[i] != stream->next[i]))
			return false;
	return true;
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **data)
{
	struct stream *stream = context, *below = stream->below;

	(void)archive;
	if (!stream_need(below, 1, ((struct decompressor *)stream->state)->error))
		return -1;
	size_t size = stream_unread(below);
	*data = below->next;
	below->next = below->end;
	return (la_ssize_t)size;
}

static bool refuse_damage(struct stream *stream, struct error *error)
{
	const struct decompressor *state = (struct decompressor *)stream->state;

	if (stream->below->failed)
		return false;
	if (archive_errno(state->archive) == ENOMEM)
		return error_no_memory(error);
	return error_invalid(error, "the %s data is cut off or damaged; fetch the file again",
			     state->compression->name);
}

static bool check_growth(const struct compression *compression, uint64_t packed, uint64_t unpacked,
			 struct error *error)
{
	if (unpacked > MAX_SIZE)
		return error_fail(error, ERROR_LIMIT, "over the limit of %u GiB when decompressed",
				  (unsigned)(MAX_SIZE >> 30));
	if (unpacked > RATIO_FREE_SIZE && unpacked / compression->max_ratio > packed)
		return error_fail(error, ERROR_LIMIT,
				  "the %s data expands over the limit of %u times its size; if it "
				  "really holds routes, load it decompressed",
				  compression->name, compression->max_ratio);
	return true;
}

static ssize_t unpack(struct stream *stream, char *out, size_t room, struct error *error)
{
	struct decompressor *state = (struct decompressor *)stream->state;

	state->error = error;
	ssize_t got = archive_format(state->archive) == ARCHIVE_FORMAT_EMPTY
			      ? 0
			      : archive_read_data(state->archive, out, room);
	uint64_t packed = archive_filter_bytes(state->archive, -1);
	/* libarchive stops without a word at a further member whose header is not whole. */
	if (got < 0 || (got == 0 && packed != stream->below->produced)) {
		refuse_damage(stream, error);
		return -1;
	}
	return check_growth(state->compression, packed, stream->produced + got, error) ? got : -1;
}

static void release(struct stream *stream)
{
	archive_read_free(((struct decompressor *)stream->state)->archive);
}

static bool start(struct stream *stream, const struct compression *compression, struct error *error)
{
	struct archive *archive = archive_read_new();
	struct archive_entry *entry;

	*(struct decompressor *)stream->state = (struct decompressor){compression, archive, error};
	if (!archive || archive_read_support_format_raw(archive) != ARCHIVE_OK ||
	    archive_read_support_format_empty(archive) != ARCHIVE_OK)
		return error_no_memory(error);
	/* A mere warning means that libarchive would run an external program. */
	if (compression->enable(archive) != ARCHIVE_OK)
		return error_fail(error, ERROR_SYSTEM,
				  "this system's libarchive lacks %s; decompress the file first",
				  compression->name);
	if (archive_read_open(archive, stream, NULL, feed_archive, NULL) != ARCHIVE_OK ||
	    archive_read_next_header(archive, &entry) < ARCHIVE_OK ||
	    archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
		return refuse_damage(stream, error);
	return true;
}

bool decompress_push(struct stream **top, struct error *error)
{
	static const struct stream_type type = {sizeof(struct decompressor), unpack, release};

	if (!stream_need(*top, LONGEST_MAGIC, error))
		return false;
	for (size_t i = 0; i < COUNT_OF(compressions); i++)
		if (has_magic(*top, compressions[i].magic))
			return stream_push(top, &type, error) &&
			       start(*top, &compressions[i], error);
	return true;
}
