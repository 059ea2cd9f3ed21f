#include "api/rest/http.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "api/json_memory.h"
#include "api/rest/audit.h"
#include "api/rest/endpoints.h"
#include "api/rest/metrics_port.h"
#include "base/log.h"
#include "base/text.h"

#define ALL_BODIES_LIMIT ((size_t)2 << 30)

enum {
	MAX_CONNECTIONS = 512,
	IDLE_SECONDS = 30,
	READING_SECONDS = 3600,	       /* a listing may be on its way to a pager */
	CONNECTION_MEMORY = 256 << 10, /* for headers, and for each piece of a body */
	SMALL_BODY = 64 << 10,	       /* always has room, whatever others are sending */
};

struct exchange {
	struct request request;
	size_t n_received, n_charged;
	unsigned refusal; /* the status to answer with once the rest of the body has passed */
};

static const unsigned statuses[] = {
	[ERROR_INVALID] = MHD_HTTP_BAD_REQUEST,
	[ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
	[ERROR_CONFLICT] = MHD_HTTP_CONFLICT,
	[ERROR_LIMIT] = MHD_HTTP_CONTENT_TOO_LARGE,
	[ERROR_EXHAUSTED] = MHD_HTTP_INSUFFICIENT_STORAGE,
	[ERROR_SYSTEM] = MHD_HTTP_INTERNAL_SERVER_ERROR,
};

/* Takes over `value`. */
static bool respond_json(struct request *request, json_t *value, const char *type)
{
	char *text = value ? json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(6)) : NULL;
	size_t length = text ? strlen(text) : 0;

	json_decref(value);
	if (!text)
		return false;
	text[length] = '\n';
	struct MHD_Response *response =
		MHD_create_response_from_buffer(length + 1, text, MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(text);
	return request_respond(request, response, type) != NULL;
}

static enum MHD_Result send_response(struct request *request, unsigned status)
{
	enum MHD_Result result = MHD_queue_response(request->connection, status, request->response);

	MHD_destroy_response(request->response);
	request->response = NULL;
	return result;
}

/* A change that has been made must not be reported as a failure. */
static enum MHD_Result send_bare_success(struct request *request, unsigned status)
{
	static char text[] = "{\"detail\":\"done, but memory ran out for the answer\"}\n";
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_PERSISTENT);

	return request_respond(request, response, "application/json")
		       ? send_response(request, status)
		       : MHD_NO;
}

/* RFC 9457. `header` may be NULL. */
static enum MHD_Result refuse(struct request *request, unsigned status, const char *header,
			      const char *value)
{
	json_memory_reset();
	json_t *problem = json_pack("{ss ss si ss}", "type", "about:blank", "title",
				    MHD_get_reason_phrase_for(status), "status", status, "detail",
				    request->error.text);

	if (!respond_json(request, problem, "application/problem+json"))
		return MHD_NO;
	if (header)
		MHD_add_response_header(request->response, header, value);
	return send_response(request, status);
}

/* Takes the same time however much of the token is right. */
static bool is_authorised(const struct request *request, const char *token)
{
	const char *given = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);

	if (!given || strncasecmp(given, "Bearer ", strlen("Bearer ")) != 0)
		return false;
	given += strlen("Bearer");
	given += strspn(given, " ");
	size_t length = strlen(token), given_length = strlen(given);
	volatile uint8_t difference = given_length != length;
	for (size_t i = 0; i < given_length; i++)
		difference |= given[i] ^ token[i % length];
	return !difference;
}

static bool check_size(struct request *request, uint64_t size)
{
	size_t limit = request->endpoint->body_limit;

	if (size <= limit)
		return true;
	if (limit == 0)
		return error_invalid(&request->error, "this request takes no body");
	return error_fail(&request->error, ERROR_LIMIT, "the body is over the limit of %zu MiB",
			  limit >> 20);
}

