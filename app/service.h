/* What hopd tells systemd (sd_notify(3)). Without systemd, all of this does nothing. */
#pragma once

#include "api/control/control.h"

struct service {
	struct control *control;
	uint64_t feed_interval; /* 0 if no thread feeds a watchdog */
	pthread_t feeder;
	sem_t stop;
};

/*
 * Reports that the router forwards, and from then on feeds the watchdog for as long as the control
 * thread and every worker make progress.
 */
bool service_start(struct service *service, struct control *control, struct error *error);

/* Call it from another thread while the control thread still runs. A zeroed service will do. */
void service_stop(struct service *service);
