#include "api/rest/live.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/spool.h"

enum { WRITE_SIZE = 64 << 10, KEEPALIVE_SECONDS = 10, NICENESS = 10 };

struct live {
	const struct live_source *source;
	void *context;
	struct control *control;
	struct MHD_Connection *connection;
	int socket;
	struct spool fetched;
	size_t n_sent;
	bool has_ended;
};

static bool fetch(struct live *live)
{
	live->fetched.bytes.count = live->n_sent = 0;
	live->has_ended = !live->source->fetch(live->context, live->fetched.out);
	return spool_flush(&live->fetched);
}

/* With nothing to send, no failing write would tell that the client has left. */
static bool pause_while_client_stays(const struct live *live)
{
	struct pollfd client = {.fd = live->socket, .events = POLLRDHUP};

	return poll(&client, 1, (int)live->source->idle_milliseconds) <= 0;
}

static ssize_t read_live(void *context, uint64_t position, char *buffer, size_t room)
{
	struct live *live = context;

	if (position == 0) /* silence is not the client's idleness */
		MHD_set_connection_option(live->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0u);
	while (live->n_sent == live->fetched.bytes.count) {
		if (live->has_ended)
			return MHD_CONTENT_READER_END_OF_STREAM;
		if (observe(&live->control->is_closing) || !fetch(live) ||
		    (!live->fetched.bytes.count && !live->has_ended &&
		     !pause_while_client_stays(live)))
			return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	size_t size = MIN(room, live->fetched.bytes.count - live->n_sent);
	memcpy(buffer, live->fetched.bytes.items + live->n_sent, size);
	live->n_sent += size;
	return (ssize_t)size;
}

static void free_live(void *context)
{
	struct live *live = context;

	live->source->close(live->context);
	__atomic_sub_fetch(&live->control->n_live_answers, 1, __ATOMIC_RELAXED);
	if (live->fetched.out)
		spool_close(&live->fetched, false);
	free(live);
}

/* A remote client that vanishes must give up its place. A Unix socket refuses, and needs none. */
static void probe_when_silent(int socket)
{
	const int seconds = KEEPALIVE_SECONDS;

	setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
}

json_t *live_respond(struct request *request, const struct live_source *source, void *context)
{
	struct live *live = malloc(sizeof(*live));
	struct MHD_Response *response = NULL;

	if (!live) {
		source->close(context);
		return NULL;
	}
	*live = (struct live){.source = source,
			      .context = context,
			      .control = request->control,
			      .connection = request->connection,
			      .socket = request_socket(request)};
	if (__atomic_add_fetch(&live->control->n_live_answers, 1, __ATOMIC_RELAXED) >
	    MAX_LIVE_ANSWERS)
		error_set(
			&request->error, ERROR_CONFLICT,
			"%d streams are open, which is the limit; end a monitor, trace or capture",
			MAX_LIVE_ANSWERS);
	else if (spool_open(&live->fetched))
		response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, WRITE_SIZE,
							     read_live, live, free_live);
	if (!response) {
		free_live(live);
		return NULL;
	}
	probe_when_silent(live->socket);
	/* This thread shares the control thread's core, and ends with the answer. */
	setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return request_respond(request, response, source->content_type);
}
