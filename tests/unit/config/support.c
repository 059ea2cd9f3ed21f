#include "support.h"

#include <ftw.h>
#include <unistd.h>

char scratch_folder[PATH_MAX];

int scratch_enter(void **state)
{
	char name[] = "/tmp/hopd-config-XXXXXX";

	(void)state;
	return mkdtemp(name) && realpath(name, scratch_folder) ? chdir(name) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

int scratch_leave(void **state)
{
	(void)state;
	return nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *formatted(const char *format, ...)
{
	static char text[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return text;
}

void write_file(const char *name, const char *data, size_t size)
{
	FILE *file = fopen(name, "w");

	assert_non_null(file);
	assert_int_equal(fwrite(data, 1, size, file), size);
	assert_int_equal(fclose(file), 0);
}

static struct config *read_with_routes(const char *path, struct error *error)
{
	struct config *config = config_read_file(path, error);
	struct route_batch *routes = config ? config_read_routes(config, error) : NULL;

	if (!routes) {
		config_free(config);
		return NULL;
	}
	route_batch_free(routes);
	return config;
}

struct config *accept_file(const char *path)
{
	struct error error;
	struct config *config = read_with_routes(path, &error);

	if (!config) {
		fail_msg("%s", error.text);
		abort();
	}
	return config;
}

struct config *accept_text(const char *text)
{
	write_file("hopd.yaml", text, strlen(text));
	return accept_file("hopd.yaml");
}

void assert_file_refused(const char *path, const char *message)
{
	struct error error;
	struct config *config = read_with_routes(path, &error);

	assert_string_equal(config ? "accepted" : error.text, message);
}

void assert_refused(const char *text, const char *message)
{
	write_file("hopd.yaml", text, strlen(text));
	assert_file_refused("hopd.yaml", message);
}

json_t *json_of(const char *text)
{
	char copy[4096];

	snprintf(copy, sizeof(copy), "%s", text);
	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	json_t *value = json_loads(copy, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	assert_non_null(value);
	return value;
}

void assert_json(const json_t *value, const char *expected)
{
	json_t *wanted = json_of(expected);

	if (!json_equal(value, wanted))
		fail_msg("%s is not %s", json_dumps(value, JSON_ENCODE_ANY), expected);
	json_decref(wanted);
}
