/* A reader for each format, which adds all that is in a stream to a batch. Any thread. */
#pragma once

#include "api/routes/route_input.h"
#include "api/routes/stream.h"

/* A reading in progress. */
struct reading {
	struct route_batch *batch;
	struct stream *stream;
	const struct route_input *input;
	struct route_input_report *report;
	uint32_t line; /* the line that an error is about, or 0 for the input as a whole */
};

bool read_lines(struct reading *reading, struct error *error);
bool read_json(struct reading *reading, struct error *error);
bool read_mrt(struct reading *reading, struct error *error);
