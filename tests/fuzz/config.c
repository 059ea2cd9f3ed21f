/* Config files: from YAML through the schema to settings and routes, and back to YAML. */
#include "api/config/config.h"

#include <sys/mman.h>
#include <unistd.h>

#include "api/running/flat.h"
#include "support/routes.h"

static const char *const examples[] = {
	"{\"interfaces\": [{\"name\": \"a\", \"device\": \"01:00.0\", \"mtu\": 9e3,\n"
	"\t\"description\": \"\\ud83d\\ude00 \\/ \\u2028\", \"mac\": \"0211.2233.4455\"}]}",
	"\xef\xbb\xbf%YAML 1.2\n---\ninterfaces:\n- &a {name: a, device: net_tap0, host: yes}\n"
	"- <<: *a\n  name: !!str 12\n  device: 'net_tap1,iface=b'\n  description: |\n    one\n"
	"  addresses: [10.0.0.1/24, 2001:DB8::1/64]\nroutes:\n- default via 10.0.0.2\n"
	"- {prefix: '::/0', type: blackhole}\n...\n",
};

/* The manual's examples are parts of a config, and some need interfaces to be whole. */
static const char some_interfaces[] = "\ninterfaces: [{name: wan, device: net_tap0, host: true}]\n";

static int file;
static char path[32];

static void seed_file(const char *text, size_t size)
{
	fuzz_seed(text, size);
}

void fuzz_start(void)
{
	file = memfd_create("hopd.yaml", MFD_CLOEXEC);
	require(file >= 0, "%m");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		fuzz_seed(examples[i], strlen(examples[i]));
	fuzz_each_file("config/*.yaml", seed_file);
	fuzz_seed_from_docs("```yaml\n", "```");
}

static struct config *read_as_file(const char *text, size_t size, struct error *error)
{
	require(pwrite(file, text, size, 0) >= 0 && ftruncate(file, (off_t)size) == 0, "%m");
	return config_read_file(path, error);
}

static struct config *read_as_request(const char *text, size_t size, struct error *error)
{
	json_t *document = config_parse_text(text, size, "", error);
	struct config *config = document ? config_from_document(document, "/", error) : NULL;

	json_decref(document);
	return config;
}

/* Few are read as a file: under ASan, its large buffer takes ten times as long as the rest. */
static struct config *read_text(const void *data, size_t size, struct error *error)
{
	size_t more = memmem(data, size, "interfaces:", strlen("interfaces:")) ||
				      (size && *(const char *)data == '{')
			      ? 0
			      : strlen(some_interfaces);
	char *text = malloc(size + more + 1);

	memcpy(mempcpy(text, data, size), some_interfaces, more);
	struct config *config =
		(size % 32 ? read_as_request : read_as_file)(text, size + more, error);
	free(text);
	return config;
}

static void write_and_read_back(const json_t *document)
{
	char *text = config_format_yaml(document);
	struct error error;

	require(text, "the config cannot be written");
	json_t *again = config_parse_text(text, strlen(text), "", &error);
	require(again, "%s\n%s", error.text, text);
	require(json_equal(again, document), "it reads back as another config:\n%s", text);
	json_decref(again);
	free(text);
}

/* As a change through the API does, and a reload. */
static void take_apart_and_check_again(const json_t *document)
{
	json_t *flat = flat_from_document(document), *whole = flat_to_document(flat);
	struct error error;
	struct config *again = config_from_document(whole, "/", &error);

	require(again, "%s", error.text);
	json_t *changes = flat_document_changes(document, again->document);
	require(changes && !json_array_size(changes), "it has changed: %s", json_dumps(changes, 0));
	json_decref(changes);
	config_free(again);
	json_decref(whole);
	json_decref(flat);
}

static void read_routes(struct config *config)
{
	struct error error = {0};

	json_object_del(config->document, "route_files"); /* an input may name any file */
	struct route_batch *routes = config_read_routes(config, &error);
	if (routes)
		require_sound_routes(routes);
	else
		require_sound_error(&error);
	route_batch_free(routes);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct error error = {0};
	struct config *config = read_text(data, size, &error);

	if (!config) {
		require_sound_error(&error);
		return;
	}
	write_and_read_back(config->document);
	take_apart_and_check_again(config->document);
	read_routes(config);
	config_free(config);
}
