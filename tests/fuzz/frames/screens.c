#include "screens.h"

#include "../support/fuzz.h"
#include "api/blocklists/content.h"
#include "api/blocklists/reader.h"
#include "api/config/config.h"
#include "ctrl/filters.h"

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
static struct content *content;
static struct blocklist_counters counters[2];
static struct named_blocklist list = {
	.list.counters = counters, .name = "list", .is_configured = true};
static struct blocklist_directory directory = {&list};

static void make_blocklist(struct router *router)
{
	struct content *empty = content_from_saved(&ENTRY_SETS_EMPTY);
	struct entry_input input = {0};
	struct error error;

	require(entry_input_read_memory(&input, blocked, strlen(blocked), &error), "%s",
		error.text);
	content = content_with_file(empty, &input.entries);
	content_free(empty, content);
	list.list.tables = &content->tables;
	router->blocklists = &directory;
}

struct screen_settings screens_stage(struct router *router)
{
	struct error error;
	json_t *document = config_parse_text(filter, strlen(filter), "", &error);

	config = document ? config_from_document(document, "/", &error) : NULL;
	require(config && filters_stage(router, &config->settings, &error), "%s", error.text);
	make_blocklist(router);
	json_decref(document);
	return (struct screen_settings){"rules", "rules", "list", {.mode = REVERSE_PATH_STRICT}};
}
