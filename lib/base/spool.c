#include "base/spool.h"

#include <stdlib.h>
#include <string.h>

static ssize_t append(void *context, const char *data, size_t size)
{
	struct spool *spool = context;

	if (!array_reserve(&spool->bytes, size))
		return 0;
	memcpy(spool->bytes.items + spool->bytes.count, data, size);
	spool->bytes.count += size;
	return (ssize_t)size;
}

/* For ftell. */
static int tell(void *context, off64_t *offset, int whence)
{
	if (*offset || whence != SEEK_CUR)
		return -1;
	*offset = (off64_t)((struct spool *)context)->bytes.count;
	return 0;
}

bool spool_open(struct spool *spool)
{
	*spool = (struct spool){
		.out = fopencookie(spool, "w",
				   (cookie_io_functions_t){.write = append, .seek = tell})};
	return spool->out != NULL;
}

bool spool_flush(struct spool *spool)
{
	return fflush(spool->out) == 0 && !ferror(spool->out);
}

char *spool_close(struct spool *spool, bool is_whole)
{
	is_whole = is_whole && spool_flush(spool) && array_reserve(&spool->bytes, 1);
	fclose(spool->out);
	if (!is_whole) {
		free(spool->bytes.items);
		return NULL;
	}
	spool->bytes.items[spool->bytes.count] = '\0';
	return spool->bytes.items;
}
