/* Replaces a source one step at a time, and looks at the FIB between the steps. */
#include "support/effort.h"
#include "support/lookups.h"
#include "support/random.h"

#define TABLE(...)                                                                                 \
	(&(struct table){(struct entry[]){__VA_ARGS__},                                            \
			 .count = COUNT_OF(((struct entry[]){__VA_ARGS__}))})
#define ROUTE(a, b, c, len, label) space_route(IP(a, b, c, 0), len, label)

typedef ARRAY(struct probe) probe_list;

static void add_probes(probe_list *probes, const struct table *table)
{
	array_foreach(entry, table)
		for (enum edge edge = 0; edge < EDGES; edge++)
			assert_true(array_push(probes,
					       (struct probe){.address = entry_edge(entry, edge)}));
}

static void judge(const probe_list *probes, const struct table *new, bool is_done)
{
	array_foreach(probe, probes) {
		unsigned label = label_at(probe->address);
		bool has_both = probe->old != NO_LABEL && probe->new != NO_LABEL;
		expect(label == probe->new || (!is_done && (label == probe->old || !has_both)),
		       "%s gives %u on its way from %u to %u, in a table of %zu",
		       ip_addr_text(&probe->address).s, label, probe->old, probe->new, new->count);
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
	assert_false(fib_is_dirty(&rig.router->rib.main->fib, FIB_EVERYTHING));
	rib_update_end(&update);
	route_batch_free(batch);
	oracle_clear(&before);
	oracle_clear(&after);
	free(probes.items);
}

static void there_and_back(const struct table *beneath, const struct table *one,
			   const struct table *other)
{
	space_start(8);
	rig_update("kernel", batch_of(beneath->items, beneath->count), true);
	load_table(one);
	replace_in_steps(beneath, one, other);
	replace_in_steps(beneath, other, one);
}

static const struct table nothing;

TEST(a_16_and_its_halves)
{
	there_and_back(&nothing, TABLE(ROUTE(20, 1, 0, 16, 1)),
		       TABLE(ROUTE(20, 1, 0, 17, 2), ROUTE(20, 1, 128, 17, 3)));
}

TEST(a_default_and_specifics)
{
	there_and_back(
		&nothing, TABLE(ROUTE(0, 0, 0, 0, 1)),
		TABLE(ROUTE(0, 0, 0, 16, 2), ROUTE(20, 1, 0, 16, 3), ROUTE(255, 255, 255, 24, 4)));
}

/* As when a default to an uplink gives way to a full table and an unreachable default. */
TEST(a_default_and_specifics_with_another_default)
{
	there_and_back(
		&nothing, TABLE(ROUTE(0, 0, 0, 0, 1), ROUTE(20, 1, 1, 24, 5)),
		TABLE(ROUTE(0, 0, 0, 0, 2), ROUTE(20, 1, 0, 24, 3), ROUTE(200, 1, 0, 16, 4)));
}

TEST(nested_prefixes_come_and_go_together)
{
	there_and_back(&nothing, TABLE(ROUTE(20, 0, 0, 14, 1)),
		       TABLE(ROUTE(20, 0, 0, 14, 1), ROUTE(20, 1, 0, 16, 2), ROUTE(20, 1, 5, 24, 3),
			     ROUTE(20, 1, 5, 28, 4)));
}

static struct table *at_metric(uint32_t metric, struct table *table)
{
	array_foreach(entry, table)
		entry->metric = metric;
	return table;
}

TEST(a_new_metric_never_uncovers_another_source)
{
	there_and_back(at_metric(100, TABLE(ROUTE(0, 0, 0, 0, 7), ROUTE(20, 1, 0, 16, 8))),
		       at_metric(10, TABLE(ROUTE(0, 0, 0, 0, 1), ROUTE(20, 1, 0, 16, 2))),
		       at_metric(20, TABLE(ROUTE(0, 0, 0, 0, 3), ROUTE(20, 1, 0, 16, 4))));
}

/* They are large enough that an update flushes several times on its way. */
TEST(random_tables_follow_each_other)
{
	struct table old = {0};
	uint64_t random = 5;
	unsigned n_rounds = space_family() == IP_V4 ? 12 : is_slow_suite() ? 6 : 2;

	space_start(8);
	for (unsigned round = 0; round < n_rounds; round++) {
		struct table new = {0};
		if (round % 4)
			table_add(&new, space_route(0, 0, round % 4));
		while (new.count < 400) {
			struct entry entry = entry_clustered(&random, &space->within);
			entry.label = 1 + random_below(&random, 8);
			if (entry.prefix.len >= 15)
				table_add(&new, entry);
		}
		replace_in_steps(&nothing, &old, &new);
		free(old.items);
		old = new;
	}
	free(old.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_EACH_SPACE(a_16_and_its_halves),
		IN_EACH_SPACE(a_default_and_specifics),
		IN_EACH_SPACE(a_default_and_specifics_with_another_default),
		IN_EACH_SPACE(nested_prefixes_come_and_go_together),
		IN_EACH_SPACE(a_new_metric_never_uncovers_another_source),
		IN_EACH_FAMILY(random_tables_follow_each_other),
		IN_CROWDED_SPACES(random_tables_follow_each_other),
		IN_SPACE(lpm, random_tables_follow_each_other),
	};

	return rig_run_tests(tests);
}
