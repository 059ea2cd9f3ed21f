#include "daemon.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/json_memory.h"
#include "api/kernel/kernel.h"
#include "api/rest/http.h"
#include "base/log.h"
#include "ctrl/filters.h"
#include "ctrl/host/host.h"
#include "ctrl/stats/books.h"
#include "port/eal.h"
#include "service.h"
#include "tap_store.h"

#define UNDO_CHECK_INTERVAL (100 * MILLISECOND)

struct daemon {
	struct listeners listeners;
	struct store *store;
	struct saved_state saved;
	struct running running;
	struct candidate first;
	char *config_to_save;
	struct router *router;
	struct control control;
	struct http http;
	struct service service;
	struct error *error;
	size_t n_first_routes;
	bool has_served;
};

static sem_t signalled;
static volatile sig_atomic_t wants_reload, wants_stop;

static void on_signal(int number)
{
	publish(number == SIGHUP ? &wants_reload : &wants_stop, true);
	sem_post(&signalled);
}

static void catch_signal(int number)
{
	sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
		  NULL);
}

static void reload(struct running *running)
{
	struct error error = {.text = "out of memory"};
	json_t *answer = running_reload(running, false, (struct change_options){0}, &error);

	if (answer)
		log_info("reloaded %s", running->path);
	else
		log_error("not reloaded, and nothing changed: %s", error.text);
	json_decref(answer);
}

static bool look_at_taps(struct router *router, void *is_settled, struct slice *slice __rte_unused)
{
	*(bool *)is_settled = host_is_settled(router);
	return true;
}

/* What systemd starts after hopd can count on them. */
static void await_taps(struct control *control)
{
	for (bool is_settled; !observe(&wants_stop); usleep(MILLISECOND / MICROSECOND)) {
		control_call(control, look_at_taps, &is_settled);
		if (is_settled)
			return;
	}
}

/* Does what has to wait for the control thread, and so cannot be done on it. */
static void *attend(void *argument)
{
	struct daemon *daemon = argument;

	await_taps(&daemon->control);
	if (!daemon->running.history.undo)
		blocklists_forget_unused(&daemon->running.blocklists);
	daemon->has_served =
		kernel_start(daemon->running.kernel, &daemon->control, daemon->error) &&
		http_start(&daemon->http, &daemon->listeners, &daemon->running, daemon->error) &&
		service_start(&daemon->service, &daemon->control, daemon->error);
	if (daemon->has_served)
		log_info("forwarding with %zu routes",
			 daemon->n_first_routes + kernel_status(daemon->running.kernel).routes);
	while (daemon->has_served && !observe(&wants_stop)) {
		uint64_t limit = clock_now() + UNDO_CHECK_INTERVAL;
		sem_clockwait(&signalled, CLOCK_MONOTONIC,
			      &(struct timespec){limit / SECOND, limit % SECOND});
		if (__atomic_exchange_n(&wants_reload, false, __ATOMIC_ACQUIRE))
			reload(&daemon->running);
		json_memory_reset();
		running_undo_if_due(&daemon->running);
		json_memory_reset();
		blocklists_expire(&daemon->running.blocklists);
	}
	service_stop(&daemon->service);
	http_stop(&daemon->http);
	kernel_stop(daemon->running.kernel);
	control_stop(&daemon->control);
	return NULL;
}

static bool serve(struct daemon *daemon)
{
	pthread_t attendant;

	/* Not earlier: this thread is now confined to the control core, and hands that on. */
	if (!log_start_writer())
		return error_fail(daemon->error, ERROR_SYSTEM, "cannot start the log's thread");
	if (!control_init(&daemon->control, daemon->router, daemon->store, daemon->error))
		return false;
	daemon->running.control = daemon->running.blocklists.control = &daemon->control;
	catch_signal(SIGTERM);
	catch_signal(SIGINT);
	daemon->n_first_routes = daemon->router->rib.n_routes - daemon->router->rib.n_own;
	crew_start(&daemon->router->crew);
	if (pthread_create(&attendant, NULL, attend, daemon) == 0) {
		control_run(&daemon->control);
		pthread_join(attendant, NULL);
	} else {
		error_set(daemon->error, ERROR_SYSTEM, "cannot start a thread");
	}
	control_destroy(&daemon->control);
	return daemon->has_served;
}

static bool load_source(struct daemon *daemon, const char *source, const struct route_batch *routes)
{
	size_t n_unresolved;

	if (router_update_now(daemon->router, source, routes, true, &n_unresolved, daemon->error)) {
		if (n_unresolved)
			log_warning("source %s: %zu of its routes are unused until their next hop "
				    "can be reached",
				    source, n_unresolved);
		return true;
	}
	if (strcmp(source, "config") != 0)
		error_prepend(daemon->error, "the saved routes of source %s: ", source);
	return false;
}

