/* Labelled frames as plain bytes, made and read without the router's own code. */
#pragma once

#include "frame.h"

enum { TYPE_MPLS = 0x8847, DEEPEST_STACK = 32 };

struct shim {
	uint32_t label;
	uint8_t ttl, class;
};

/* The outermost first. */
struct shims {
	unsigned count;
	struct shim items[DEEPEST_STACK];
};

#define SHIMS(...)                                                                                 \
	((struct shims){sizeof((struct shim[]){__VA_ARGS__}) / sizeof(struct shim), {__VA_ARGS__}})

/* Puts them before all that follows the type, padding too. There may be none. */
struct frame frame_under(struct frame frame, struct shims shims);

/* Takes off all labels, if it has any, and sets the type by what follows. Pads nothing. */
struct frame frame_bared(struct frame frame, struct shims *shims);

/* Pads it with zeros to the Ethernet minimum. */
struct frame frame_padded(struct frame frame);
