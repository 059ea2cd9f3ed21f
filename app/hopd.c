/* The router's command line. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/blocklists/blocklists.h"
#include "api/json_memory.h"
#include "base/log.h"
#include "ctrl/doctor/doctor.h"
#include "daemon.h"
#include "forward/filter/filter.h"

enum { EXIT_USAGE = 2 };

static const char usage[] =
	"Usage: hopd --config FILE [--check | --doctor]\n"
	"\n"
	"Runs the router in the foreground, logging to standard error.\n"
	"\n"
	"  -c, --config FILE  the configuration\n"
	"      --check        only check it and its route files; touch no device\n"
	"      --doctor       check that this machine is ready for it; touch no device\n"
	"  -h, --help         show this text\n"
	"  -V, --version      show the version\n";

struct arguments {
	const char *config;
	enum { RUN, CHECK, DOCTOR } task;
};

static struct arguments parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{"config", required_argument, NULL, 'c'}, {"check", no_argument, NULL, 'k'},
		{"doctor", no_argument, NULL, 'd'},	  {"help", no_argument, NULL, 'h'},
		{"version", no_argument, NULL, 'V'},	  {0}};
	struct arguments arguments = {0};

	for (int option; (option = getopt_long(argc, argv, "c:hV", options, NULL)) != -1;) {
		if (option == 'c') {
			arguments.config = optarg;
		} else if ((option == 'k' || option == 'd') && arguments.task == RUN) {
			arguments.task = option == 'k' ? CHECK : DOCTOR;
		} else if (option == 'h' || option == 'V') {
			fputs(option == 'h' ? usage : "hopd " HOPD_VERSION "\n", stdout);
			exit(EXIT_SUCCESS);
		} else {
			fputs(usage, stderr);
			exit(EXIT_USAGE);
		}
	}
	if (!arguments.config || optind < argc) {
		log_error("expected --config FILE and no other argument; see hopd --help");
		exit(EXIT_USAGE);
	}
	return arguments;
}

static bool check(struct config *config, struct error *error)
{
	struct route_batch *routes = config_read_routes(config, error);
	bool is_sound =
		routes && blocklists_rehearse(NULL, &config->settings, READ_ALL_FILES, error);

	array_foreach(filter, &config->settings.filters)
		is_sound = is_sound && filter_check(filter, error);
	route_batch_free(routes);
	config_free(config);
	return is_sound;
}

static int examine(struct config *config)
{
	bool is_ready = doctor_run(&config->settings, stdout);

	config_free(config);
	return is_ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	struct error error;

	json_memory_init();
	struct config *config = config_read_file(arguments.config, &error);
	if (!config || !config_check_machine(config, &error))
		config_free(config);
	else if (arguments.task == DOCTOR)
		return examine(config);
	else if (arguments.task == CHECK ? check(config, &error)
					 : daemon_run(arguments.config, config, &error))
		return EXIT_SUCCESS;
	json_memory_check(&error);
	log_error("%s", error.text);
	return EXIT_FAILURE;
}
