#include "contenders.h"

#include <stdlib.h>

#include <rte_errno.h>
#include <rte_fib.h>
#include <rte_fib6.h>
#include <rte_lpm.h>

#include "base/array.h"

enum { SPARE_ROUTES = 1024, MOST_IPV4_GROUPS = 1 << 15 };

/* By the logarithm of an entry's size. Entries of 8 bytes would only take more of the cache. */
static const char *const fib_names[] = {"rte_fib, 1 byte", "rte_fib, 2 bytes", "rte_fib, 4 bytes"};

static struct tables hopd;
static struct contenders contenders;

static void enter(struct contender contender)
{
	require(array_push(&contenders, contender));
}

static void require_table(const void *table, const char *name)
{
	require(table || error_fail(&bench_error, ERROR_EXHAUSTED, "no room for %s: %s", name,
				    rte_strerror(rte_errno)));
}

/* An entry of a DPDK table spends a bit on telling groups from next hops. */
static uint32_t groups_for(unsigned log_size, uint32_t wanted)
{
	return RTE_MIN((UINT64_C(1) << ((8 << log_size) - 1)) - 1, (uint64_t)wanted);
}

static unsigned hopd_label(const void *answers, size_t position)
{
	hop_id hop = ((const hop_id *)answers)[position];

	if (hop == HOP_NONE)
		return NO_LABEL;
	const struct ip_addr *gateway = &nhop_describe(hopd.nhops, hop)->paths[0].gateway;
	ip_bits number = ip_addr_bits(gateway) >> (128 - ip_family_bits(gateway->family));
	return (uint32_t)number - label_gateway(0);
}

static unsigned fib_label(const void *answers, size_t position)
{
	return ((const uint64_t *)answers)[position];
}

static unsigned lpm_label(const void *answers, size_t position)
{
	return ((const uint32_t *)answers)[position] % RTE_LPM_LOOKUP_SUCCESS;
}

static void fib4_look_up(void *table, void *addresses, void *answers)
{
	rte_fib_lookup_bulk(table, addresses, answers, LOOKUP_BURST);
}

static void fib6_look_up(void *table, void *addresses, void *answers)
{
	rte_fib6_lookup_bulk(table, addresses, answers, LOOKUP_BURST);
}

static bool fib4_select(void *table, int method)
{
	return rte_fib_select_lookup(table, method) == 0;
}

static bool fib6_select(void *table, int method)
{
	return rte_fib6_select_lookup(table, method) == 0;
}

static void load_fib4(const struct table *routes, unsigned log_size)
{
	static const char *const methods[] = {
		[RTE_FIB_LOOKUP_DIR24_8_SCALAR_MACRO] = "scalar macro",
		[RTE_FIB_LOOKUP_DIR24_8_SCALAR_INLINE] = "scalar inline",
		[RTE_FIB_LOOKUP_DIR24_8_SCALAR_UNI] = "scalar unified",
		[RTE_FIB_LOOKUP_DIR24_8_VECTOR_AVX512] = "AVX-512",
	};
	/* It rounds the groups up to 64s, and would then number more than an entry can name. */
	struct rte_fib_conf conf = {
		.type = RTE_FIB_DIR24_8,
		.max_routes = routes->count + SPARE_ROUTES,
		.dir24_8 = {log_size, RTE_ALIGN_FLOOR(groups_for(log_size, MOST_IPV4_GROUPS), 64)},
	};
	const char *name = fib_names[log_size];
	struct rte_fib *fib = rte_fib_create(name, SOCKET_ID_ANY, &conf);

	require_table(fib, name);
	array_foreach(route, routes)
		if (rte_fib_add(fib, ip_addr_v4(&route->prefix.addr), route->prefix.len,
				route->label) != 0) {
			rte_fib_free(fib);
			return;
		}
	for (int i = RTE_FIB_LOOKUP_DEFAULT + 1; i < (int)COUNT_OF(methods); i++)
		if (fib4_select(fib, i))
			enter((struct contender){name, methods[i], fib, fib4_look_up, fib_label,
						 fib4_select, i});
}

static void load_fib6(const struct table *routes, unsigned log_size)
{
	static const char *const methods[] = {
		[RTE_FIB6_LOOKUP_TRIE_SCALAR] = "scalar",
		[RTE_FIB6_LOOKUP_TRIE_VECTOR_AVX512] = "AVX-512",
	};
	uint32_t n_groups = RTE_MIN(3 * routes->count, routes->count + (1 << 17)) + SPARE_ROUTES;
	struct rte_fib6_conf conf = {
		.type = RTE_FIB6_TRIE,
		.max_routes = routes->count + SPARE_ROUTES,
		.trie = {log_size, groups_for(log_size, n_groups)},
	};
	const char *name = fib_names[log_size];
	struct rte_fib6 *fib = rte_fib6_create(name, SOCKET_ID_ANY, &conf);

	require_table(fib, name);
	array_foreach(route, routes)
		if (rte_fib6_add(fib, (const void *)route->prefix.addr.bytes, route->prefix.len,
				 route->label) != 0) {
			rte_fib6_free(fib);
			return;
		}
	for (int i = RTE_FIB6_LOOKUP_DEFAULT + 1; i < (int)COUNT_OF(methods); i++)
		if (fib6_select(fib, i))
			enter((struct contender){name, methods[i], fib, fib6_look_up, fib_label,
						 fib6_select, i});
}

static void load_lpm(const struct table *routes)
{
	struct rte_lpm_config config = {.max_rules = routes->count,
					.number_tbl8s = MOST_IPV4_GROUPS};
	struct rte_lpm *lpm = rte_lpm_create("lpm", SOCKET_ID_ANY, &config);

	require_table(lpm, "rte_lpm");
	array_foreach(route, routes)
		if (rte_lpm_add(lpm, ip_addr_v4(&route->prefix.addr), route->prefix.len,
				route->label) != 0) {
			rte_lpm_free(lpm);
			return;
		}
	enter((struct contender){"rte_lpm", "bulk", lpm, loops_best()->lpm_bulk,
				 .label = lpm_label});
	enter((struct contender){"rte_lpm", "x4", lpm, loops_best()->lpm_x4, .label = lpm_label});
}

struct contenders contenders_load(const struct table *routes, bool with_lpm)
{
	enum ip_family family = routes->items->prefix.addr.family;

	tables_init(&hopd);
	tables_update(&hopd, routes->items, routes->count);
	enter((struct contender){"hopd", "", &hopd.rib.main->fib, loops_best()->hopd[family],
				 .label = hopd_label});
	for (unsigned log_size = 0; log_size < COUNT_OF(fib_names); log_size++)
		if (family == IP_V4)
			load_fib4(routes, log_size);
		else if (log_size >= RTE_FIB6_TRIE_2B)
			load_fib6(routes, log_size);
	if (family == IP_V4 && with_lpm)
		load_lpm(routes);
	return contenders;
}

void contenders_release(void)
{
	tables_destroy(&hopd);
	free(contenders.items);
}
