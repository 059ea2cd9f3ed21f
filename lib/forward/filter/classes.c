#include "forward/filter/classes.h"

#include <stdlib.h>

#include "base/keyset.h"

/* A set of clauses is known by the XOR of their random marks, too long to agree by chance. */
typedef unsigned __int128 signature;

/* Where a clause begins or ceases to take values. */
struct edge {
	signature mark;
	uint32_t value;
};

typedef ARRAY(struct edge) edge_list;

static int compare_edges(const void *first, const void *second)
{
	const struct edge *a = first, *b = second;

	return (a->value > b->value) - (a->value < b->value);
}

static bool list_edges(edge_list *edges, const clause_list *clauses, enum field field)
{
	if (!array_push(edges, (struct edge){0}))
		return false;
	array_foreach(clause, clauses) {
		signature mark = 0;
		if (clause->fields[field].count)
			arc4random_buf(&mark, sizeof(mark));
		array_foreach(span, &clause->fields[field])
			if (!array_push(edges, (struct edge){mark, span->first}) ||
			    !array_push(edges, (struct edge){mark, span->last + 1}))
				return false;
	}
	qsort(edges->items, edges->count, sizeof(struct edge), compare_edges);
	return true;
}

static bool find_runs(struct classes *classes, const edge_list *edges, uint32_t n_values)
{
	const struct edge *edge = edges->items, *end = edge + edges->count;
	struct keyset seen = {0};
	signature present = 0;
	bool done = true;

	while (done && edge < end && edge->value < n_values) {
		uint32_t value = edge->value;
		for (; edge < end && edge->value == value; edge++)
			present ^= edge->mark;
		uint32_t class = keyset_add(&seen, &present, sizeof(present));
		done = class != KEYSET_NONE &&
		       array_push(&classes->runs, (struct class_run){value, class});
	}
	classes->count = seen.count;
	keyset_clear(&seen);
	return done;
}

static size_t run_of(const struct classes *classes, uint32_t value)
{
	size_t low = 0, high = classes->runs.count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(classes->runs.items[middle].first <= value ? &low : &high) = middle;
	}
	return low;
}

unsigned classes_of_value(const struct classes *classes, uint32_t value)
{
	return classes->runs.items[run_of(classes, value)].class;
}

static bool add_class(span_list *spans, uint32_t class)
{
	struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;

	if (!last || class < last->first || class > last->last + 1)
		return array_push(spans, (struct span){class, class});
	last->last += class > last->last;
	return true;
}

static bool rewrite(const struct classes *classes, span_list *spans)
{
	span_list values = *spans;
	bool done = true;

	*spans = (span_list){0};
	array_foreach(span, &values)
		for (size_t run = run_of(classes, span->first), last = run_of(classes, span->last);
		     done && run <= last; run++)
			done = add_class(spans, classes->runs.items[run].class);
	free(values.items);
	spans_tidy(spans);
	if (spans->count == 1 && spans->items->last - spans->items->first + 1 == classes->count)
		spans->count = 0;
	return done;
}

bool classes_find(struct classes *classes, clause_list *clauses, enum field field,
		  uint32_t n_values)
{
	edge_list edges = {0};
	bool done = list_edges(&edges, clauses, field) && find_runs(classes, &edges, n_values);

	free(edges.items);
	array_foreach(clause, clauses)
		done = done && rewrite(classes, &clause->fields[field]);
	return done;
}
