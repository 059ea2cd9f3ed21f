/* Describes each figure once. /v1/counters, its schema, /metrics and docs/metrics.md follow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum section_id {
	SECTION_ROUTER,
	SECTION_DROPS,
	SECTION_INTERFACES,
	SECTION_BRIDGES,
	SECTION_QUEUES,
	SECTION_WORKERS,
	SECTION_NEXTHOPS,
	SECTION_POOLS,
	SECTION_ROUTES,
	SECTION_FIB,
	SECTION_NEIGHBORS,
	SECTION_FILTER_RULES,
	SECTION_BLOCKLISTS,
	SECTION_MEMORY,
	SECTIONS
};

enum figure_role {
	ROLE_LABEL, /* tells rows apart */
	ROLE_INFO,  /* a label of the section's info metric alone, since it may change */
	ROLE_COUNTER,
	ROLE_GAUGE,
	ROLE_HISTOGRAM,
};

enum figure_type {
	TYPE_NUMBER, /* uint64_t, as are the next three */
	TYPE_FLAG,
	TYPE_NANOSECONDS, /* seconds for Prometheus */
	TYPE_MEGABITS,	  /* bytes for Prometheus */
	TYPE_NAME,	  /* char[] */
	TYPE_TEXT,	  /* const char *, which may be NULL */
	TYPE_ADDRESS,	  /* struct ip_addr, which may be IP_NONE */
};

struct figure {
	const char *key;    /* in JSON, or NULL */
	const char *metric; /* its name, or its label's, or NULL */
	enum figure_role role;
	enum figure_type type;
	size_t offset; /* in the row */
	const char *help;
	bool is_optional;	/* some rows lack it */
	const uint64_t *bounds; /* of a histogram */
};

enum section_shape {
	SHAPE_TOP,  /* one row, whose figures are members of the answer itself */
	SHAPE_MAP,  /* an object, from each row's one label to its one figure */
	SHAPE_LIST, /* an array of objects */
};

struct section {
	const char *key;
	enum section_shape shape;
	size_t row_size;
	const struct figure *figures; /* the last has no help */
	const char *info, *info_help;
};

extern const struct section sections[SECTIONS];

#define section_foreach(section)                                                                   \
	for (const struct section *section = sections; section < sections + SECTIONS; section++)

#define figure_foreach(figure, section)                                                            \
	for (const struct figure *figure = (section)->figures; figure->help; figure++)

static inline const void *figure_in(const struct figure *figure, const void *row)
{
	return (const char *)row + figure->offset;
}

static inline bool figure_is_text(const struct figure *figure)
{
	return figure->type >= TYPE_NAME;
}

/* "counter", "gauge" or "histogram"; NULL for a label. */
const char *figure_role_name(const struct figure *figure);

struct addr_text;

/* The value of one that is text, or NULL. It may lie in `room`. */
const char *figure_text(const struct figure *figure, const void *row, struct addr_text *room);
