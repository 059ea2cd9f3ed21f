/* What the API has changed in a blocklist, as the bytes of a saved log. Any thread. */
#pragma once

#include "api/blocklists/content.h"
#include "api/store/saved_log.h"

/* A list's log is named by this and the list's name. */
#define BLOCKLIST_LOG "blocklist/"

/* Appends what the API's layers say, which may be void if there is only one. */
bool saved_entries_encode(log_bytes *bytes, const struct layers layers[IP_FAMILIES],
			  bool keep_void);

/* Gives the entries that still count at `now`, sorted, and the number of all that were saved. */
bool saved_entries_decode(const log_bytes *bytes, uint32_t now, struct entry_sets *entries,
			  size_t *n_saved, struct error *error);
