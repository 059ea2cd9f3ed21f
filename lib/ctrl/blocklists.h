/* The blocklists as the control thread knows them. lib/api/blocklists makes and frees them. */
#pragma once

#include "ctrl/settings.h"
#include "fib/blocklist.h"

struct blocklist_sizes {
	uint64_t entries;	 /* that are listed */
	uint64_t from_file;	 /* removed ones too */
	uint64_t added, removed; /* through the API */
	uint64_t bytes;
};

struct named_blocklist {
	struct blocklist list;
	char name[SCREEN_NAME_SIZE];
	bool is_configured; /* otherwise it is about to be, or its deletion may yet be undone */
	struct blocklist_sizes sizes;
	const struct blocklist_tables *staged; /* by the change of the config that is under way */
	struct named_blocklist *next;
};

struct blocklist_directory {
	struct named_blocklist *first;
};

struct named_blocklist *blocklist_directory_find(const struct blocklist_directory *directory,
						 const char *name);
void blocklist_directory_add(struct blocklist_directory *directory, struct named_blocklist *list);
void blocklist_directory_remove(struct blocklist_directory *directory,
				const struct named_blocklist *list);

struct router;

/* Puts the staged tables to use, before the interfaces that come with them. */
void blocklists_swap(struct router *router);

/* NULL if there is none of this name. */
const struct blocklist *blocklists_find(const struct router *router, const char *name);

/* The sum over all threads. */
struct blocklist_counters blocklists_counters(const struct router *router,
					      const struct named_blocklist *list);
