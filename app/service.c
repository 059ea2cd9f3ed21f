#include "service.h"

#include <errno.h>

#include <systemd/sd-daemon.h>

enum { FEEDS_PER_TIMEOUT = 4 };

struct pulse {
	uint64_t token; /* of the grace period that the workers have to finish */
	bool is_alive;
};

/* An RCU grace period ends only once every worker has gone round its loop, or naps. */
static bool take_pulse(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct rte_rcu_qsbr *qsbr = router->plane.rcu.qsbr;
	struct pulse *pulse = argument;

	pulse->is_alive = !pulse->token || rte_rcu_qsbr_check(qsbr, pulse->token, false);
	if (pulse->is_alive)
		pulse->token = rte_rcu_qsbr_start(qsbr);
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

	do {
		control_call(service->control, take_pulse, &pulse);
		if (pulse.is_alive)
			sd_notify(0, "WATCHDOG=1");
	} while (wait_for_next_feed(service));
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
