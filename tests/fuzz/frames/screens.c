#include "screens.h"

#include "../support/fuzz.h"
#include "api/config/config.h"
#include "ctrl/filters.h"
#include "support/blocked.h"

/* judge.c relies on the first rule. */
static const char filter[] =
	"interfaces: [{name: unused, device: net_null0}]\n"
	"filters:\n"
	"- name: rules\n"
	"  default: accept\n"
	"  rules:\n"
	"  - {action: drop, protocol: udp, destination_port: 53}\n"
	"  - {action: reject, protocol: tcp, destination_port: 20-30, tcp_flags: 'syn !ack'}\n"
	"  - {action: reject, destination: [11.0.1.4, '2001:db9:1::4'], dscp: [be, ef]}\n"
	"  - {action: drop, protocol: [gre, ah], source: 11.0.0.0/16}\n"
	"  - {action: rate-limit, protocol: icmp, icmp_type: echo-request, rate: 1000gbit}\n";

static const char blocked[] = "11.0.60.8/29\n20.0.0.16\n2001:db9:3c::8/125\n";

static struct config *config;

/* It runs once the router has stopped. */
static void release(void)
{
	config_free(config);
}

struct screen_settings screens_stage(struct router *router)
{
	struct error error;
	json_t *document = config_parse_text(filter, strlen(filter), "", &error);

	config = document ? config_from_document(document, "/", &error) : NULL;
	require(config && filters_stage(router, &config->settings, &error), "%s", error.text);
	router->blocklists = blocked_make("list", blocked);
	require(router->blocklists, "the blocklist is refused");
	json_decref(document);
	require(atexit(release) == 0, "out of memory");
	return (struct screen_settings){"rules", "rules", "list", {.mode = REVERSE_PATH_STRICT}};
}
