#include "api/routes/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { READ_AHEAD = 64 << 10, DAMAGE_SEARCH_SIZE = 16 << 20 };

bool stream_push(struct stream **top, const struct stream_type *type, struct error *error)
{
	struct stream *stream = calloc(1, sizeof(*stream) + type->state_size);
	char *buffer = calloc(1, 1);

	if (!stream || !buffer) {
		free(stream);
		free(buffer);
		return error_no_memory(error);
	}
	stream->buffer = stream->next = stream->end = buffer;
	stream->type = type;
	stream->below = *top;
	*top = stream;
	return true;
}

void stream_close(struct stream *stream)
{
	while (stream) {
		struct stream *below = stream->below;
		if (stream->type->release)
			stream->type->release(stream);
		free(stream->buffer);
		free(stream);
		stream = below;
	}
}

/* Moves the unread bytes to the start of a buffer that holds at least `capacity`. */
static bool make_room(struct stream *stream, size_t capacity)
{
	size_t unread = stream_unread(stream);

	memmove(stream->buffer, stream->next, unread + 1);
	char *larger = capacity > stream->capacity ? realloc(stream->buffer, capacity + 1) : NULL;
	if (larger) {
		stream->buffer = larger;
		stream->capacity = capacity;
	}
	stream->next = stream->buffer;
	stream->end = stream->buffer + unread;
	return stream->capacity >= capacity;
}

bool stream_need(struct stream *stream, size_t size, struct error *error)
{
	if (stream_unread(stream) >= size || stream->ended)
		return true;
	if (!make_room(stream, size + READ_AHEAD))
		return error_no_memory(error);
	while (stream_unread(stream) < size && !stream->ended) {
		ssize_t got = stream->type->produce(
			stream, stream->end, stream->capacity - stream_unread(stream), error);
		if (got < 0) {
			stream->failed = true;
			return false;
		}
		stream->ended = got == 0;
		stream->produced += got;
		stream->end += got;
		*stream->end = '\0';
	}
	return true;
}

bool stream_starts_with(const struct stream *stream, const char *bytes, size_t size)
{
	return stream_unread(stream) >= size && memcmp(stream->next, bytes, size) == 0;
}

bool stream_take_line(struct stream *stream, size_t limit, char **line, struct error *error)
{
	size_t length = strcspn(stream->next, "\r\n");
	char *end = stream->next + length;

	if (!*end && end < stream->end)
		return error_invalid(error, "this is not text: it has a NUL byte");
	if (length > limit)
		return error_fail(error, ERROR_LIMIT, "the line is over the limit of %zu bytes",
				  limit);
	*line = stream->next;
	stream->next = end + (end < stream->end) + (end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	return true;
}

/* Damaged compressed data can come out as nonsense well before its checksum gives the cause. */
static void look_for_damage(struct stream *stream, struct error *error)
{
	uint64_t enough = stream->produced + DAMAGE_SEARCH_SIZE;
	struct error damage;

	while (stream->below && !stream->failed && !stream->ended && stream->produced < enough) {
		stream->next = stream->end;
		if (stream_need(stream, 1, &damage))
			continue;
		if (stream->failed)
			*error = damage;
		return;
	}
}

void stream_blame(struct stream *stream, const char *name, uint32_t line, struct error *error)
{
	if (stream && error->kind == ERROR_INVALID)
		look_for_damage(stream, error);
	if (!stream || stream->failed)
		line = 0;
	if (name && line)
		error_prepend(error, "%s:%u: ", name, line);
	else if (name)
		error_prepend(error, "%s: ", name);
	else if (line)
		error_prepend(error, "line %u: ", line);
}

static void report_errno(struct error *error)
{
	error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM, "cannot be read: %m");
}

static ssize_t read_file(struct stream *stream, char *out, size_t room, struct error *error)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(*(int *)stream->state, out, room));

	if (got < 0)
		report_errno(error);
	return got;
}

static void close_file(struct stream *stream)
{
	close(*(int *)stream->state);
}

struct stream *stream_open_file(const char *path, struct error *error)
{
	static const struct stream_type type = {sizeof(int), read_file, close_file};
	struct stream *stream = NULL;
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		report_errno(error);
	else if (stream_push(&stream, &type, error))
		*(int *)stream->state = fd;
	else
		close(fd);
	return stream;
}

struct memory {
	const char *data;
	size_t size;
};

static ssize_t read_memory(struct stream *stream, char *out, size_t room, struct error *error)
{
	const struct memory *memory = (struct memory *)stream->state;
	size_t size = MIN(room, memory->size - stream->produced);

	(void)error;
	if (size)
		memcpy(out, memory->data + stream->produced, size);
	return (ssize_t)size;
}

struct stream *stream_open_memory(const void *data, size_t size, struct error *error)
{
	static const struct stream_type type = {sizeof(struct memory), read_memory, NULL};
	struct stream *stream = NULL;

	if (stream_push(&stream, &type, error))
		*(struct memory *)stream->state = (struct memory){data, size};
	return stream;
}
