/* A blocklist's content, its tables and its saved form, against a plain array of prefixes. */
#include "api/blocklists/saved.h"
#include "support/random.h"
#include "support/testing.h"

enum { POOL = 3000, STEPS = 150 };

/* The prefixes that a test draws from, in order, and what should hold for each. */
static struct model {
	struct ip_prefix prefix;
	bool is_in_file;
	enum entry_kind kind;
	uint32_t expires;
} pool[POOL];

static size_t pool_size;
static struct content *content;
static log_bytes saved;
static uint32_t now;
static uint64_t seed;

static ip_bits random_bits(void)
{
	return (ip_bits)random_next(&seed) << 64 | random_next(&seed);
}

static int compare(const void *a, const void *b)
{
	return ip_prefix_compare(a, b);
}

/* Clusters within clusters, at both ends of the address space too. Few prefixes are wide. */
static void fill_pool(unsigned widest)
{
	static struct ip_prefix drawn[POOL];

	for (size_t i = 0; i < POOL; i++) {
		struct ip_addr near =
			i < 4 ? ip_addr_from_bits(IP_V4 + i % 2, i < 2 ? 0 : ~(ip_bits)0)
			      : drawn[random_below(&seed, i)].addr;
		unsigned width = ip_family_bits(near.family), kept = random_below(&seed, width);
		ip_bits bits = ip_addr_bits(&near) ^ (i < 4 ? 0 : random_bits() >> kept);
		unsigned spare =
			random_below(&seed, 8)
				? 0
				: random_below(&seed,
					       random_below(&seed, 30) ? 7 : width - widest + 1);
		drawn[i] = ip_prefix_network(&(struct ip_prefix){
			ip_addr_from_bits(near.family, bits), i < 4 ? width : width - spare});
	}
	qsort(drawn, POOL, sizeof(*drawn), compare);
	pool_size = 0;
	for (size_t i = 0; i < POOL; i++)
		if (i == 0 || compare(&drawn[i - 1], &drawn[i]) != 0)
			pool[pool_size++] = (struct model){.prefix = drawn[i]};
}

static bool is_listed(const struct model *model)
{
	return model->kind == ENTRY_LISTED || (model->is_in_file && model->kind != ENTRY_REMOVED);
}

static void match(const struct blocklist_tables *tables, enum ip_family family,
		  const ip_bits *probes, size_t count, bool *is_hit)
{
	struct blocklist list = {.tables = tables};
	struct ip6_key keys[FIB_MAX_BURST];
	uint32_t numbers[FIB_MAX_BURST];
	uint16_t hits[FIB_MAX_BURST];

	for (size_t i = 0; i < count; i++) {
		numbers[i] = probes[i] >> 96;
		memcpy(keys[i].bytes, ip_addr_from_bits(family, probes[i]).bytes, sizeof(keys[i]));
		is_hit[i] = false;
	}
	size_t n_hits = family == IP_V4 ? blocklist_match4(&list, numbers, count, hits)
					: blocklist_match6(&list, keys, count, hits);
	for (size_t i = 0; i < n_hits; i++) {
		assert_true(hits[i] < count && (i == 0 || hits[i - 1] < hits[i]));
		is_hit[hits[i]] = true;
	}
}

