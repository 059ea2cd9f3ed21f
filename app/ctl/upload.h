/* A file, or standard input, that is sent as it is read. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "progress.h"

struct upload {
	const char *name;
	int fd;
	int64_t size; /* -1 until the end of a pipe */
	int64_t sent;
	const char *failure; /* why reading failed */
	struct progress progress;
};

/* "-" is standard input. Waits for a pipe's first byte, since hopd drops an idle connection. */
bool upload_open(struct upload *upload, const char *path, struct error *error);
void upload_close(struct upload *upload);

/* As read(2): 0 at the end, -1 on failure. */
ssize_t upload_read(struct upload *upload, char *buffer, size_t room);

void upload_show_progress(struct upload *upload);

/* Turns the "line 7: " of hopd's error into "NAME:7: ", since hopd never sees the name. */
void upload_name_place(const struct upload *upload, struct error *error);
