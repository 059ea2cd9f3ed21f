/* GET /v1/events. The control thread only copies an event; the client's thread puts it in words. */
#include <stdlib.h>

#include "api/rest/endpoints.h"
#include "api/rest/event_json.h"
#include "api/rest/live.h"
#include "ctrl/events/events.h"

enum { EVENTS_PER_FETCH = 256, IDLE_MILLISECONDS = 20 };

struct subscription {
	struct event_listener listener;
	struct control *control;
	uint64_t n_lost_told;
};

/* Takes over `json`. */
static bool write_line(json_t *json, FILE *out)
{
	bool done = json && json_dumpf(json, out, JSON_COMPACT) == 0 && fputc('\n', out) != EOF;

	json_decref(json);
	return done;
}

static bool fetch_events(void *context, FILE *out)
{
	struct subscription *subscription = context;
	struct event event;

	for (unsigned i = 0; i < EVENTS_PER_FETCH; i++) {
		bool has_event = event_queue_take(&subscription->listener.queue, &event);
		uint64_t n_lost = event.n_lost - subscription->n_lost_told;

		subscription->n_lost_told = event.n_lost;
		if (n_lost && !write_line(event_loss_json(n_lost), out))
			return false;
		if (!has_event)
			break;
		if (!write_line(event_json(&event), out))
			return false;
	}
	return true;
}

static bool subscribe(struct router *router, void *listener, struct slice *slice __rte_unused)
{
	events_subscribe(router, listener);
	return true;
}

static bool unsubscribe(struct router *router, void *listener, struct slice *slice __rte_unused)
{
	events_unsubscribe(router, listener);
	return true;
}

static void close_subscription(void *context)
{
	struct subscription *subscription = context;

	control_call(subscription->control, unsubscribe, &subscription->listener);
	event_queue_destroy(&subscription->listener.queue);
	free(subscription);
}

static bool read_types(struct request *request, unsigned *types)
{
	*types = ~0u;
	return request_choices(request, "types", event_type_names, EVENT_TYPES, types) &&
	       (*types ||
		error_invalid(&request->error, "types is empty; leave it out to get all"));
}

json_t *get_events(struct request *request)
{
	static const struct live_source source = {"application/x-ndjson", IDLE_MILLISECONDS,
						  fetch_events, close_subscription};
	struct subscription *subscription = calloc(1, sizeof(*subscription));

	if (!subscription || !read_types(request, &subscription->listener.types) ||
	    !event_queue_init(&subscription->listener.queue)) {
		free(subscription);
		return NULL;
	}
	subscription->control = request->control;
	control_call(request->control, subscribe, &subscription->listener);
	return live_respond(request, &source, subscription);
}
