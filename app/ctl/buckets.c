#include "buckets.h"

#include <ctype.h>
#include <stdlib.h>

#include "output.h"

/* Steps over the number. */
static bool read_bucket(const char **text, unsigned long *bucket)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*bucket = strtoul(*text, &end, 10);
	*text = end;
	return *bucket < MAX_BUCKETS;
}

static bool read_range(const char **text, struct buckets *buckets)
{
	unsigned long first, last;

	if (!read_bucket(text, &first))
		return false;
	last = first;
	if (**text == '-') {
		++*text;
		if (!read_bucket(text, &last))
			return false;
	}
	for (unsigned long bucket = first; bucket <= last; bucket++)
		buckets->has[bucket] = true;
	return first <= last;
}

bool buckets_parse(const char *text, struct buckets *buckets, struct error *error)
{
	for (const char *rest = text; read_range(&rest, buckets); rest++) {
		if (!*rest)
			return true;
		if (*rest != ',')
			break;
	}
	return error_invalid(error, "\"%.60s\" is not a list of buckets below %d, such as 3,8-15",
			     text, MAX_BUCKETS);
}

char *buckets_text(const struct buckets *buckets)
{
	char *text = NULL;
	const char *joint = "";
	size_t size;
	FILE *out = open_memstream(&text, &size);

	need_memory(out);
	for (int last = 0; last < MAX_BUCKETS; last++) {
		if (!buckets->has[last])
			continue;
		int first = last;
		while (last + 1 < MAX_BUCKETS && buckets->has[last + 1])
			last++;
		fprintf(out, "%s%d", joint, first);
		if (last > first)
			fprintf(out, "-%d", last);
		joint = ",";
	}
	if (!*joint)
		fputc('-', out);
	need_memory(fclose(out) == 0);
	return text;
}
