#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "api/config/settings_read.h"

static void *do_nothing(void *argument)
{
	return argument;
}

/*
 * Returns an errno. The affinity mask would not tell, since a thread may leave it for any online
 * core of its cpuset; and trying with a new thread leaves the caller where it is.
 */
static int try_core(int core)
{
	pthread_attr_t attributes;
	pthread_t thread;
	cpu_set_t set;
	int result = pthread_attr_init(&attributes);

	if (result != 0)
		return result;
	CPU_ZERO(&set);
	CPU_SET(core, &set);
	result = pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	if (result == 0)
		result = pthread_create(&thread, &attributes, do_nothing, NULL);
	if (result == 0)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
	return result;
}

static bool check_cores(const struct config *config, const json_t *item, const struct place *place,
			struct error *error)
{
	long count = sysconf(_SC_NPROCESSORS_CONF);
	int first, last;

	if (!settings_read_core_item(item, &first, &last, error))
		return false;
	for (int core = first; core <= last; core++) {
		int cause = try_core(core);
		if (cause == 0)
			continue;
		if (cause != EINVAL)
			error_set(error, ERROR_SYSTEM, "cannot start a thread on core %d: %s", core,
				  strerror(cause));
		else if (core >= count)
			error_set(error, ERROR_INVALID,
				  "core %d does not exist; this machine has cores 0 to %ld", core,
				  count - 1);
		else
			error_set(error, ERROR_INVALID,
				  "core %d is offline or outside this process's cpuset; choose "
				  "another, or leave \"cores\" out",
				  core);
		places_blame(config->places, place, error);
		return false;
	}
	return true;
}

bool config_check_machine(const struct config *config, struct error *error)
{
	const json_t *cores = json_object_get(config->document, "cores"), *item;
	const json_t *control = json_object_get(cores, "control");
	const json_t *workers = json_object_get(cores, "workers");
	const struct place *place = PLACE_KEY(NULL, "cores");
	size_t i;

	if (control && !check_cores(config, control, PLACE_KEY(place, "control"), error))
		return false;
	json_array_foreach(workers, i, item)
		if (!check_cores(config, item, PLACE_ITEM(PLACE_KEY(place, "workers"), i), error))
			return false;
	return simd_is_supported(config->settings.simd) ||
	       places_refuse(config->places, PLACE_KEY(NULL, "simd"), error,
			     "this processor lacks %s; write \"simd: auto\"",
			     simd_names[config->settings.simd]);
}
