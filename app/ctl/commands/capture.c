/* Passes hopd's pcapng on in whole blocks, so that the file is sound wherever it is cut off. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/array.h"
#include "base/pcapng.h"
#include "commands/call.h"
#include "interrupt.h"

enum { LARGEST_BLOCK = 1 << 20 };

struct capture {
	const struct call *call;
	const char *path; /* NULL for standard output */
	int out;
	bool has_started, has_failed;
	ARRAY(char) pending;
	uint64_t n_packets;
	ARRAY(uint64_t) lost; /* by interface */
	struct error failure;
};

static bool fail_to_write(struct capture *capture)
{
	capture->has_failed = true;
	return error_fail(&capture->failure, ERROR_SYSTEM, "cannot write %s: %s",
			  capture->path ?: "the output", strerror(errno));
}

/* Only now, so that a refused command leaves an old file as it is. */
static bool start(struct capture *capture)
{
	if (capture->path &&
	    (capture->out = open(capture->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) <
		    0)
		return fail_to_write(capture);
	if (isatty(capture->out)) {
		capture->has_failed = true;
		return error_invalid(&capture->failure, "%s is a terminal", capture->path);
	}
	capture->has_started = true;
	call_say_started(capture->call, "Capturing");
	return true;
}

/* hopd says in a comment why it has ended a capture early. */
static void read_statistics(struct capture *capture, const char *at, const char *end)
{
	struct pcapng_option_head option;
	struct pcapng_moment moment;

	if (end - at < (ptrdiff_t)sizeof(moment))
		return;
	memcpy(&moment, at, sizeof(moment));
	for (at += sizeof(moment); end - at >= (ptrdiff_t)sizeof(option);
	     at += roundup(option.size, PCAPNG_ALIGNMENT)) {
		memcpy(&option, at, sizeof(option));
		at += sizeof(option);
		if (option.size > end - at)
			return;
		if (option.code == PCAPNG_STATISTICS_LOST && option.size == sizeof(uint64_t) &&
		    moment.interface < capture->lost.count)
			memcpy(&capture->lost.items[moment.interface], at, option.size);
		if (option.code == PCAPNG_COMMENT) {
			error_set(&capture->failure, ERROR_CONFLICT, "%.*s", option.size, at);
			capture->has_failed = true;
		}
	}
}

/* Sets how many of the pending bytes are whole blocks. */
static bool read_blocks(struct capture *capture, size_t *n_whole)
{
	struct pcapng_head head;

	for (*n_whole = 0; capture->pending.count - *n_whole >= sizeof(head);
	     *n_whole += head.size) {
		const char *block = capture->pending.items + *n_whole;
		memcpy(&head, block, sizeof(head));
		if (head.size <= sizeof(head) || head.size > LARGEST_BLOCK) {
			capture->has_failed = true;
			return error_fail(&capture->failure, ERROR_SYSTEM,
					  "the answer is not pcapng; is this hopd?");
		}
		if (head.size > capture->pending.count - *n_whole)
			break;
		capture->n_packets += head.type == PCAPNG_PACKET;
		if (head.type == PCAPNG_INTERFACE)
			need_memory(array_push(&capture->lost, 0));
		if (head.type == PCAPNG_STATISTICS)
			read_statistics(capture, block + sizeof(head), block + head.size);
	}
	return true;
}

static bool take(const char *data, size_t size, void *context)
{
	struct capture *capture = context;
	size_t n_whole;

	if (!size)
		return capture->has_started || start(capture);
	need_memory(array_reserve(&capture->pending, size));
	char *bytes = capture->pending.items;
	memcpy(bytes + capture->pending.count, data, size);
	capture->pending.count += size;
	if (!read_blocks(capture, &n_whole))
		return false;
	for (size_t n_written = 0; n_written < n_whole;) {
		ssize_t result = write(capture->out, bytes + n_written, n_whole - n_written);
		if (result < 0)
			return errno != EPIPE && errno != EINTR && fail_to_write(capture);
		n_written += result;
		if (interrupted && n_written < n_whole) /* the reader may never take the rest */
			return false;
	}
	capture->pending.count -= n_whole;
	memmove(bytes, bytes + n_whole, capture->pending.count);
	return true;
}

static void report(const struct capture *capture)
{
	uint64_t n_lost = 0;

	array_foreach(count, &capture->lost)
		n_lost += *count;
	if (capture->call->json)
		fprintf(stderr, "{\"captured\": %" PRIu64 ", \"lost\": %" PRIu64 "}\n",
			capture->n_packets, n_lost);
	else
		fprintf(stderr, "%" PRIu64 " packet%s captured, %" PRIu64 " lost%s.\n",
			capture->n_packets, plural((long long)capture->n_packets), n_lost,
			n_lost ? " to the capture, which was read too slowly" : "");
}

bool capture_show(const struct call *call, struct error *error)
{
	const char *const *values = call->values, *path = values[ARG_OUTPUT];
	struct capture capture = {.call = call,
				  .path = path && strcmp(path, "-") != 0 ? path : NULL,
				  .out = STDOUT_FILENO};
	struct request request = {
		.path = "/capture",
		.query = {{"filter", values[ARG_FILTER]},
			  {"interface", values[ARG_ON_INTERFACE]},
			  {"direction", values[ARG_IN] ? "in" : (values[ARG_OUT] ? "out" : NULL)},
			  {"drops", values[ARG_DROPS]},
			  {"count", values[ARG_CAPTURE_COUNT]},
			  {"snaplen", values[ARG_SNAPLEN]}}};

	if (!capture.path && isatty(STDOUT_FILENO))
		return error_invalid(error,
				     "a capture is binary; add \"file NAME\", or pipe it, as "
				     "in \"hopctl capture | tcpdump -n -r -\"");
	bool done = client_follow(call->client, &request, take, &capture, error);
	if (capture.out > STDOUT_FILENO && close(capture.out) != 0)
		fail_to_write(&capture);
	if (capture.has_started)
		report(&capture);
	if (capture.has_failed)
		*error = capture.failure;
	free(capture.pending.items);
	free(capture.lost.items);
	return done && !capture.has_failed;
}
