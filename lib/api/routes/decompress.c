#include "api/routes/decompress.h"

#include <archive.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/array.h"

enum {
	LONGEST_MAGIC = 6,
	GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way of asking for gzip's header and trailer */
	RATIO_FREE_SIZE = 32 << 20,	   /* up to here, data may expand by any ratio */
};

static const uint64_t MAX_SIZE = 64ULL << 30;

static const struct compression {
	const char *name;
	const char *magic; /* '?' stands for any byte */
	int (*enable_filter)(struct archive *archive);
	unsigned max_ratio;
} compressions[] = {
	/* Left to zlib, since libarchive does not verify gzip's CRC. */
	{"gzip", "\x1f\x8b", NULL, 250},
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
	z_stream gzip;
	bool in_gzip_member;
};

static struct decompressor *state_of(struct stream *stream)
{
	return (struct decompressor *)stream->state;
}

static bool has_magic(const struct stream *stream, const char *magic)
{
	for (size_t i = 0; magic[i]; i++)
		if (i == stream_unread(stream) || (magic[i] != '?' && magic[i] != stream->next[i]))
			return false;
	return true;
}

/* Returns -1, as `produce` does when it fails. */
static ssize_t refuse(struct stream *stream, bool out_of_memory, struct error *error)
{
	if (out_of_memory)
		error_set(error, ERROR_EXHAUSTED, "out of memory");
	else if (!stream->below->failed)
		error_set(error, ERROR_INVALID,
			  "the file is cut off, or its %s data is damaged; fetch it again",
			  state_of(stream)->compression->name);
	return -1;
}

/* Returns `got` more bytes, made from `packed` in all, unless that breaks a limit. */
static ssize_t limit_growth(struct stream *stream, uint64_t packed, ssize_t got,
			    struct error *error)
{
	const struct compression *compression = state_of(stream)->compression;
	uint64_t unpacked = stream->produced + got;

	if (unpacked > MAX_SIZE)
		error_set(error, ERROR_LIMIT, "over the limit of %u GiB when decompressed",
			  (unsigned)(MAX_SIZE >> 30));
	else if (unpacked > RATIO_FREE_SIZE && unpacked / compression->max_ratio > packed)
		error_set(error, ERROR_LIMIT,
			  "the %s data expands over the limit of %u times its size; if it "
			  "really holds routes, load it decompressed",
			  compression->name, compression->max_ratio);
	else
		return got;
	return -1;
}

static ssize_t unpack_gzip(struct stream *stream, char *out, size_t room, struct error *error)
{
	struct decompressor *state = state_of(stream);
	struct stream *below = stream->below;
	z_stream *gzip = &state->gzip;

	gzip->next_out = (Bytef *)out;
	gzip->avail_out = room;
	while (gzip->avail_out == room) {
		if (!stream_need(below, 1, error))
			return -1;
		if (!stream_unread(below) && !state->in_gzip_member)
			return 0;
		gzip->next_in = (Bytef *)below->next;
		gzip->avail_in = stream_unread(below);
		int result = inflate(gzip, Z_NO_FLUSH);
		below->next = (char *)gzip->next_in;
		state->in_gzip_member = result != Z_STREAM_END;
		if (result == Z_STREAM_END)
			result = inflateReset(gzip);
		if (result != Z_OK)
			return refuse(stream, result == Z_MEM_ERROR, error);
	}
	return limit_growth(stream, below->produced - stream_unread(below),
			    (char *)gzip->next_out - out, error);
}

static void release_gzip(struct stream *stream)
{
	inflateEnd(&state_of(stream)->gzip);
}

static bool push_gzip(struct stream **top, const struct compression *compression,
		      struct error *error)
{
	static const struct stream_type type = {sizeof(struct decompressor), unpack_gzip,
						release_gzip};

	if (!stream_push(top, &type, error))
		return false;
	state_of(*top)->compression = compression;
	return inflateInit2(&state_of(*top)->gzip, GZIP_WINDOW_BITS) == Z_OK ||
	       error_no_memory(error);
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **data)
{
	struct stream *stream = context, *below = stream->below;

	(void)archive;
	if (!stream_need(below, 1, state_of(stream)->error))
		return -1;
	size_t size = stream_unread(below);
	*data = below->next;
	below->next = below->end;
	return (la_ssize_t)size;
}

static ssize_t unpack_archive(struct stream *stream, char *out, size_t room, struct error *error)
{
	struct archive *archive = state_of(stream)->archive;

	state_of(stream)->error = error;
	ssize_t got = archive_format(archive) == ARCHIVE_FORMAT_EMPTY
			      ? 0
			      : archive_read_data(archive, out, room);
	uint64_t packed = archive_filter_bytes(archive, -1);
	/* libarchive stops without a word at a further member whose header is not whole. */
	if (got < 0 || (got == 0 && packed != stream->below->produced))
		return refuse(stream, archive_errno(archive) == ENOMEM, error);
	return limit_growth(stream, packed, got, error);
}

static void release_archive(struct stream *stream)
{
	archive_read_free(state_of(stream)->archive);
}

static bool push_archive(struct stream **top, const struct compression *compression,
			 struct error *error)
{
	static const struct stream_type type = {sizeof(struct decompressor), unpack_archive,
						release_archive};
	struct archive_entry *entry;

	if (!stream_push(top, &type, error))
		return false;
	struct archive *archive = archive_read_new();
	*state_of(*top) = (struct decompressor){
		.compression = compression, .archive = archive, .error = error};
	if (!archive || archive_read_support_format_raw(archive) != ARCHIVE_OK ||
	    archive_read_support_format_empty(archive) != ARCHIVE_OK)
		return error_no_memory(error);
	/* A mere warning means that libarchive would run an external program. */
	if (compression->enable_filter(archive) != ARCHIVE_OK)
		return error_fail(error, ERROR_SYSTEM,
				  "this system's libarchive lacks %s; decompress the file first",
				  compression->name);
	if (archive_read_open(archive, *top, NULL, feed_archive, NULL) != ARCHIVE_OK ||
	    archive_read_next_header(archive, &entry) < ARCHIVE_OK ||
	    archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE) {
		refuse(*top, archive_errno(archive) == ENOMEM, error);
		return false;
	}
	/* Its filters are the file's and one for each layer. Inner layers would escape the limits.
	 */
	return archive_filter_count(archive) == 2 ||
	       error_invalid(error, "the file is compressed twice; decompress it once");
}

bool decompress_push(struct stream **top, struct error *error)
{
	if (!stream_need(*top, LONGEST_MAGIC, error))
		return false;
	for (size_t i = 0; i < COUNT_OF(compressions); i++) {
		const struct compression *compression = &compressions[i];
		if (has_magic(*top, compression->magic))
			return compression->enable_filter ? push_archive(top, compression, error)
							  : push_gzip(top, compression, error);
	}
	return true;
}