/* All that can be judged by the headers is, before the body is read. */
static enum MHD_Result admit(const struct http_door *door, struct request *request,
			     const char *method, const char *path)
{
	const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
	struct error *error = &request->error;
	uint64_t size = 0;
	char allowed[64];

	if (door->token && !is_authorised(request, door->token)) {
		log_warning("refused a request without the token from %s", audit_client(request).s);
		error_set(error, ERROR_INVALID,
			  "send the token as \"Authorization: Bearer TOKEN\"");
		return refuse(request, MHD_HTTP_UNAUTHORIZED, MHD_HTTP_HEADER_WWW_AUTHENTICATE,
			      "Bearer");
	}
	if (door->only_path && strcmp(path, door->only_path) != 0) {
		error_set(error, ERROR_NOT_FOUND, "this port serves only %s", door->only_path);
		return refuse(request, MHD_HTTP_NOT_FOUND, NULL, NULL);
	}
	if (!endpoint_find(request, method, path, allowed) && allowed[0]) {
		error_set(error, ERROR_INVALID, "%.100s takes only %s", path, allowed);
		return refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, MHD_HTTP_HEADER_ALLOW, allowed);
	}
	if (!request->endpoint)
		error_set(error, ERROR_NOT_FOUND, "there is no %.100s; see /v1/openapi.json", path);
	else if (!length || !text_to_number(length, UINT64_MAX, &size) || check_size(request, size))
		return MHD_YES;
	return refuse(request, statuses[error->kind], NULL, NULL);
}

static void drop_body(struct http *http, struct exchange *exchange)
{
	__atomic_sub_fetch(&http->body_bytes, exchange->n_charged, __ATOMIC_RELAXED);
	exchange->n_charged = 0;
	free(exchange->request.body.items);
	memset(&exchange->request.body, 0, sizeof(exchange->request.body));
}

static unsigned store_piece(struct http *http, struct exchange *exchange, const char *data,
			    size_t size)
{
	struct request *request = &exchange->request;

	if (!check_size(request, exchange->n_received))
		return statuses[request->error.kind];
	if (exchange->n_received > SMALL_BODY) {
		exchange->n_charged += size;
		if (__atomic_add_fetch(&http->body_bytes, size, __ATOMIC_RELAXED) >
		    ALL_BODIES_LIMIT) {
			error_set(&request->error, ERROR_LIMIT,
				  "too many large requests are being received; try again");
			return MHD_HTTP_SERVICE_UNAVAILABLE;
		}
	}
	if (!array_reserve(&request->body, size))
		return MHD_HTTP_INSUFFICIENT_STORAGE;
	memcpy(request->body.items + request->body.count, data, size);
	request->body.count += size;
	return 0;
}

/* The library can answer only before or after a body, so a refused one is skipped, up to a point.
 */
static enum MHD_Result take_piece(struct http *http, struct exchange *exchange, const char *data,
				  size_t size)
{
	exchange->n_received += size;
	if (!exchange->refusal && (exchange->refusal = store_piece(http, exchange, data, size)))
		drop_body(http, exchange);
	return exchange->n_received > ALL_BODIES_LIMIT ? MHD_NO : MHD_YES;
}