/* Probes the ends of prefixes, and the addresses beside them. */
static void check_burst(enum ip_family family)
{
	static struct fib_range listed[POOL];
	ip_bits probes[FIB_MAX_BURST], mask = ip_bits_mask(ip_family_bits(family));
	size_t count = 0, n_listed = 0,
	       wanted = FIB_MAX_BURST - random_below(&seed, 2) * random_below(&seed, 256);
	bool is_hit[FIB_MAX_BURST];

	for (const struct model *model = pool; model < pool + pool_size; model++)
		if (model->prefix.addr.family == family && is_listed(model))
			listed[n_listed++] =
				fib_range_of(ip_addr_bits(&model->prefix.addr), model->prefix.len);
	while (count < wanted) {
		const struct ip_prefix *prefix = &pool[random_below(&seed, pool_size)].prefix;
		struct fib_range range = fib_range_of(ip_addr_bits(&prefix->addr), prefix->len);
		ip_bits choices[] = {range.first, range.last, range.first - 1, range.last + 1};
		if (prefix->addr.family == family)
			probes[count++] = choices[random_below(&seed, 4)] & mask;
	}
	match(&content->tables, family, probes, count, is_hit);
	for (size_t i = 0; i < count; i++) {
		bool expected = false;
		for (size_t n = 0; n < n_listed; n++)
			expected |= listed[n].first <= probes[i] && probes[i] <= listed[n].last;
		assert_int_equal(is_hit[i], expected);
	}
}

static void check(void)
{
	struct walk walks[IP_FAMILIES] = {
		[IP_V4].layers = &content->layers[IP_V4], [IP_V6].layers = &content->layers[IP_V6]};
	struct blocklist_sizes sizes = {.bytes = content->sizes.bytes};

	for (const struct model *model = pool; model < pool + pool_size; model++) {
		struct entry key = entry_of(&model->prefix);
		struct standing standing = walk_to(&walks[model->prefix.addr.family], &key);
		assert_true(standing.is_in_file == model->is_in_file &&
			    standing.entry.kind == model->kind &&
			    standing.entry.expires == model->expires);
		sizes.entries += is_listed(model);
		sizes.from_file += model->is_in_file;
		sizes.added += model->kind == ENTRY_LISTED;
		sizes.removed += model->kind == ENTRY_REMOVED;
	}
	assert_memory_equal(&sizes, &content->sizes, sizeof(sizes));
	family_foreach(family)
		check_burst(family);
}

static void adopt(struct content *next)
{
	assert_non_null(next);
	content_free(content, next);
	content = next;
}

static void push(struct entry_sets *sets, const struct model *model)
{
	struct entry entry = entry_of(&model->prefix);

	entry.expires = model->expires;
	assert_true(entries_push(&sets->of[model->prefix.addr.family], &entry));
}

static void change(enum operation operation, struct entry_sets *request)
{
	struct difference difference;
	struct error error;

	assert_true(entry_sets_sort(request));
	adopt(content_change(content, operation, request, &difference, &error));
	struct layers news[IP_FAMILIES] = {[IP_V4].at[LAYER_RECENT] = difference.records.of[IP_V4],
					   [IP_V6].at[LAYER_RECENT] = difference.records.of[IP_V6]};
	assert_true(operation == OPERATION_EXPIRE || saved_entries_encode(&saved, news, true));
	entry_sets_free(&difference.records);
	entry_sets_free(request);
}

/* Draws with repeats, of which the last must count. */
static void change_some(enum operation operation, size_t count)
{
	struct entry_sets request = ENTRY_SETS_EMPTY;

	for (struct model *model = pool; model < pool + pool_size; model++)
		if (operation == OPERATION_FLUSH ||
		    (operation == OPERATION_REPLACE && model->kind == ENTRY_LISTED))
			model->kind = model->expires = 0;
	while (count--) {
		struct model *model = &pool[random_below(&seed, pool_size)];
		if (operation != OPERATION_DELETE)
			model->kind = ENTRY_LISTED;
		else if (is_listed(model))
			model->kind = model->is_in_file ? ENTRY_REMOVED : ENTRY_VOID;
		bool expires = operation != OPERATION_DELETE && random_below(&seed, 4) == 0;
		model->expires = expires ? now + 1 + random_below(&seed, 9) : 0;
		push(&request, model);
	}
	change(operation, &request);
}

