/* Output that is gathered in memory. open_memstream would drop bytes unnoticed if that ran out. */
#pragma once

#include <stdio.h>

#include "base/array.h"

/* It must stay in place while it is open. */
struct spool {
	FILE *out;
	ARRAY(char) bytes; /* as of the last flush; the owner may empty it then */
};

bool spool_open(struct spool *spool);

/* False if anything has been lost. */
bool spool_flush(struct spool *spool);

/* Returns the bytes with a NUL after them, to be freed. NULL if any were lost or not `is_whole`. */
char *spool_close(struct spool *spool, bool is_whole);
