#include "api/routes/route_input.h"

#include <stdio.h>

#include "api/routes/decompress.h"
#include "api/routes/mrt.h"
#include "api/routes/readers.h"
#include "api/routes/unicode.h"

enum { SNIFFED_SIZE = 4096 };

static const struct format {
	bool (*read)(struct reading *reading, struct error *error);
	const char *unit; /* what the `line` of its changes counts */
} formats[] = {
	[ROUTE_FORMAT_LINES] = {read_lines, "line"},
	[ROUTE_FORMAT_JSON] = {read_json, "route"},
	[ROUTE_FORMAT_MRT] = {read_mrt, "record"},
};

/* Stacks what it takes to get plain MRT or UTF-8 from the stream, and settles the format. */
static bool unwrap(struct reading *reading, struct error *error)
{
	const struct route_input *input = reading->input;
	enum route_format *format = &reading->report->format;

	if (!decompress_push(&reading->stream, error) ||
	    !stream_need(reading->stream, SNIFFED_SIZE, error))
		return false;
	if (*format == ROUTE_FORMAT_ANY && mrt_is_likely(reading->stream))
		*format = ROUTE_FORMAT_MRT;
	if (*format == ROUTE_FORMAT_MRT)
		return true;
	if (input->peer.family || input->via.family)
		return error_invalid(error,
				     "\"peer\" and \"via\" apply only to MRT, which this is not");
	if (input->via6.family || input->dev)
		return error_invalid(error,
				     "\"via6\" and \"dev\" apply only to MRT, which this is not");
	if (!unicode_push(&reading->stream, error) ||
	    !stream_need(reading->stream, SNIFFED_SIZE, error))
		return false;
	const char *text = reading->stream->next + strspn(reading->stream->next, " \t\r\n");
	if (*format == ROUTE_FORMAT_ANY)
		*format = *text == '[' || *text == '{' ? ROUTE_FORMAT_JSON : ROUTE_FORMAT_LINES;
	return true;
}

static bool set_origin(const struct reading *reading, struct error *error)
{
	enum route_format format = reading->report->format;
	const char *name = reading->input->name, *unit = formats[format].unit;
	char origin[sizeof(error->text)];

	if (!name)
		snprintf(origin, sizeof(origin), "%s ", unit);
	else if (format == ROUTE_FORMAT_LINES)
		snprintf(origin, sizeof(origin), "%s:", name);
	else
		snprintf(origin, sizeof(origin), "%s: %s ", name, unit);
	return route_batch_set_origin(reading->batch, origin, error);
}

/* Closes `stream`, which is NULL if it could not be opened. */
static bool read_stream(struct route_batch *batch, struct stream *stream,
			const struct route_input *input, struct route_input_report *report,
			struct error *error)
{
	struct reading reading = {batch, stream, input, report, 0};

	*report = (struct route_input_report){.format = input->format};
	bool ready = stream && unwrap(&reading, error) && set_origin(&reading, error);
	bool done = ready && formats[report->format].read(&reading, error);
	if (!done)
		stream_blame(ready ? reading.stream : NULL, input->name, reading.line, error);
	stream_close(reading.stream);
	return done;
}

bool route_input_read_file(struct route_batch *batch, const char *path,
			   const struct route_input *input, struct route_input_report *report,
			   struct error *error)
{
	return read_stream(batch, stream_open_file(path, error), input, report, error);
}

bool route_input_read_memory(struct route_batch *batch, const void *data, size_t size,
			     const struct route_input *input, struct route_input_report *report,
			     struct error *error)
{
	return read_stream(batch, stream_open_memory(data, size, error), input, report, error);
}
