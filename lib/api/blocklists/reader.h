/* Reads a blocklist's entries as they are published: lines or JSON, compressed or not. */
#pragma once

#include "api/blocklists/entries.h"

struct entry_input {
	uint32_t now;	  /* 0 where entries cannot expire */
	uint32_t seconds; /* for entries that do not say when they do; 0 for never */

	/* The outcome. */
	struct entry_sets entries; /* sorted; the caller frees them, after a failure too */
	size_t n_masked;	   /* prefixes whose host bits were cleared */
};

/* Both refuse input that is blank, since that is what a failed download leaves. Any thread. */
bool entry_input_read_file(struct entry_input *input, const char *path, struct error *error);
bool entry_input_read_memory(struct entry_input *input, const void *data, size_t size,
			     struct error *error);
