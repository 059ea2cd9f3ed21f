#include "api/rest/audit.h"

#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "api/rest/endpoints.h"
#include "api/running/flat.h"
#include "base/log.h"

/* Each part has a limit, so that no request can push its outcome off the line. */
enum { LONGEST_QUOTE = 200, MOST_CHANGES = 8, RECORD_SIZE = 4096 };

struct record {
	char text[RECORD_SIZE];
	size_t length;
};

__attribute__((format(printf, 2, 3))) static void add(struct record *record, const char *format,
						      ...)
{
	size_t room = sizeof(record->text) - record->length;
	va_list arguments;

	va_start(arguments, format);
	size_t length = vsnprintf(record->text + record->length, room, format, arguments);
	va_end(arguments);
	record->length += MIN(length, room - 1);
}

struct client_text audit_client(const struct request *request)
{
	struct client_text text = {"an unknown client"};
	struct sockaddr_storage address = {0};
	struct ucred peer;
	socklen_t address_size = sizeof(address), peer_size = sizeof(peer);
	char host[64], port[8];
	int socket = request_socket(request);
	const struct sockaddr *client =
		MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	getsockname(socket, (struct sockaddr *)&address, &address_size);
	if (address.ss_family == AF_UNIX) {
		if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0)
			snprintf(text.s, sizeof(text.s), "uid %u pid %d", peer.uid, peer.pid);
	} else if (getnameinfo(client, address_size, host, sizeof(host), port, sizeof(port),
			       NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
		snprintf(text.s, sizeof(text.s), "%s port %s", host, port);
	}
	return text;
}

/* As JSON, whose quotes and escapes keep a user's text apart from the rest of the line. */
static void add_value(struct record *record, const json_t *value)
{
	char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII);

	add(record, "%.*s%s", LONGEST_QUOTE, text ?: "?",
	    text && strlen(text) > LONGEST_QUOTE ? "..." : "");
	free(text);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind __rte_unused,
				     const char *name, const char *value)
{
	struct record *query = context;

	add(query, "%c%s=%s", query->length ? '&' : '?', name, value ?: "");
	return query->length < LONGEST_QUOTE ? MHD_YES : MHD_NO;
}

/* Percent-encoded again, so that it is one word. */
static void add_target(struct record *record, const struct request *request, const char *path)
{
	struct record query, target;

	query.length = target.length = 0;
	query.text[0] = '\0';
	MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
				  &query);
	add(&target, "%s%s", path, query.text);
	for (size_t i = 0; i < MIN(target.length, (size_t)LONGEST_QUOTE); i++) {
		uint8_t byte = target.text[i];
		if (byte > ' ' && byte < 0x7f && byte != '%' && byte != '"')
			record->text[record->length++] = (char)byte;
		else
			add(record, "%%%02X", byte);
	}
	add(record, "%s", target.length > LONGEST_QUOTE ? "..." : "");
}

/* A short one is quoted. That is the usual way to change a route. */
static void add_body(struct record *record, const struct request *request)
{
	size_t size = request->body.count;
	json_t *text =
		size && size <= LONGEST_QUOTE ? json_stringn(request->body.items, size) : NULL;

	if (text) {
		add(record, " ");
		add_value(record, text);
	} else if (size) {
		add(record, " (%zu bytes)", size);
	}
	json_decref(text);
}

static void add_config_changes(struct record *record, const json_t *changes)
{
	size_t count = json_array_size(changes);

	for (size_t i = 0; i < MIN(count, (size_t)MOST_CHANGES); i++) {
		const json_t *change = json_array_get(changes, i);
		const json_t *to = json_object_get(change, "to");
		add(record, ", %.80s ", json_text(change, "path"));
		if (to && !json_is_null(to)) {
			add(record, "= ");
			add_value(record, to);
		} else {
			add(record, "removed");
		}
	}
	if (count > MOST_CHANGES)
		add(record, ", and %zu more", count - MOST_CHANGES);
}

static void add_outcome(struct record *record, const json_t *answer)
{
	const json_t *value;
	const char *key;

	add(record, ": done");
	add_config_changes(record, json_object_get(answer, "changes"));
	json_object_foreach((json_t *)answer, key, value)
		if (json_integer_value(value))
			add(record, ", %s %lld", key, json_integer_value(value));
}

void audit_request(const struct request *request, const char *path, unsigned status,
		   const json_t *answer, bool was_recording)
{
	const char *method = request->endpoint->method;
	bool is_change = request_is_change(request);
	bool shows_packets = request->endpoint->handler == get_capture ||
			     request->endpoint->handler == get_trace;
	struct record record;

	if (is_change || shows_packets ? !was_recording && !log_is_wanted(LEVEL_NOTICE)
				       : !log_is_wanted(LEVEL_DEBUG))
		return;
	record.length = 0;
	add(&record, "%s by %s: %s ", is_change ? "change" : "request", audit_client(request).s,
	    method);
	add_target(&record, request, path);
	if (shows_packets) {
		add(&record, ": %u", status);
		log_record(record.text);
		return;
	}
	if (!is_change) {
		log_debug("%s: %u", record.text, status);
		return;
	}
	if (!json_object_get(answer, "changes"))
		add_body(&record, request);
	if (answer)
		add_outcome(&record, answer);
	else
		add(&record, ": refused with %u, %.500s", status, request->error.text);
	log_record(record.text);
}
