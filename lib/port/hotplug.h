/* Notices a device that is being unplugged or unbound. Linux waits until its port is closed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For a port that has just been probed. */
void hotplug_watch(uint16_t port, bool is_pci);

bool hotplug_has_vanished(uint16_t port);
