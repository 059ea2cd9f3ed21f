#include "api/rest/request.h"

#include <stdlib.h>

#include "api/rest/endpoints.h"
#include "base/text.h"

enum { LONGEST_CONFIRM = 86400 };

int request_socket(const struct request *request)
{
	return MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
		->connect_fd;
}

const char *request_header(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_query(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

const char *request_required(struct request *request, const char *name)
{
	const char *value = request_query(request, name);

	if (!value)
		error_set(&request->error, ERROR_INVALID, "the parameter \"%s\" is required", name);
	return value;
}

bool request_either(struct request *request, const char *name, const char *first,
		    const char *second, bool *is_second)
{
	const char *value = request_query(request, name);

	if (!value)
		return true;
	*is_second = strcmp(value, second) == 0;
	return *is_second || strcmp(value, first) == 0 ||
	       error_invalid(&request->error, "%s must be %s or %s", name, first, second);
}

static bool refuse_choice(struct error *error, const char *name, const char *word, size_t length,
			  const char *const *words, unsigned n_words)
{
	const char *separator = " ";

	error_set(error, ERROR_INVALID, "%s: \"%.*s\" is none of", name,
		  (int)RTE_MIN(length, (size_t)60), word);
	for (unsigned i = 0; i < n_words; i++) {
		if (!words[i])
			continue;
		error_append(error, "%s%s", separator, words[i]);
		separator = ", ";
	}
	return false;
}

bool request_choices(struct request *request, const char *name, const char *const *words,
		     unsigned n_words, unsigned *chosen)
{
	const char *word = request_query(request, name);

	if (!word)
		return true;
	*chosen = 0;
	if (!*word)
		return true;
	for (size_t length; word; word = word[length] ? word + length + 1 : NULL) {
		unsigned i = 0;
		length = strcspn(word, ",");
		while (i < n_words && !(words[i] && strlen(words[i]) == length &&
					strncmp(words[i], word, length) == 0))
			i++;
		if (i == n_words)
			return refuse_choice(&request->error, name, word, length, words, n_words);
		*chosen |= 1u << i;
	}
	return true;
}

bool request_flag(struct request *request, const char *name, bool *flag)
{
	return request_either(request, name, "false", "true", flag);
}

bool request_number(struct request *request, const char *name, uint32_t least, uint32_t most,
		    uint32_t *number)
{
	const char *value = request_query(request, name);
	uint64_t parsed;

	if (!value)
		return true;
	if (!text_to_number(value, most, &parsed) || parsed < least)
		return error_invalid(&request->error, "%s must be a number from %u to %u", name,
				     least, most);
	*number = parsed;
	return true;
}

static bool blame(struct request *request, const char *name)
{
	error_prepend(&request->error, "%s: ", name);
	return false;
}

bool request_address(struct request *request, const char *name, struct ip_addr *address)
{
	const char *value = request_query(request, name);

	return !value || ip_addr_parse(value, address, &request->error) || blame(request, name);
}

bool request_prefix(struct request *request, const char *name, struct ip_prefix *prefix)
{
	const char *value = request_query(request, name);

	if (value && strcasecmp(value, "default") == 0)
		value = "0.0.0.0/0";
	return !value || route_prefix_parse(value, prefix, &request->error) || blame(request, name);
}

struct query_check {
	const char *allowed;
	uint32_t seen; /* a bit for each allowed word */
	struct error *error;
	bool is_sound;
};

static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind __rte_unused,
				       const char *name, size_t name_size, const char *value,
				       size_t value_size)
{
	struct query_check *check = context;
	const char *word = check->allowed;
	uint32_t bit = 1;

	if (name_size == 0 && !value)
		return MHD_YES; /* from a stray "&" */
	for (size_t length; (length = strcspn(word, " "));
	     word += length + !!word[length], bit <<= 1)
		if (length == name_size && memcmp(word, name, length) == 0)
			break;
	if (!*word)
		error_set(check->error, ERROR_INVALID,
			  "unknown parameter \"%.60s\"; this takes %s%s", name,
			  *check->allowed ? "only: " : "none", check->allowed);
	else if (check->seen & bit)
		error_set(check->error, ERROR_INVALID, "the parameter \"%s\" is given twice", name);
	else if (!value || strlen(value) != value_size)
		error_set(check->error, ERROR_INVALID, "the parameter \"%s\" needs a value in text",
			  name);
	else
		return check->seen |= bit, MHD_YES;
	check->is_sound = false;
	return MHD_NO;
}

bool request_check_query(struct request *request, const char *allowed)
{
	struct query_check check = {.allowed = allowed, .error = &request->error, .is_sound = true};

	MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter,
				    &check);
	return check.is_sound;
}

