/* Routes in the syntax of iproute2. Any thread. */
#pragma once

#include "ctrl/route_batch.h"

enum {
	ROUTE_LINE_SIZE = 12288,  /* holds the longest route that route_line_format writes */
	ROUTE_LINE_LIMIT = 16384, /* bytes in a line that is read */
};

/* Adds the one route in `text` as line `line` of the batch's origin. The error names no place. */
bool route_line_parse(struct route_batch *batch, const char *text, uint32_t line, bool withdraw,
		      struct error *error);

/* Writes a line that parses back to the same route, without a newline. Returns its length. */
size_t route_line_format(char out[ROUTE_LINE_SIZE], const char *vrf, const struct ip_prefix *prefix,
			 const struct nexthop *nexthop, uint32_t metric, uint32_t seconds_left);
