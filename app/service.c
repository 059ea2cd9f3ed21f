#include "service.h"

#include <errno.h>

#include <systemd/sd-daemon.h>

#include "base/log.h"

enum { FEEDS_PER_TIMEOUT = 4 };

struct pulse {
	uint64_t rounds[MAX_WORKERS]; /* when last taken */
	bool is_alive;
};

/* That this runs at all is the control thread's sign of life. */
static bool take_pulse(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct pulse *pulse = argument;

	pulse->is_alive = true;
	for (unsigned i = 0; i < router->crew.count; i++) {
		uint64_t rounds = load_whole(&router->crew.workers[i]->rounds);
		if (rounds == pulse->rounds[i]) {
			log_warning("worker %u has stalled; does something else use its core?", i);
			pulse->is_alive = false;
		}
		pulse->rounds[i] = rounds;
	}
	return true;
}

static bool wait_for_next_feed(struct service *service)
{
	uint64_t next = clock_now() + service->feed_interval;
	struct timespec limit = {next / SECOND, next % SECOND};

	while (sem_clockwait(&service->stop, CLOCK_MONOTONIC, &limit) != 0)
		if (errno != EINTR)
			return true;
	return false;
}

/* It has a thread of its own, since the others may rightly spend minutes reading a table. */
static void *feed_watchdog(void *argument)
{
	struct service *service = argument;
	struct pulse pulse = {0};

	while (wait_for_next_feed(service)) {
		control_call(service->control, take_pulse, &pulse);
		if (pulse.is_alive)
			sd_notify(0, "WATCHDOG=1");
	}
	return NULL;
}

bool service_start(struct service *service, struct control *control, struct error *error)
{
	uint64_t timeout;

	*service = (struct service){.control = control};
	if (sd_watchdog_enabled(0, &timeout) > 0) {
		service->feed_interval = timeout * MICROSECOND / FEEDS_PER_TIMEOUT;
		sem_init(&service->stop, 0, 0);
		if (pthread_create(&service->feeder, NULL, feed_watchdog, service) != 0) {
			service->feed_interval = 0;
			return error_fail(error, ERROR_SYSTEM, "cannot start a thread");
		}
	}
	sd_notify(0, "READY=1\nSTATUS=Forwarding");
	return true;
}

void service_stop(struct service *service)
{
	sd_notify(0, "STOPPING=1\nSTATUS=");
	if (service->feed_interval) {
		sem_post(&service->stop);
		pthread_join(service->feeder, NULL);
	}
}
