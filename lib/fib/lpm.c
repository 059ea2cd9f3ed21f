#include "fib/lpm.h"

#include <stdio.h>

#include <rte_memory.h>

#include "base/log.h"

bool lpm_init(struct lpm *lpm, struct rcu *rcu)
{
	struct rte_lpm_config config = {.max_rules = LPM_MAX_ROUTES + 1,
					.number_tbl8s = LPM_MAX_LONG_ROUTES};
	struct rte_lpm_rcu_config deferral = {.v = rcu->qsbr, .mode = RTE_LPM_QSBR_MODE_DQ};
	char name[16];

	snprintf(name, sizeof(name), "%" PRIxPTR, (uintptr_t)lpm);
	*lpm = (struct lpm){.table = rte_lpm_create(name, SOCKET_ID_ANY, &config), .rcu = rcu};
	if (lpm->table && rte_lpm_rcu_qsbr_add(lpm->table, &deferral) == 0)
		return true;
	lpm_destroy(lpm);
	return false;
}

void lpm_destroy(struct lpm *lpm)
{
	rte_lpm_free(lpm->table);
	keyset_clear(&lpm->withdrawn);
	lpm->table = NULL;
}

static uint64_t key_of(struct fib_route route)
{
	return (uint64_t)route.address << 8 | route.len;
}

static void add(struct lpm *lpm, struct fib_route route)
{
	if (rte_lpm_add(lpm->table, route.address, route.len, route.hop) == 0)
		return;
	/* The room is held by withdrawn routes, or by groups that a reader may still be in. */
	lpm_flush(lpm, FIB_EVERYTHING, &(struct slice){.deadline = NO_DEADLINE});
	rcu_synchronize(lpm->rcu);
	if (rte_lpm_add(lpm->table, route.address, route.len, route.hop) != 0)
		log_error("rte_lpm refused a route within its limits");
}

void lpm_update(struct lpm *lpm, struct fib_route route)
{
	uint64_t key = key_of(route);

	if (route.hop == HOP_NONE) {
		if (keyset_add(&lpm->withdrawn, &key, sizeof(key)) == KEYSET_NONE)
			rte_lpm_delete(lpm->table, route.address, route.len);
		return;
	}
	uint32_t id = keyset_find(&lpm->withdrawn, &key, sizeof(key));
	if (id != KEYSET_NONE)
		keyset_remove(&lpm->withdrawn, id);
	add(lpm, route);
}

bool lpm_flush(struct lpm *lpm, struct fib_span span, struct slice *slice)
{
	keyset_foreach(id, &lpm->withdrawn) {
		uint64_t key = *(const uint64_t *)keyset_key(&lpm->withdrawn, id);
		struct fib_route route = {.address = key >> 8, .len = key & 0xff};
		if (route.address < span.first || fib_route_span(route).end > span.end)
			continue;
		if (!slice_step(slice))
			return false;
		rte_lpm_delete(lpm->table, route.address, route.len);
		keyset_remove(&lpm->withdrawn, id);
	}
	if (!lpm->withdrawn.count)
		keyset_clear(&lpm->withdrawn);
	return true;
}