static void pass_a_second(void)
{
	struct entry_sets expired = ENTRY_SETS_EMPTY;
	uint32_t next;

	assert_true(content_find_expired(content, ++now, &expired, &next));
	change(OPERATION_EXPIRE, &expired);
	for (struct model *model = pool; model < pool + pool_size; model++)
		if (model->expires && model->expires <= now)
			model->kind = model->expires = 0;
		else if (model->expires)
			assert_in_range(next, now + 1, model->expires);
}

static void restart_with_another_file(void)
{
	struct entry_sets entries = ENTRY_SETS_EMPTY;
	unsigned share = random_below(&seed, 4);
	struct error error;
	size_t n_saved;

	if (random_below(&seed, 2)) {
		assert_true(saved_entries_decode(&saved, now, &entries, &n_saved, &error));
		adopt(content_from_saved(&entries));
	} else {
		saved.count = 0;
		assert_true(saved_entries_encode(&saved, content->layers, false));
	}
	for (struct model *model = pool + pool_size; model-- > pool;)
		if ((model->is_in_file = random_below(&seed, 4) < share))
			push(&entries, &(struct model){.prefix = model->prefix});
	assert_true(entry_sets_sort(&entries));
	adopt(content_with_file(content, &entries));
}

static void take_random_step(void)
{
	unsigned choice = random_below(&seed, 40);
	size_t count = 1 + random_below(&seed, random_below(&seed, 8) ? 60 : POOL);

	if (choice < 28)
		change_some(choice < 14 ? OPERATION_ADD : OPERATION_DELETE, count);
	else if (choice < 36)
		pass_a_second();
	else if (choice < 38)
		restart_with_another_file();
	else if (choice < 39)
		change_some(OPERATION_REPLACE, count);
	else
		change_some(OPERATION_FLUSH, 0);
}

static void test_random_changes(void **state __attribute__((unused)))
{
	for (unsigned round = 0; round < 6; round++) {
		seed = round;
		now = 1;
		fill_pool(round % 3 * 10);
		content = content_from_saved(&ENTRY_SETS_EMPTY);
		restart_with_another_file();
		for (unsigned step = 0; step < STEPS; step++) {
			take_random_step();
			check();
		}
		content_free(content, NULL);
		saved.count = 0;
	}
	free(saved.items);
}

/* Every other address of a stretch, or every other /64 of a /32, and one far away. */
static void test_dense_lists_are_exact_and_small(void **state __attribute__((unused)))
{
	enum { COUNT = 1 << 18 };

	family_foreach(family) {
		unsigned len = family == IP_V4 ? 32 : 64;
		ip_bits base = (ip_bits)0x20010db8 << 96, step = (ip_bits)1 << (128 - len);
		struct entry_sets file = ENTRY_SETS_EMPTY;
		assert_true(
			entries_push(&file.of[family], &(struct entry){0, 0, len, ENTRY_LISTED}));
		for (size_t i = COUNT; i-- > 0;)
			assert_true(entries_push(
				&file.of[family],
				&(struct entry){base + 2 * i * step, 0, len, ENTRY_LISTED}));
		assert_true(entry_sets_sort(&file));
		content = content_from_saved(&ENTRY_SETS_EMPTY);
		adopt(content_with_file(content, &file));
		assert_in_range(content->sizes.bytes / COUNT, 1, family == IP_V4 ? 28 : 64);
		for (size_t first = 0; first <= 2 * COUNT; first += FIB_MAX_BURST) {
			ip_bits probes[FIB_MAX_BURST];
			bool is_hit[FIB_MAX_BURST];
			for (size_t i = 0; i < FIB_MAX_BURST; i++)
				probes[i] = base + (first + i) * step;
			match(&content->tables, family, probes, FIB_MAX_BURST, is_hit);
			for (size_t i = 0; i < FIB_MAX_BURST; i++)
				assert_int_equal(is_hit[i], i % 2 == 0 && first < 2 * COUNT);
		}
		content_free(content, NULL);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_changes),
		cmocka_unit_test(test_dense_lists_are_exact_and_small),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
