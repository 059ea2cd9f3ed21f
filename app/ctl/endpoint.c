#include "endpoint.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include <curl/curl.h>

#include "base/addr.h"
#include "output.h"

static const char blanks[] = " \t\r\n";

static const char *from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* libcurl itself resolves "localhost", so no name server can point it elsewhere. */
static bool is_loopback(const char *host)
{
	struct ip_addr addr;
	struct error ignored;

	if (ip_addr_parse(host, &addr, &ignored))
		return addr.family == IP_V4 && addr.bytes[0] == 127;
	return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static bool is_encrypted(const char *url)
{
	return strncasecmp(url, "https://", strlen("https://")) == 0;
}

static void remove_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text);

	if (length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0)
		text[length - strlen(suffix)] = '\0';
}

static bool read_url(struct endpoint *endpoint, const char *url, struct error *error)
{
	CURLU *parts = curl_url();
	char *host = NULL;

	need_memory(parts);
	bool valid = (is_encrypted(url) || strncasecmp(url, "http://", strlen("http://")) == 0) &&
		     !strpbrk(url, "?#") &&
		     memccpy(endpoint->url, url, '\0', sizeof(endpoint->url)) &&
		     curl_url_set(parts, CURLUPART_URL, url, CURLU_DISALLOW_USER) == CURLUE_OK &&
		     curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK;
	endpoint->is_local = valid && is_loopback(host);
	curl_free(host);
	curl_url_cleanup(parts);
	if (!valid)
		return error_invalid(error, "--url needs the form https://HOST:PORT, or "
					    "http://127.0.0.1:PORT");
	remove_suffix(endpoint->url, "/");
	remove_suffix(endpoint->url, "/v1");
	return true;
}

/* Drops what an editor adds around it. What is left goes into a header, so it must be one word. */
static bool set_token(struct endpoint *endpoint, const char *text, const char *origin,
		      struct error *error)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t length = 0;

	if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
		text += strlen(byte_order_mark);
	text += strspn(text, blanks);
	while (isgraph((unsigned char)text[length]))
		length++;
	if (!length || length >= sizeof(endpoint->token) ||
	    text[length + strspn(text + length, blanks)])
		return error_fail(error, ERROR_SYSTEM,
				  "%s holds no token, which is one word of printable ASCII",
				  origin);
	memcpy(endpoint->token, text, length);
	return true;
}

static bool read_token_file(struct endpoint *endpoint, const char *path, struct error *error)
{
	char text[2 * sizeof(endpoint->token)];
	FILE *file = fopen(path, "re");

	if (!file)
		return error_fail(error, ERROR_SYSTEM, "%s: %s", path, strerror(errno));
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return set_token(endpoint, text, path, error);
}

static bool resolve_tcp(struct endpoint *endpoint, const struct options *options,
			struct error *error)
{
	const char *token_file = options->values[OPTION_TOKEN_FILE];
	const char *token = from_environment("HOPD_TOKEN");

	if (options->values[OPTION_SOCKET])
		return error_invalid(error, "give --socket or --url, not both");
	if (!read_url(endpoint, options->values[OPTION_URL], error))
		return false;
	if ((token_file || token) && !endpoint->is_local && !is_encrypted(endpoint->url))
		return error_invalid(error, "the token would cross the network in clear; off "
					    "loopback, use https://");
	endpoint->cacert = options->values[OPTION_CACERT];
	if (token_file)
		return read_token_file(endpoint, token_file, error);
	return !token || set_token(endpoint, token, "HOPD_TOKEN", error);
}

bool endpoint_resolve(struct endpoint *endpoint, const struct options *options, struct error *error)
{
	*endpoint = (struct endpoint){.url = "http://localhost", .is_local = true};
	if (options->values[OPTION_URL])
		return resolve_tcp(endpoint, options, error);
	if (options->values[OPTION_TOKEN_FILE] || options->values[OPTION_CACERT])
		return error_invalid(error, "--token-file and --cacert go with --url");
	endpoint->socket =
		options->values[OPTION_SOCKET] ?: from_environment("HOPD_SOCKET") ?: DEFAULT_SOCKET;
	return *endpoint->socket || error_invalid(error, "--socket is empty");
}
