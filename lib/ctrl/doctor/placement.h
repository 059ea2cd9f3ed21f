/* Whether the threads are on good cores. At worst this is advice: hopd forwards on any. */
#pragma once

#include "ctrl/machine.h"
#include "port/finding.h"

struct finding placement_examine_cores(const struct layout *layout,
				       const struct settings *settings);
struct finding placement_examine_siblings(const struct layout *layout,
					  const struct settings *settings);
struct finding placement_examine_locality(const struct layout *layout,
					  const struct settings *settings);
struct finding placement_examine_isolation(const struct layout *layout,
					   const struct settings *settings);
