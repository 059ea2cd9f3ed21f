/* /v1/counters and /metrics. */
#include <pthread.h>
#include <stdlib.h>

#include "api/metrics/snapshot.h"
#include "api/rest/endpoints.h"
#include "base/spool.h"

/* Each is a series that Prometheus must keep. */
enum { MOST_SCRAPED_NEXTHOPS = 1000 };

static bool read_wanted(struct request *request, unsigned *wanted)
{
	const char *keys[SECTIONS] = {NULL};

	*wanted = ALL_SECTIONS;
	if (!request_query(request, "only"))
		return true;
	for (int id = SECTION_ROUTER + 1; id < SECTIONS; id++)
		keys[id] = sections[id].key;
	if (!request_choices(request, "only", keys, SECTIONS, wanted))
		return false;
	if (*wanted & 1u << SECTION_NEXTHOPS)
		*wanted |= WANTS_COUNTING;
	return true;
}

json_t *get_counters(struct request *request)
{
	struct snapshot snapshot;
	unsigned wanted;

	if (!read_wanted(request, &wanted))
		return NULL;
	bool is_taken = snapshot_take(&snapshot, wanted, request->running, request->started);
	json_t *answer = is_taken ? snapshot_as_json(&snapshot) : NULL;
	snapshot_free(&snapshot);
	return answer;
}

static struct MHD_Response *format_metrics(struct snapshot *snapshot)
{
	struct MHD_Response *response = NULL;
	struct spool spool;

	if (!spool_open(&spool))
		return NULL;
	snapshot_keep_busiest_nexthops(snapshot, MOST_SCRAPED_NEXTHOPS);
	snapshot_as_prometheus(snapshot, spool.out);
	char *text = spool_close(&spool, true);
	if (text)
		response = MHD_create_response_from_buffer(spool.bytes.count, text,
							   MHD_RESPMEM_MUST_FREE);
	if (!response)
		free(text);
	return response;
}

json_t *get_metrics(struct request *request)
{
	/* Scrapers need no token, and together would crowd the control thread off its core. */
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	struct snapshot snapshot;

	pthread_mutex_lock(&turn);
	bool is_taken = snapshot_take(&snapshot, ALL_SECTIONS | WANTS_COUNTING, request->running,
				      request->started);
	struct MHD_Response *response = is_taken ? format_metrics(&snapshot) : NULL;
	pthread_mutex_unlock(&turn);
	snapshot_free(&snapshot);
	return request_respond(request, response, "text/plain; version=0.0.4; charset=utf-8");
}
