#include "api/rest/snoop_reader.h"

#include <stdlib.h>

#include <rte_cycles.h>

/* A thread that was interrupted between two clocks has read them too far apart. */
#define CLOCKS_APART (5 * MICROSECOND)

struct start {
	struct snoop *snoop;
	struct error *error;
	bool is_done;
};

static bool start(struct router *router, void *argument, struct slice *slice __rte_unused)
{
	struct start *call = argument;

	call->is_done = snooping_start(router, call->snoop, call->error);
	return true;
}

static bool stop(struct router *router, void *snoop, struct slice *slice __rte_unused)
{
	snooping_stop(router, snoop);
	return true;
}

/* Returns clock_now. */
static uint64_t read_clocks(struct snoop_reader *reader)
{
	uint64_t before, after;
	unsigned n_tries = 0;

	do {
		before = clock_now();
		reader->date = clock_calendar();
		reader->ticks = rte_rdtsc_precise();
		after = clock_now();
	} while (after - before > CLOCKS_APART && ++n_tries < 8);
	return after;
}

void snoop_reader_look(struct snoop_reader *reader)
{
	reader->has_lost_interface = observe(&reader->snoop->has_lost_interface);
	uint64_t elapsed = read_clocks(reader) - reader->first_time;
	/* DPDK rounds the TSC's frequency, which would show in a record that has waited long. */
	reader->tick_length = (double)elapsed / (double)(reader->ticks - reader->first_ticks);
}

bool snoop_reader_open(struct snoop_reader *reader, struct request *request, struct snoop *wanted)
{
	const char *filter = request_query(request, "filter");
	const char *interface = request_query(request, "interface");
	const struct crew *crew = &request->control->router->crew; /* what is read never changes */
	struct start call = {.error = &request->error};

	*reader = (struct snoop_reader){.control = request->control};
	if (interface && (!*interface || strlen(interface) >= sizeof(wanted->interface)))
		return error_fail(call.error, ERROR_NOT_FOUND, "there is no interface \"%.60s\"",
				  interface);
	snprintf(wanted->interface, sizeof(wanted->interface), "%s", interface ?: "");
	if (filter && !(wanted->matcher = matcher_compile(filter, crew->simd, call.error)))
		return false;
	if (!(call.snoop = snoop_create(wanted, crew->count)))
		return error_no_memory(call.error);
	reader->first_time = read_clocks(reader);
	reader->first_ticks = reader->ticks;
	control_call(reader->control, start, &call);
	if (call.is_done)
		reader->snoop = call.snoop;
	else
		snoop_destroy(call.snoop);
	return call.is_done;
}

void snoop_reader_close(struct snoop_reader *reader)
{
	if (reader->snoop)
		control_call(reader->control, stop, reader->snoop);
	snoop_destroy(reader->snoop);
}
