/* Serves the API on the listeners, with libmicrohttpd: authorisation, bodies and problem documents.
 */
#pragma once

#include "api/rest/listener.h"
#include "api/running/running.h"

/* A socket that is served, and the terms on which it is. */
struct http_door {
	const char *token;     /* NULL if none is asked for */
	const char *only_path; /* NULL if all are served */
	unsigned max_connections;
	unsigned reading_seconds; /* how long a client may leave its answer unread */
	struct http *http;
	struct MHD_Daemon *daemon;
};

struct http {
	struct running *running;
	uint64_t started;
	size_t body_bytes; /* held by all large requests together */
	struct http_door doors[2];
	struct metrics_port *metrics;
};

bool http_start(struct http *http, struct listeners *listeners, struct running *running,
		struct error *error);

/* Takes over the bound socket, and then sets it to -1. `certificate` and `key` may be NULL. */
bool http_open_door(struct http *http, struct http_door *door, int *socket, const char *certificate,
		    const char *key, struct error *error);
void http_close_door(struct http_door *door); /* a closed one will do */

/* Waits for the requests under way, so the control thread must still be running. */
void http_stop(struct http *http);
