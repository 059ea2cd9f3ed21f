#include "api/config/settings_read.h"

#include <stdlib.h>
#include <sys/un.h>

#include "api/config/formats.h"
#include "api/config/schema.h"
#include "forward/filter/rule.h"

enum { LONGEST_SOCKET_PATH = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1 };

/* Leaves `copy` NULL if there is no value. */
static bool copy_string(const json_t *value, char **copy, struct error *error)
{
	return !value || (*copy = strdup(json_string_value(value))) || error_no_memory(error);
}

int settings_index_of(const json_t *word, const char *const names[], int count)
{
	for (int i = 0; i < count; i++)
		if (strcmp(names[i], json_string_value(word)) == 0)
			return i;
	return 0;
}

bool settings_read_core_item(const json_t *item, int *first, int *last, struct error *error)
{
	if (json_is_string(item))
		return format_parse_core_range(json_string_value(item), first, last, error);
	*first = *last = (int)json_integer_value(item);
	return true;
}

static bool add_worker(struct config *config, int core, const struct place *place,
		       struct error *error)
{
	struct settings *settings = &config->settings;

	array_foreach(taken, &settings->worker_cores)
		if (*taken == core)
			return places_refuse(config->places, place, error,
					     "core %d has two workers; list it once", core);
	if (settings->worker_cores.count == MAX_WORKERS)
		return places_refuse(config->places, place, error,
				     "more than %d workers; list fewer cores", MAX_WORKERS);
	return array_push(&settings->worker_cores, core) || error_no_memory(error);
}

static bool read_cores(struct config *config, struct error *error)
{
	const struct place *place = PLACE_KEY(PLACE_KEY(NULL, "cores"), "workers");
	const json_t *cores = json_object_get(config->document, "cores"), *item;
	const json_t *control = json_object_get(cores, "control");
	const json_t *workers = json_object_get(cores, "workers");
	int first, last;
	size_t i;

	config->settings.control_core = control ? (int)json_integer_value(control) : CORE_UNSET;
	json_array_foreach(workers, i, item) {
		if (!settings_read_core_item(item, &first, &last, error))
			return false;
		for (int core = first; core <= last; core++)
			if (!add_worker(config, core, PLACE_ITEM(place, i), error))
				return false;
	}
	return true;
}

static bool read_eal(struct config *config, struct error *error)
{
	const json_t *arguments = json_object_get(config->document, "eal"), *argument;
	struct settings *settings = &config->settings;
	size_t i;

	json_array_foreach(arguments, i, argument) {
		if (!array_push(&settings->eal, NULL))
			return error_no_memory(error);
		if (!copy_string(argument, &settings->eal.items[i], error))
			return false;
	}
	return true;
}

static bool is_loopback(const struct ip_addr *address)
{
	return address->family == IP_V4 ? address->bytes[0] == 127 : ip_addr_bits(address) == 1;
}

static bool read_api(struct config *config, const json_t *schema, struct error *error)
{
	const json_t *object = json_object_get(config->document, "api");
	const char *listen = json_string_value(json_object_get(object, "listen"));
	const struct place *place = PLACE_KEY(NULL, "api");
	struct api_settings *api = &config->settings.api;

	if (!copy_string(schema_member(schema, object, "socket"), &api->socket, error) ||
	    !copy_string(json_object_get(object, "token_file"), &api->token_file, error) ||
	    !copy_string(json_object_get(object, "certificate"), &api->certificate, error) ||
	    !copy_string(json_object_get(object, "key"), &api->key, error))
		return false;
	if (strlen(api->socket) > LONGEST_SOCKET_PATH)
		return places_refuse(config->places, PLACE_KEY(place, "socket"), error,
				     "the socket's full path has %zu bytes, and Linux allows %d; "
				     "choose a shorter one",
				     strlen(api->socket), LONGEST_SOCKET_PATH);
	if (!listen)
		return true;
	if (!format_parse_endpoint(listen, &api->listen_address, &api->listen_port, error))
		return false;
	if (!is_loopback(&api->listen_address) && !api->certificate)
		return places_refuse(config->places, PLACE_KEY(place, "listen"), error,
				     "%s would take the token over the network in the clear; add "
				     "\"certificate\" and \"key\", or listen on 127.0.0.1",
				     listen);
	return true;
}

bool settings_read(struct config *config, struct error *error)
{
	const json_t *schema = schema_find("", error), *document = config->document;
	struct settings *settings = &config->settings;

	if (!schema)
		return false;
	const json_t *fib = json_object_get(document, "fib");
	settings->fib_ipv4 =
		settings_index_of(schema_member(schema_property(schema, "fib"), fib, "ipv4"),
				  fib_kind_names, FIB_KINDS);
	settings->simd =
		settings_index_of(schema_member(schema, document, "simd"), simd_names, SIMD_KINDS);
	settings->flow_hash = settings_index_of(schema_member(schema, document, "flow_hash"),
						flow_hash_names, FLOW_HASH_KINDS);
	settings->log_level = settings_index_of(schema_member(schema, document, "log_level"),
						log_level_names, LOG_LEVELS);
	settings->always_poll =
		strcmp(json_string_value(schema_member(schema, document, "idle")), "poll") == 0;
	return format_parse_rss_key(json_string_value(schema_member(schema, document, "rss_key")),
				    &settings->rss_key, &settings->has_rss_key, error) &&
	       read_cores(config, error) && read_eal(config, error) &&
	       read_api(config, schema_property(schema, "api"), error) &&
	       copy_string(schema_member(schema, document, "state_dir"), &settings->state_dir,
			   error) &&
	       settings_read_network(config, schema, error) && settings_read_vrfs(config, error) &&
	       settings_read_sflow(config, schema_property(schema, "sflow"), error) &&
	       settings_read_screens(config) && settings_read_blocklists(config, error) &&
	       settings_read_filters(config, error) && settings_read_host(config, error) &&
	       settings_read_kernel_routes(config, error);
}

void settings_free(struct settings *settings)
{
	array_foreach(argument, &settings->eal)
		free(*argument);
	array_foreach(interface, &settings->interfaces) {
		free(interface->device);
		free(interface->description);
		free(interface->addresses.items);
		free(interface->host_allow.items);
		free(interface->place);
	}
	array_foreach(list, &settings->blocklists)
		free(list->file);
	free(settings->blocklists.items);
	array_foreach(filter, &settings->filters)
		filter_settings_free(filter);
	free(settings->filters.items);
	free(settings->worker_cores.items);
	free(settings->eal.items);
	free(settings->api.socket);
	free(settings->api.token_file);
	free(settings->api.certificate);
	free(settings->api.key);
	free(settings->state_dir);
	free(settings->vrfs.items);
	free(settings->interfaces.items);
	keyset_clear(&settings->interface_names);
	free(settings->neighbors.items);
}
