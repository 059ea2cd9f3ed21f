/* Replaces a source one step at a time, and looks at the FIB between the steps. */
#include "support/lookups.h"
#include "support/random.h"

#define TABLE(...)                                                                                 \
	(&(struct table){(struct entry[]){__VA_ARGS__},                                            \
			 .count = COUNT_OF(((struct entry[]){__VA_ARGS__}))})
#define ROUTE(a, b, c, len, label)                                                                 \
	{                                                                                          \
		IP(a, b, c, 0), len, label, 0                                                      \
	}

typedef ARRAY(struct probe) probe_list;

static void add_probes(probe_list *probes, const struct table *table)
{
	array_foreach(entry, table) {
		uint32_t addresses[] = {entry->address - 1, entry->address, entry_last(*entry),
					entry_last(*entry) + 1};
		for (size_t i = 0; i < COUNT_OF(addresses); i++)
			assert_true(array_push(probes, (struct probe){.address = addresses[i]}));
	}
}

static void judge(const probe_list *probes, const struct table *new, bool is_done)
{
	array_foreach(probe, probes) {
		unsigned label = label_at(probe->address);
		bool has_both = probe->old != NO_LABEL && probe->new != NO_LABEL;
		expect(label == probe->new || (!is_done && (label == probe->old || !has_both)),
		       "%#x gives %u on its way from %u to %u, in a table of %zu", probe->address,
		       label, probe->old, probe->new, new->count);
	}
}

/* `old` is what the source has now, and `beneath` what other sources have at worse metrics. */
static void replace_in_steps(const struct table *beneath, const struct table *old,
			     const struct table *new)
{
	struct route_batch *batch = batch_of(new->items, new->count);
	struct oracle before = {0}, after = {0};
	probe_list probes = {0};
	struct rib_update update;
	struct error error;

	oracle_set_all(&before, beneath);
	oracle_set_all(&before, old);
	oracle_set_all(&after, beneath);
	oracle_set_all(&after, new);
	add_probes(&probes, old);
	add_probes(&probes, new);
	array_foreach(probe, &probes) {
		probe->old = oracle_lookup(&before, probe->address);
		probe->new = oracle_lookup(&after, probe->address);
	}
	assert_true(rib_update_begin(&update, &rig.router->rib, "api", batch, true, &error));
	assert_int_equal(rib_update_plan(&update, WHOLE, &error), PROGRESS_DONE);
	/* The deadline has passed, and the clock is read at the second step. */
	while (!rib_update_apply(&update, &(struct slice){.steps = 30})) {
		router_poll(rig.router, rig.now);
		judge(&probes, new, false);
	}
	judge(&probes, new, true);
	assert_false(fib_is_dirty(&rig.router->plane.fib, FIB_EVERYTHING));
	rib_update_end(&update);
	route_batch_free(batch);
	oracle_clear(&before);
	oracle_clear(&after);
	free(probes.items);
}

static void there_and_back(enum fib_kind kind, const struct table *beneath, const struct table *one,
			   const struct table *other)
{
	rig_start((struct rig_options){.fib = kind, .n_labels = 8});
	rig_update("kernel", batch_of(beneath->items, beneath->count), true);
	load_table(one);
	replace_in_steps(beneath, one, other);
	replace_in_steps(beneath, other, one);
}

static const struct table nothing;

static void a_16_and_its_halves(enum fib_kind kind)
{
	there_and_back(kind, &nothing, TABLE(ROUTE(20, 1, 0, 16, 1)),
		       TABLE(ROUTE(20, 1, 0, 17, 2), ROUTE(20, 1, 128, 17, 3)));
}
WITH_EACH_FIB(a_16_and_its_halves)

static void a_default_and_specifics(enum fib_kind kind)
{
	there_and_back(
		kind, &nothing, TABLE(ROUTE(0, 0, 0, 0, 1)),
		TABLE(ROUTE(0, 0, 0, 16, 2), ROUTE(20, 1, 0, 16, 3), ROUTE(255, 255, 255, 24, 4)));
}
WITH_EACH_FIB(a_default_and_specifics)

/* As when a default to an uplink gives way to a full table and an unreachable default. */
static void a_default_and_specifics_with_another_default(enum fib_kind kind)
{
	there_and_back(
		kind, &nothing, TABLE(ROUTE(0, 0, 0, 0, 1), ROUTE(20, 1, 1, 24, 5)),
		TABLE(ROUTE(0, 0, 0, 0, 2), ROUTE(20, 1, 0, 24, 3), ROUTE(200, 1, 0, 16, 4)));
}
WITH_EACH_FIB(a_default_and_specifics_with_another_default)

static void nested_prefixes_come_and_go_together(enum fib_kind kind)
{
	there_and_back(kind, &nothing, TABLE(ROUTE(20, 0, 0, 14, 1)),
		       TABLE(ROUTE(20, 0, 0, 14, 1), ROUTE(20, 1, 0, 16, 2), ROUTE(20, 1, 5, 24, 3),
			     ROUTE(20, 1, 5, 28, 4)));
}
WITH_EACH_FIB(nested_prefixes_come_and_go_together)

static void a_new_metric_never_uncovers_another_source(enum fib_kind kind)
{
	there_and_back(kind, TABLE({0, 0, 7, 100}, {IP(20, 1, 0, 0), 16, 8, 100}),
		       TABLE({0, 0, 1, 10}, {IP(20, 1, 0, 0), 16, 2, 10}),
		       TABLE({0, 0, 3, 20}, {IP(20, 1, 0, 0), 16, 4, 20}));
}
WITH_EACH_FIB(a_new_metric_never_uncovers_another_source)

/* They are large enough that an update flushes several times on its way. */
static void random_tables_follow_each_other(enum fib_kind kind)
{
	struct table old = {0};
	uint64_t random = 5;

	rig_start((struct rig_options){.fib = kind, .n_labels = 8});
	for (unsigned round = 0; round < 12; round++) {
		struct table new = {0};
		if (round % 4)
			table_add(&new, (struct entry){.label = round % 4});
		while (new.count < 400) {
			struct entry entry = entry_clustered(&random);
			entry.label = 1 + random_below(&random, 8);
			if (entry.len >= 15)
				table_add(&new, entry);
		}
		replace_in_steps(&nothing, &old, &new);
		free(old.items);
		old = new;
	}
	free(old.items);
}
WITH_EACH_FIB(random_tables_follow_each_other)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TESTS_WITH_EACH_FIB(a_16_and_its_halves),
		RIG_TESTS_WITH_EACH_FIB(a_default_and_specifics),
		RIG_TESTS_WITH_EACH_FIB(a_default_and_specifics_with_another_default),
		RIG_TESTS_WITH_EACH_FIB(nested_prefixes_come_and_go_together),
		RIG_TESTS_WITH_EACH_FIB(a_new_metric_never_uncovers_another_source),
		RIG_TESTS_WITH_EACH_FIB(random_tables_follow_each_other),
	};

	return rig_run_tests(tests);
}
