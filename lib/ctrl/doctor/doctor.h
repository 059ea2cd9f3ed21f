/* `hopd --doctor`: whether the machine is ready for a config. It only reads; DPDK is not started.
 */
#pragma once

#include <stdio.h>

#include "ctrl/settings.h"

/* Prints every check, with the command that mends it. False if there is a fault. */
bool doctor_run(const struct settings *settings, FILE *out);
