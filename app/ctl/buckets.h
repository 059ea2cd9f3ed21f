/* Sets of RSS buckets, written as in "3,8-15". */
#pragma once

#include "base/error.h"

enum { MAX_BUCKETS = 512 };

struct buckets {
	bool has[MAX_BUCKETS];
};

/* Adds the buckets that `text` names. */
bool buckets_parse(const char *text, struct buckets *buckets, struct error *error);

/* "-" for none. The caller frees it. */
char *buckets_text(const struct buckets *buckets);
