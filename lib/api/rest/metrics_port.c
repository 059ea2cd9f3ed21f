#include "api/rest/metrics_port.h"

#include <stdlib.h>
#include <unistd.h>

#include "api/config/formats.h"

enum {
	MAX_SCRAPERS = 64,    /* each may hold an answer of megabytes, and none shows a token */
	READING_SECONDS = 30, /* those that have vanished must not keep the places from others */
};

struct metrics_port {
	struct http_door door;
	char *endpoint; /* while the door is open */
};

static void close_port(struct metrics_port *port)
{
	http_close_door(&port->door);
	free(port->endpoint);
	port->endpoint = NULL;
}

static bool open_port(struct http *http, const char *endpoint, struct error *error)
{
	struct metrics_port *port = http->metrics;
	struct ip_addr address;
	uint16_t number;
	int listener = -1;

	if (format_parse_endpoint(endpoint, &address, &number, error) &&
	    listener_bind(&listener, &address, number, "metrics.listen", error) &&
	    http_open_door(http, &port->door, &listener, NULL, NULL, error) &&
	    ((port->endpoint = strdup(endpoint)) || error_no_memory(error)))
		return true;
	if (listener >= 0)
		close(listener);
	error->kind = ERROR_CONFLICT;
	return false;
}

/* The old port is closed first, since the new one may overlap it. */
static bool follow(void *context, const json_t *config, struct error *error)
{
	const char *wanted =
		json_string_value(json_object_get(json_object_get(config, "metrics"), "listen"));
	struct http *http = context;
	struct metrics_port *port = http->metrics;

	if (wanted && port->endpoint && strcmp(wanted, port->endpoint) == 0)
		return true;
	close_port(port);
	return !wanted || open_port(http, wanted, error);
}

bool metrics_port_start(struct http *http, struct error *error)
{
	json_auto_t *config = running_document(http->running);

	http->metrics = calloc(1, sizeof(*http->metrics));
	if (!http->metrics)
		return error_no_memory(error);
	http->metrics->door = (struct http_door){.only_path = "/metrics",
						 .max_connections = MAX_SCRAPERS,
						 .reading_seconds = READING_SECONDS};
	http->running->listener = (struct config_listener){follow, http};
	return follow(http, config, error);
}

void metrics_port_stop(struct http *http)
{
	if (!http->metrics)
		return;
	close_port(http->metrics);
	free(http->metrics);
	http->metrics = NULL;
}
