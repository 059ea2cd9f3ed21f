#include "forward/filter/tries.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include <rte_acl.h>

#include "forward/filter/boxes.h"
#include "forward/filter/filter.h"

enum {
	MAX_BOXES = 100000,
	TRIE_WEIGHT = 600000, /* see boxes_weigh */
	TOTAL_WEIGHT = 3000000,
	TRIE_BYTES = 256 << 20, /* with any limit, rte_acl is slower to split a trie by itself */
};

RTE_ACL_RULE_DEF(acl_rule, FIELDS + 1);

/* Which boxes go into each trie. */
struct plan {
	struct part {
		const struct box *boxes;
		size_t count;
	} parts[MAX_TRIES];
	unsigned count;
	size_t weight;
};

static bool refuse_as_intricate(struct error *error)
{
	return error_fail(error, ERROR_LIMIT,
			  "its rules overlap in too many ways to be built in seconds; use fewer "
			  "rules or shorter lists, or ranges that overlap less");
}

static bool plan_parts(struct plan *plan, struct box *boxes, size_t count, struct error *error)
{
	size_t weight;

	if (!boxes_weigh(boxes, count, TRIE_WEIGHT, &weight))
		return error_no_memory(error);
	if (weight > TRIE_WEIGHT) {
		size_t cut = boxes_split(boxes, count);
		return plan_parts(plan, boxes, cut, error) &&
		       plan_parts(plan, boxes + cut, count - cut, error);
	}
	plan->weight += weight;
	if (plan->count == MAX_TRIES || plan->weight > TOTAL_WEIGHT)
		return refuse_as_intricate(error);
	plan->parts[plan->count++] = (struct part){boxes, count};
	return true;
}

static void add_box(struct rte_acl_ctx *context, const struct box *box)
{
	struct acl_rule rule = {.data = {.category_mask = 1,
					 .priority = RTE_ACL_MAX_PRIORITY - box->rule,
					 .userdata = box->rule}};

	/* Both architectures are little-endian, so this sets the narrower members too. */
	for (int field = 0; field < FIELDS; field++) {
		rule.field[field].value.u64 = box->first[field];
		rule.field[field].mask_range.u64 = box->last[field];
	}
	rte_acl_add_rules(context, (const struct rte_acl_rule *)&rule, 1);
}

static bool build_part(struct rte_acl_ctx **context, const struct part *part, struct error *error)
{
	struct rte_acl_config config = {.num_categories = 1, .max_size = TRIE_BYTES};
	char name[RTE_ACL_NAMESIZE];

	/* rte_acl hands out an existing context of the same name. */
	snprintf(name, sizeof(name), "%p", (void *)context);
	*context = rte_acl_create(
		&(struct rte_acl_param){name, SOCKET_ID_ANY, sizeof(struct acl_rule), part->count});
	for (size_t i = 0; *context && i < part->count; i++)
		add_box(*context, &part->boxes[i]);
	for (int field = 0; field < FIELDS; field++)
		config.defs[config.num_fields++] = (struct rte_acl_field_def){
			.type = RTE_ACL_FIELD_TYPE_RANGE,
			.size = key_fields[field].size,
			.field_index = field,
			.input_index =
				field == FIELD_PROTOCOL ? 0 : 1 + key_fields[field].offset / 4,
			.offset = key_fields[field].offset,
		};
	/* The key's last group has three fields, and a trie must be as deep as whole groups. */
	config.defs[config.num_fields] = config.defs[FIELD_SHAPE];
	config.defs[config.num_fields].field_index = FIELDS;
	config.defs[config.num_fields].type = RTE_ACL_FIELD_TYPE_BITMASK;
	config.defs[config.num_fields++].offset++;

	int result = *context ? rte_acl_build(*context, &config) : -ENOMEM;
	if (result == -ERANGE)
		return refuse_as_intricate(error);
	return result == 0 ||
	       error_fail(
		       error, ERROR_EXHAUSTED,
		       "DPDK's heap has no room for its rules; add hugepages, or use fewer rules");
}

/* The one field that a clause asks about, the first if it asks nothing, or else FIELDS. */
static enum field only_field(const struct clause *clause)
{
	enum field found = 0;
	unsigned count = 0;

	for (int field = 0; field < FIELDS; field++)
		if (clause->fields[field].count) {
			found = field;
			count++;
		}
	return count <= 1 ? found : FIELDS;
}

static void take_alone(rule_number *rules, struct span classes, rule_number rule)
{
	for (uint32_t class = classes.first; class <= classes.last; class ++)
		rules[class] = MIN(rules[class], rule);
}

static bool add_clause(struct tries *tries, box_list *boxes, const struct clause *clause,
		       const unsigned n_classes[FIELDS], struct error *error)
{
	enum field field = only_field(clause);

	if (field == FIELDS && boxes->count + boxes_needed(clause) > MAX_BOXES)
		return refuse_as_intricate(error);
	if (field == FIELDS)
		return boxes_add(boxes, clause) || error_no_memory(error);
	if (!clause->fields[field].count)
		take_alone(tries->alone[field], (struct span){0, n_classes[field] - 1},
			   clause->rule);
	array_foreach(span, &clause->fields[field])
		take_alone(tries->alone[field], *span, clause->rule);
	return true;
}

bool tries_build(struct tries *tries, const clause_list *clauses, enum key_kind kind,
		 const unsigned n_classes[FIELDS], rule_number fallback, struct error *error)
{
	struct plan plan = {0};
	box_list boxes = {0};
	bool done = true;

	for (int field = 0; field < FIELDS; field++) {
		if (!(tries->alone[field] = malloc(n_classes[field] * sizeof(rule_number))))
			return error_no_memory(error);
		for (unsigned class = 0; class < n_classes[field]; class ++)
			tries->alone[field][class] = fallback;
	}
	array_foreach(clause, clauses)
		if (done && clause->kind == kind)
			done = add_clause(tries, &boxes, clause, n_classes, error);
	done = done && (!boxes.count || plan_parts(&plan, boxes.items, boxes.count, error));
	for (; done && !tries->is_rehearsal && tries->count < plan.count; tries->count++)
		done = build_part(&tries->contexts[tries->count], &plan.parts[tries->count], error);
	free(boxes.items);
	return done;
}

void tries_free(struct tries *tries)
{
	for (unsigned i = 0; i < tries->count; i++)
		rte_acl_free(tries->contexts[i]);
	for (int field = 0; field < FIELDS; field++)
		free(tries->alone[field]);
}

void tries_classify(const struct tries *tries, const union key **keys, size_t count,
		    rule_number *rules)
{
	uint32_t results[FILTER_MAX_BURST];

	for (size_t i = 0; i < count; i++) {
		rule_number first = UINT16_MAX;
#pragma GCC unroll 8
		for (int field = 0; field < FIELDS; field++)
			first = MIN(first, tries->alone[field][key_class(keys[i], field)]);
		rules[i] = first;
	}
	for (unsigned trie = 0; trie < tries->count; trie++) {
		rte_acl_classify(tries->contexts[trie], (const uint8_t **)keys, results, count, 1);
		for (size_t i = 0; i < count; i++)
			rules[i] = MIN(rules[i] - 1u, results[i] - 1) + 1;
	}
}
