#include "upload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interrupt.h"

enum { POLL_MILLISECONDS = 100 };

void upload_show_progress(struct upload *upload)
{
	progress_update(&upload->progress, upload->sent, MAX(upload->size, 0));
}

static bool wait_for_input(struct upload *upload)
{
	struct pollfd input = {.fd = upload->fd, .events = POLLIN};

	while (!interrupted && poll(&input, 1, POLL_MILLISECONDS) <= 0)
		if (upload->sent) /* until then, the pipe's writer may be asking for a password */
			upload_show_progress(upload);
	return !interrupted;
}

static bool fail_to_open(struct upload *upload, int cause, struct error *error)
{
	upload_close(upload);
	return error_fail(error, ERROR_SYSTEM, "%s: %s", upload->name, strerror(cause));
}

bool upload_open(struct upload *upload, const char *path, struct error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat status;

	*upload = (struct upload){
		.name = is_stdin ? "stdin" : path,
		.size = -1,
		.progress = progress_start(),
	};
	upload->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (upload->fd < 0 || fstat(upload->fd, &status) != 0)
		return fail_to_open(upload, errno, error);
	if (S_ISDIR(status.st_mode))
		return fail_to_open(upload, EISDIR, error);
	/* Files in /proc claim to be empty. */
	if (S_ISREG(status.st_mode) && status.st_size)
		upload->size = MAX(status.st_size - lseek(upload->fd, 0, SEEK_CUR), 0);
	if (isatty(upload->fd))
		upload->progress.next_draw = UINT64_MAX; /* it would draw over the typing */
	return wait_for_input(upload) || fail_to_open(upload, EINTR, error);
}

void upload_close(struct upload *upload)
{
	progress_erase(&upload->progress);
	if (upload->fd >= 0)
		close(upload->fd);
}

ssize_t upload_read(struct upload *upload, char *buffer, size_t room)
{
	if (upload->size >= 0)
		room = MIN(room, (size_t)(upload->size - upload->sent));
	if (!room)
		return 0;
	ssize_t size = wait_for_input(upload) ? read(upload->fd, buffer, room) : -1;
	if (size < 0 || (size == 0 && upload->size >= 0)) {
		upload->failure = size ? strerror(errno) : "it shrank while it was being read";
		return -1;
	}
	upload->sent += size;
	if (size == 0)
		upload->size = upload->sent;
	return size;
}

/* The length of "UNIT 7: " at the start of `text`, or 0. */
static size_t place_length(const char *text, const char *unit)
{
	if (strncmp(text, unit, strlen(unit)) != 0)
		return 0;
	size_t length = strlen(unit) + strspn(text + strlen(unit), "0123456789");
	return length > strlen(unit) && text[length] == ':' ? length : 0;
}

void upload_name_place(const struct upload *upload, struct error *error)
{
	struct error cause = *error;

	if (place_length(cause.text, "line "))
		error_set(error, cause.kind, "%s:%s", upload->name, cause.text + strlen("line "));
	else if (place_length(cause.text, "route ") || place_length(cause.text, "record "))
		error_prepend(error, "%s: ", upload->name);
}
