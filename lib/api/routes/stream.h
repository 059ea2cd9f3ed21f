/*
 * Bytes that are read through a window, so that input of any size takes little memory. Streams
 * stack: a file, its decompression, its conversion to UTF-8. One thread at a time.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct stream;

struct stream_type {
	size_t state_size;
	/* Writes up to `room` bytes. Returns how many, 0 at the end, or -1. */
	ssize_t (*produce)(struct stream *stream, char *out, size_t room, struct error *error);
	void (*release)(struct stream *stream); /* optional */
};

struct stream {
	/* The unread bytes, followed by a NUL. A reader advances `next`, and may change them. */
	char *next, *end;
	bool ended;  /* nothing follows `end` */
	bool failed; /* the last error is the stream's, not its reader's */
	uint64_t produced;
	char *buffer;
	size_t capacity;
	const struct stream_type *type;
	struct stream *below;
	_Alignas(uint64_t) char state[]; /* the type's; starts zeroed */
};

struct stream *stream_open_file(const char *path, struct error *error);
struct stream *stream_open_memory(const void *data, size_t size, struct error *error);

/* Puts a new stream on top of `*top`, which may be NULL. */
bool stream_push(struct stream **top, const struct stream_type *type, struct error *error);

/* Closes the streams below it too. */
void stream_close(struct stream *stream);

static inline size_t stream_unread(const struct stream *stream)
{
	return stream->end - stream->next;
}

/* Makes at least `size` bytes unread, or all that are left. It may move them. */
bool stream_need(struct stream *stream, size_t size, struct error *error);

bool stream_starts_with(const struct stream *stream, const char *bytes, size_t size);

/* Ends the next line with a NUL and steps over it. More than `limit` bytes must have been needed.
 */
bool stream_take_line(struct stream *stream, size_t limit, char **line, struct error *error);

/*
 * Puts the place before a reader's error, or gives the damage to the data that explains it. Any of
 * the first three may be NULL or 0.
 */
void stream_blame(struct stream *stream, const char *name, uint32_t line, struct error *error);
