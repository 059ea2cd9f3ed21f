/*
 * One HTTP request, as a handler sees it. Each connection has a thread of its own, so a handler
 * may take its time and wait for the control thread.
 */
#pragma once

#include <microhttpd.h>

#include "api/running/running.h"

enum { REQUEST_MAX_SEGMENTS = 2, REQUEST_SEGMENT_SIZE = 64 };

struct request {
	struct MHD_Connection *connection;
	const struct endpoint *endpoint;
	bool is_head;
	char segments[REQUEST_MAX_SEGMENTS][REQUEST_SEGMENT_SIZE]; /* the path's variable parts */
	ARRAY(char) body;
	struct control *control;
	struct running *running;
	uint64_t started; /* when hopd did, by clock_now */

	struct error error;	       /* for a handler that fails; "out of memory" unless set */
	struct MHD_Response *response; /* for an answer that is not a JSON value */
};

/* Returns the answer, or JSON's null if it has set `response`, or NULL if it failed. */
typedef json_t *request_handler(struct request *request);

int request_socket(const struct request *request);

/* NULL if the request has none. */
const char *request_header(const struct request *request, const char *name);
const char *request_query(const struct request *request, const char *name);

/* These leave the value as it is if the parameter is absent. */
bool request_flag(struct request *request, const char *name, bool *flag);
bool request_number(struct request *request, const char *name, uint32_t least, uint32_t most,
		    uint32_t *number);
bool request_address(struct request *request, const char *name, struct ip_addr *address);
bool request_prefix(struct request *request, const char *name, struct ip_prefix *prefix);
/* Sets whether it is the second of the two words. */
bool request_either(struct request *request, const char *name, const char *first,
		    const char *second, bool *is_second);
/* Sets a bit for each of `words` that a list split by commas has. A NULL word is no choice. */
bool request_choices(struct request *request, const char *name, const char *const *words,
		     unsigned n_words, unsigned *chosen);

/* NULL, with the error set, if it is absent. */
const char *request_required(struct request *request, const char *name);

/* Refuses parameters that are repeated or not among `allowed`, a list of words split by blanks. */
bool request_check_query(struct request *request, const char *allowed);

bool request_is_change(const struct request *request);
bool request_says_json(const struct request *request);

/* The body, which must be a JSON object. */
json_t *request_object(struct request *request);

/* Makes `response`, which may be NULL, the answer. */
json_t *request_respond(struct request *request, struct MHD_Response *response, const char *type);

/* Reads "format", and failing that the Accept header. */
bool request_wants_text(struct request *request, bool *as_text);

/* The same as request_respond, for text or JSON that is sent as it is written. */
json_t *request_respond_with_listing(struct request *request, struct MHD_Response *response,
				     bool as_text);

/* Reads "dry_run" and "confirm". */
bool request_change_options(struct request *request, struct change_options *options);

/* What a request gives an edit of the config. */
struct edit {
	char (*segments)[REQUEST_SEGMENT_SIZE];
	json_t *body; /* an object, where the endpoint takes one */
	const char *parameter;
};

typedef bool edit_fn(json_t *document, const struct edit *edit, struct error *error);

/* Changes the running config, with the request's options. */
json_t *request_edit(struct request *request, edit_fn *function, const char *parameter);

/* The same with a body that has been read already, which it takes over. */
json_t *request_edit_with(struct request *request, edit_fn *function, json_t *body,
			  const char *parameter);
