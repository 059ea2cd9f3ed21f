#include "forward/filter/boxes.h"

#include <stdlib.h>
#include <sys/param.h>

double boxes_needed(const struct clause *clause)
{
	double product = 1;

	for (int field = 0; field < FIELDS; field++)
		product *= MAX(clause->fields[field].count, 1);
	return product;
}

static bool add_from(box_list *boxes, const struct clause *clause, int field, struct box box)
{
	if (field == FIELDS)
		return array_push(boxes, box);
	if (!clause->fields[field].count) {
		box.last[field] = key_fields[field].size == 1 ? UINT8_MAX : UINT16_MAX;
		box.open_fields |= 1 << (FIELDS - 1 - field);
		return add_from(boxes, clause, field + 1, box);
	}
	array_foreach(span, &clause->fields[field]) {
		box.first[field] = span->first;
		box.last[field] = span->last;
		if (!add_from(boxes, clause, field + 1, box))
			return false;
	}
	return true;
}

bool boxes_add(box_list *boxes, const struct clause *clause)
{
	return add_from(boxes, clause, 0, (struct box){.rule = clause->rule});
}

struct scales {
	const struct box **lists; /* for each field, room for all boxes twice */
	size_t room, weight, limit;
};

static int compare_starts(const void *first, const void *second, void *field)
{
	const struct box *const *a = first, *const *b = second;

	return (*a)->first[*(int *)field] - (*b)->first[*(int *)field];
}

/* Sweeps over a field, with a child node wherever the set of boxes changes. */
static void weigh_node(struct scales *scales, const struct box **boxes, size_t count, int field)
{
	scales->weight += count;
	if (field == FIELDS || scales->weight > scales->limit)
		return;
	const struct box **sorted = scales->lists + 2 * field * scales->room;
	const struct box **present = sorted + scales->room;
	size_t next = 0, n_present = 0;

	memcpy(sorted, boxes, count * sizeof(*boxes));
	qsort_r(sorted, count, sizeof(*sorted), compare_starts, &field);
	for (unsigned at = 0; (next < count || n_present) && scales->weight <= scales->limit;) {
		while (next < count && sorted[next]->first[field] == at)
			present[n_present++] = sorted[next++];
		if (n_present)
			weigh_node(scales, present, n_present, field + 1);
		at = next < count ? sorted[next]->first[field] : UINT32_MAX;
		for (size_t i = 0; i < n_present; i++)
			at = MIN(at, present[i]->last[field] + 1u);
		for (size_t i = n_present; i-- > 0;)
			if (present[i]->last[field] < at)
				present[i] = present[--n_present];
	}
}

bool boxes_weigh(const struct box *boxes, size_t count, size_t limit, size_t *weight)
{
	const struct box **all = calloc((2 * FIELDS + 1) * count, sizeof(*all));

	if (!all)
		return false;
	struct scales scales = {all + count, count, .limit = limit};
	for (size_t i = 0; i < count; i++)
		all[i] = &boxes[i];
	weigh_node(&scales, all, count, 0);
	*weight = scales.weight;
	free(all);
	return true;
}

/* The protocol has few classes, and multiplies little. */
static unsigned pattern_of(const struct box *box)
{
	return box->open_fields & ~(1u << (FIELDS - 1 - FIELD_PROTOCOL));
}

static int compare_patterns(const void *first, const void *second)
{
	const struct box *a = first, *b = second;
	int order = (int)pattern_of(a) - (int)pattern_of(b);

	for (int field = FIELD_DESTINATION; !order && field < FIELDS; field++)
		order = a->first[field] - b->first[field];
	return order;
}

/* Boxes that are open in a field are copied under each of those that are not. */
size_t boxes_split(struct box *boxes, size_t count)
{
	size_t cut = 0;

	qsort(boxes, count, sizeof(*boxes), compare_patterns);
	unsigned differences = pattern_of(&boxes[0]) ^ pattern_of(&boxes[count - 1]);
	if (differences >> (FIELDS - 1 - FIELD_SOURCE_PORT) == 0)
		return count / 2;
	unsigned highest = 1u << (31 - __builtin_clz(differences));
	while (!(pattern_of(&boxes[cut]) & highest))
		cut++;
	return cut;
}