bool request_is_change(const struct request *request)
{
	return strcmp(request->endpoint->method, "GET") != 0 &&
	       strcmp(request_query(request, "dry_run") ?: "", "true") != 0;
}

bool request_says_json(const struct request *request)
{
	const char *type = request_header(request, MHD_HTTP_HEADER_CONTENT_TYPE);

	return type && strcasestr(type, "json");
}

json_t *request_object(struct request *request)
{
	size_t size = request->body.count;
	char *text = text_decode(request->body.items, &size, &request->error);
	json_error_t fault;
	json_t *value =
		text ? json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault)
		     : NULL;

	if (text && !value)
		error_set(&request->error,
			  json_error_code(&fault) == json_error_stack_overflow ? ERROR_LIMIT
									       : ERROR_INVALID,
			  "line %d: the body is not valid JSON: %s", fault.line, fault.text);
	free(text);
	if (!value || json_is_object(value))
		return value;
	json_decref(value);
	error_set(&request->error, ERROR_INVALID, "the body must be a JSON object");
	return NULL;
}

json_t *request_respond(struct request *request, struct MHD_Response *response, const char *type)
{
	if (!response)
		return NULL;
	if (MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) != MHD_YES) {
		MHD_destroy_response(response);
		return NULL;
	}
	request->response = response;
	return json_null();
}

bool request_wants_text(struct request *request, bool *as_text)
{
	const char *accept = request_header(request, MHD_HTTP_HEADER_ACCEPT);

	*as_text = accept && strstr(accept, "text/plain") && !strstr(accept, "application/json");
	return request_either(request, "format", "json", "text", as_text);
}

json_t *request_respond_with_listing(struct request *request, struct MHD_Response *response,
				     bool as_text)
{
	/* libmicrohttpd 0.9.75 sends a last chunk even then, which would spoil the next answer. */
	if (request->is_head)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return request_respond(request, response,
			       as_text ? "text/plain; charset=utf-8" : "application/json");
}

bool request_change_options(struct request *request, struct change_options *options)
{
	*options = (struct change_options){0};
	return request_flag(request, "dry_run", &options->dry_run) &&
	       request_number(request, "confirm", 1, LONGEST_CONFIRM, &options->confirm_seconds);
}

struct bound_edit {
	edit_fn *function;
	struct edit edit;
};

static bool call_edit(json_t *document, void *argument, struct error *error)
{
	const struct bound_edit *bound = argument;

	return bound->function(document, &bound->edit, error);
}

json_t *request_edit_with(struct request *request, edit_fn *function, json_t *body,
			  const char *parameter)
{
	struct bound_edit bound = {function, {request->segments, body, parameter}};
	struct change_options options;
	json_t *answer = request_change_options(request, &options)
				 ? running_edit(request->running, call_edit, &bound, options,
						&request->error)
				 : NULL;

	json_decref(body);
	return answer;
}

json_t *request_edit(struct request *request, edit_fn *function, const char *parameter)
{
	json_t *body = request->endpoint->body_limit ? request_object(request) : json_null();

	return body ? request_edit_with(request, function, body, parameter) : NULL;
}
