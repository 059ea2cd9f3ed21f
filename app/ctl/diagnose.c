#include "diagnose.h"

#include <errno.h>
#include <string.h>

#include "interrupt.h"

enum { HTTP_BAD_REQUEST = 400, HTTP_UNAUTHORIZED = 401 };

static bool explain_socket(const char *path, int cause, struct error *error)
{
	switch (cause) {
	case ENOENT:
		return error_fail(error, ERROR_SYSTEM,
				  "there is no socket at %s; is hopd running? If its socket is "
				  "elsewhere, give --socket or set HOPD_SOCKET",
				  path);
	case ECONNREFUSED:
		return error_fail(error, ERROR_SYSTEM, "nothing listens at %s; is hopd running?",
				  path);
	case EACCES:
	case EPERM:
		return error_fail(error, ERROR_SYSTEM,
				  "no permission to use %s; run hopctl with sudo, or join the "
				  "socket's group",
				  path);
	default:
		return error_fail(error, ERROR_SYSTEM, "cannot connect to %s: %s", path,
				  strerror(cause));
	}
}

/* A change that was sent whole may have been made, though its answer is lost. */
static bool explain_lost_answer(const struct request *request, const char *cause,
				struct error *error)
{
	const struct upload *upload = request->upload;

	error_set(error, ERROR_SYSTEM, "%s", cause);
	if (upload && upload->sent != upload->size)
		error_append(error, "; nothing was changed");
	else if (request->method)
		error_append(error, "; the change was made whole or not at all, so check which");
	return false;
}

bool diagnose_breakdown(const struct endpoint *endpoint, const struct request *request,
			const struct breakdown *breakdown, struct error *error)
{
	const char *place = endpoint->socket ?: endpoint->url;
	const char *message =
		*breakdown->message ? breakdown->message : curl_easy_strerror(breakdown->result);

	if (interrupted)
		return explain_lost_answer(request, "interrupted", error);
	if (request->upload && request->upload->failure)
		return error_fail(error, ERROR_SYSTEM, "%s: %s; nothing was changed",
				  request->upload->name, request->upload->failure);
	switch (breakdown->result) {
	case CURLE_COULDNT_CONNECT:
		if (endpoint->socket)
			return explain_socket(place, (int)breakdown->os_errno, error);
		return error_fail(
			error, ERROR_SYSTEM,
			"cannot connect to %s: %s; is hopd running, with api.listen set?", place,
			breakdown->os_errno ? strerror((int)breakdown->os_errno) : message);
	case CURLE_PEER_FAILED_VERIFICATION:
		return error_fail(error, ERROR_SYSTEM,
				  "cannot trust %s: %s; --cacert names the certificate to trust",
				  place, message);
	case CURLE_PARTIAL_FILE:
	case CURLE_GOT_NOTHING:
	case CURLE_RECV_ERROR:
	case CURLE_SEND_ERROR:
		return explain_lost_answer(
			request, "the connection to hopd broke off before the answer was complete",
			error);
	default:
		return error_fail(error, ERROR_SYSTEM, "cannot talk to %s: %s", place, message);
	}
}

bool diagnose_refusal(const struct endpoint *endpoint, long status, const json_t *problem,
		      struct error *error)
{
	const char *detail = json_string_value(json_object_get(problem, "detail"));

	if (status < HTTP_BAD_REQUEST)
		return error_fail(error, ERROR_SYSTEM,
				  "the answer is a redirect (HTTP %ld), which hopctl never follows",
				  status);
	if (!detail)
		return error_fail(error, ERROR_SYSTEM,
				  "the answer is HTTP %ld, without a reason; is this hopd?",
				  status);
	error_set(error, ERROR_INVALID, "%s", detail);
	if (status == HTTP_UNAUTHORIZED && !endpoint->token[0])
		error_append(error, "; give --token-file or set HOPD_TOKEN");
	return false;
}
