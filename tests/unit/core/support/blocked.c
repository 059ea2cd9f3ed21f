#include "blocked.h"

#include <stdio.h>

#include "api/blocklists/content.h"
#include "api/blocklists/reader.h"

static struct content *content;
static struct blocklist_counters counters[2]; /* one worker's, and the control thread's */
static struct named_blocklist list = {.list.counters = counters, .is_configured = true};
static struct blocklist_directory directory = {&list};

struct blocklist_directory *blocked_make(const char *name, const char *text)
{
	struct entry_input input = {0};
	struct error error;

	if (!entry_input_read_memory(&input, text, strlen(text), &error))
		return NULL;
	struct content *empty = content_from_saved(&ENTRY_SETS_EMPTY);
	content = content_with_file(empty, &input.entries);
	content_free(empty, content);
	snprintf(list.name, sizeof(list.name), "%s", name);
	list.list.tables = &content->tables;
	return &directory;
}

void blocked_free(void)
{
	content_free(content, NULL);
	content = NULL;
}