/* The file may have lost a VRF while hopd was stopped. That must neither stop it nor lose routes.
 */
static bool load_saved(struct daemon *daemon, const struct saved_source *source)
{
	struct rib *rib = &daemon->router->rib;
	struct vrf *vrf =
		vrf_obtain(rib, route_batch_vrf_name(source->routes, 0), FIB_DXR, daemon->error);

	if (!vrf)
		return false;
	if (!vrf->is_configured)
		log_warning("VRF %s is not in the config; the routes that source %s has in it are "
			    "unused until it is back, or they are flushed",
			    vrf->name, source->name);
	bool done = load_source(daemon, source->name, source->routes);
	vrf_release(rib, vrf);
	return done;
}

static bool load_blocklists(struct daemon *daemon)
{
	const struct settings *settings = &daemon->first.config->settings;
	struct blocklists *lists = &daemon->running.blocklists;
	bool done = blocklists_start(lists, daemon->router, &daemon->saved, daemon->error) &&
		    blocklists_prepare(lists, settings, READ_ALL_FILES, daemon->error);

	blocklists_conclude(lists, done ? settings : NULL);
	return done;
}

static bool prepare_kernel(struct daemon *daemon)
{
	struct kernel_orders orders = {0};
	bool done =
		((daemon->running.kernel = kernel_create()) || error_no_memory(daemon->error)) &&
		kernel_orders_make(&orders, &daemon->first.config->settings, daemon->first.routes,
				   daemon->error);

	if (done)
		kernel_configure(daemon->running.kernel, &orders);
	kernel_orders_clear(&orders);
	return done;
}

static bool fill_router(struct daemon *daemon)
{
	struct links_change change;
	struct error error;

	router_seed(daemon->router, daemon->running.history.secret);
	tap_store_attach(daemon->router);
	if (!filters_stage(daemon->router, &daemon->first.config->settings, daemon->error) ||
	    !links_prepare(&change, daemon->router, &daemon->first.config->settings, true,
			   daemon->error))
		return false;
	links_commit(&change, daemon->router);
	filters_unstage(daemon->router);
	if (!load_source(daemon, "config", daemon->first.routes))
		return false;
	/* A source whose routes have all expired must not count towards the limit. */
	array_foreach(source, &daemon->saved.sources)
		if (source->routes->changes.count && !load_saved(daemon, source))
			return false;
	if (!prepare_kernel(daemon))
		return false;
	candidate_free(&daemon->first);
	saved_state_free(&daemon->saved);
	/* Unsaved, the next start works out the same again; so a full disk stops no router. */
	const struct store_change *history =
		&(struct store_change){.config = daemon->config_to_save};
	if (daemon->config_to_save && !store_commit(daemon->store, &history, 1, &error))
		log_warning("%s", error.text);
	return true;
}

static bool run_router(struct daemon *daemon)
{
	const struct settings *settings = &daemon->first.config->settings;
	struct layout layout = machine_plan(settings);

	log_set_level(settings->log_level);
	if (!machine_start(&layout, settings, daemon->error))
		return false;
	daemon->router = router_create(&layout, settings, clock_now(), daemon->error);
	bool done =
		daemon->router && load_blocklists(daemon) && fill_router(daemon) && serve(daemon);
	if (daemon->router) {
		struct counters last = router_destroy(daemon->router);
		if (done)
			books_log(&last);
	}
	eal_stop();
	return done;
}

static void prepare_process(void)
{
	struct rlimit files;

	sem_init(&signalled, 0, 0);
	catch_signal(SIGHUP);
	/* Either is then a write that fails, not the router's end. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A table's worth of scratch memory then goes back to the system when it is freed. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	/* DPDK keeps a descriptor for each hugepage, and the API one for each client. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool daemon_run(const char *path, struct config *file, struct error *error)
{
	struct daemon daemon = {.error = error};

	prepare_process();
	bool done = listeners_claim(&daemon.listeners, &file->settings.api, error) &&
		    (daemon.store = store_open(file->settings.state_dir, &daemon.saved, error));
	if (!done)
		config_free(file);
	done = done &&
	       running_start(&daemon.running, path, file, daemon.saved.config, &daemon.first,
			     &daemon.config_to_save, error) &&
	       run_router(&daemon);
	free(daemon.config_to_save);
	candidate_free(&daemon.first);
	kernel_destroy(daemon.running.kernel);
	running_destroy(&daemon.running);
	saved_state_free(&daemon.saved);
	store_close(daemon.store);
	listeners_release(&daemon.listeners);
	return done;
}
