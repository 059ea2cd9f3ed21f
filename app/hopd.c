/* The router: reads its config, starts, and runs the control thread until it is told to stop. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include <event2/event.h>

#include "api/config/config.h"
#include "base/log.h"
#include "ctrl/links.h"
#include "port/eal.h"

enum { EXIT_USAGE = 2 };

#define SLICE_TIME (2 * MILLISECOND)

static const char usage[] =
	"Usage: hopd --config FILE [--check]\n"
	"\n"
	"Runs the router in the foreground, logging to standard error.\n"
	"\n"
	"  -c, --config FILE  the configuration\n"
	"      --check        only check it and its route files; touch no device\n"
	"  -h, --help         show this text\n"
	"  -V, --version      show the version\n";

struct arguments {
	const char *config;
	bool check_only;
};

static struct arguments parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {{"config", required_argument, NULL, 'c'},
						{"check", no_argument, NULL, 'k'},
						{"help", no_argument, NULL, 'h'},
						{"version", no_argument, NULL, 'V'},
						{0}};
	struct arguments arguments = {0};

	for (int option; (option = getopt_long(argc, argv, "c:hV", options, NULL)) != -1;) {
		if (option == 'c') {
			arguments.config = optarg;
		} else if (option == 'k') {
			arguments.check_only = true;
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

static void on_tick(evutil_socket_t fd __rte_unused, short what __rte_unused, void *router)
{
	uint64_t now = clock_now();

	router_poll(router, now);
	router_settle(router, &(struct slice){.deadline = now + SLICE_TIME});
}

static void on_stop(evutil_socket_t signal __rte_unused, short what __rte_unused, void *loop)
{
	event_base_loopbreak(loop);
}

static void serve(struct router *router)
{
	struct event_config *precise = event_config_new();
	event_config_set_flag(precise, EVENT_BASE_FLAG_PRECISE_TIMER);
	struct event_base *loop = event_base_new_with_config(precise);
	struct event *events[] = {event_new(loop, -1, EV_PERSIST, on_tick, router),
				  evsignal_new(loop, SIGTERM, on_stop, loop),
				  evsignal_new(loop, SIGINT, on_stop, loop)};

	event_add(events[0], &(struct timeval){.tv_usec = 1000});
	event_add(events[1], NULL);
	event_add(events[2], NULL);
	crew_start(&router->crew);
	log_info("forwarding with %zu routes", router->rib.n_routes);
	event_base_dispatch(loop);
	for (size_t i = 0; i < COUNT_OF(events); i++)
		event_free(events[i]);
	event_base_free(loop);
	event_config_free(precise);
}

static bool run(const struct config *config, const struct route_batch *routes, struct error *error)
{
	const struct settings *settings = &config->settings;
	struct layout layout = machine_plan(settings);
	struct links_change change;
	size_t unresolved = 0;

	if (!machine_start(&layout, settings, error))
		return false;
	struct router *router = router_create(&layout, settings, clock_now(), error);
	bool started = router && links_prepare(&change, router, settings, true, error);
	if (started)
		links_commit(&change, router);
	started = started && router_update_now(router, "config", routes, true, &unresolved, error);
	if (started)
		serve(router);
	if (router)
		router_destroy(router);
	eal_stop();
	return started;
}

int main(int argc, char **argv)
{
	struct arguments arguments = parse_arguments(argc, argv);
	struct route_batch *routes = NULL;
	struct error error;
	struct config *config = config_read_file(arguments.config, &error);
	bool done = config && config_check_machine(config, &error) &&
		    (routes = config_read_routes(config, &error)) &&
		    (arguments.check_only || run(config, routes, &error));

	if (!done)
		log_error("%s", error.text);
	route_batch_free(routes);
	config_free(config);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