static enum MHD_Result answer(const struct http_door *door, struct exchange *exchange,
			      const char *path)
{
	struct http *http = door->http;
	struct request *request = &exchange->request;
	const struct endpoint *endpoint = request->endpoint;
	bool was_recording = log_is_wanted(LEVEL_NOTICE);
	json_t *value = NULL;

	if (exchange->refusal)
		return refuse(request, exchange->refusal, NULL, NULL);
	/* The time that a handler takes is not the client's idleness. */
	MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0u);
	if (request_check_query(request, endpoint->parameters))
		value = endpoint->handler(request);
	if (!value)
		json_memory_check(&request->error);
	MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT,
				  door->reading_seconds);
	unsigned status = value ? endpoint->status ?: MHD_HTTP_OK : statuses[request->error.kind];
	audit_request(request, path, status, value, was_recording);
	drop_body(http, exchange);
	if (!value)
		return refuse(request, status, NULL, NULL);
	if (request->response ||
	    (value != JSON_DONE && respond_json(request, value, "application/json")))
		return send_response(request, status);
	if (request_is_change(request))
		return send_bare_success(request, status);
	error_set(&request->error, ERROR_EXHAUSTED, "out of memory");
	return refuse(request, statuses[ERROR_EXHAUSTED], NULL, NULL);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method,
				  const char *version __rte_unused, const char *data, size_t *size,
				  void **state)
{
	const struct http_door *door = context;
	struct exchange *exchange = *state;
	size_t piece = *size;

	*size = 0;
	if (exchange)
		return piece ? take_piece(door->http, exchange, data, piece)
			     : answer(door, exchange, path);
	json_memory_reset();
	if (!(exchange = *state = malloc(sizeof(*exchange))))
		return MHD_NO;
	*exchange = (struct exchange){.request = {.connection = connection,
						  .control = door->http->running->control,
						  .running = door->http->running,
						  .started = door->http->started,
						  .error = {ERROR_EXHAUSTED, "out of memory"}}};
	return admit(door, &exchange->request, method, path);
}

static void on_end(void *http, struct MHD_Connection *connection, void **state,
		   enum MHD_RequestTerminationCode reason __rte_unused)
{
	if (*state)
		drop_body(http, *state);
	MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
				  (unsigned)IDLE_SECONDS);
	free(*state);
	*state = NULL;
}

bool http_open_door(struct http *http, struct http_door *door, int *socket, const char *certificate,
		    const char *key, struct error *error)
{
	struct MHD_OptionItem tls[] = {
		{MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)certificate},
		{MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
		{MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
		{MHD_OPTION_END, 0, NULL}};
	unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;

	if (listen(*socket, SOMAXCONN) != 0)
		return error_fail(error, ERROR_SYSTEM, "cannot listen for requests: %s",
				  strerror(errno));
	door->http = http;
	door->daemon = MHD_start_daemon(
		flags | (certificate ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, door,
		MHD_OPTION_LISTEN_SOCKET, *socket, MHD_OPTION_NOTIFY_COMPLETED, on_end, http,
		MHD_OPTION_CONNECTION_LIMIT, door->max_connections, MHD_OPTION_CONNECTION_TIMEOUT,
		(unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)CONNECTION_MEMORY, MHD_OPTION_ARRAY,
		certificate ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
	*socket = -1;
	return door->daemon ||
	       error_fail(error, ERROR_SYSTEM, "cannot start the HTTP server%s",
			  certificate
				  ? "; api.certificate and api.key must be a matching pair of PEM "
				    "files, the key without a passphrase"
				  : "");
}

void http_close_door(struct http_door *door)
{
	if (door->daemon)
		MHD_stop_daemon(door->daemon);
	door->daemon = NULL;
}

bool http_start(struct http *http, struct listeners *listeners, struct running *running,
		struct error *error)
{
	struct http_door door = {.max_connections = MAX_CONNECTIONS,
				 .reading_seconds = READING_SECONDS};

	*http = (struct http){.running = running, .started = clock_now(), .doors = {door, door}};
	http->doors[1].token = listeners->token;
	return metrics_port_start(http, error) &&
	       (listeners->tcp_socket < 0 ||
		http_open_door(http, &http->doors[1], &listeners->tcp_socket,
			       listeners->certificate, listeners->key, error)) &&
	       http_open_door(http, &http->doors[0], &listeners->unix_socket, NULL, NULL, error);
}

void http_stop(struct http *http)
{
	store_whole(&http->running->control->is_closing, true);
	for (size_t i = 0; i < COUNT_OF(http->doors); i++)
		http_close_door(&http->doors[i]);
	metrics_port_stop(http); /* last, since a request at another door may open it */
}
