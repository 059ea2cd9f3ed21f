#include "api/kernel/plan.h"

#include <linux/rtnetlink.h>

static bool add_table(struct plan *plan, const char *vrf, struct plan_table table)
{
	uint32_t number = keyset_add(&plan->vrfs, vrf, strlen(vrf) + 1);

	if (number != KEYSET_NONE)
		*(struct plan_table *)keyset_value(&plan->vrfs, number) = table;
	return number != KEYSET_NONE;
}

bool plan_make(struct plan *plan, const struct settings *settings)
{
	const struct kernel_route_settings *wanted = &settings->kernel_routes;
	struct plan_table main = {wanted->main_table ?: RT_TABLE_MAIN, wanted->main_table != 0};

	*plan = (struct plan){.vrfs.value_size = sizeof(struct plan_table)};
	array_foreach(interface, &settings->interfaces)
		if (interface->host && keyset_add(&plan->interfaces, interface->name,
						  strlen(interface->name) + 1) == KEYSET_NONE)
			return false;
	if (!plan->interfaces.count && !wanted->is_on)
		return true;
	array_foreach(vrf, &settings->vrfs)
		if (vrf->table &&
		    !add_table(plan, vrf->name, (struct plan_table){vrf->table, wanted->is_on}))
			return false;
	return add_table(plan, VRF_MAIN_NAME, main);
}

bool plan_list_prefixes(config_prefixes *prefixes, const struct route_batch *routes)
{
	size_t n_of_origin[ROUTE_BATCH_MAX_ORIGINS] = {0};
	const struct route_change *last = NULL;

	array_foreach(route, &routes->changes)
		n_of_origin[route->origin]++;
	n_of_origin[0] = 0; /* those that the config spells out */
	array_foreach(route, &routes->changes) {
		if (n_of_origin[route->origin] > PLAN_LONGEST_GIVEN_FILE ||
		    route->prefix.addr.family == IP_LABEL ||
		    (last && last->vrf == route->vrf &&
		     ip_prefix_compare(&last->prefix, &route->prefix) == 0))
			continue;
		const char *vrf = route_batch_vrf_name(routes, route->vrf);
		struct config_prefix next = {.prefix = route->prefix};
		memcpy(next.vrf, vrf, strlen(vrf));
		if (!array_push(prefixes, next))
			return false;
		last = route;
	}
	return true;
}

void plan_clear(struct plan *plan)
{
	keyset_clear(&plan->interfaces);
	keyset_clear(&plan->vrfs);
}

bool plan_equal(const struct plan *a, const struct plan *b)
{
	keyset_foreach(number, &a->interfaces)
		if (!plan_has_interface(b, keyset_key(&a->interfaces, number)))
			return false;
	keyset_foreach(number, &a->vrfs) {
		const struct plan_table *table = keyset_value(&a->vrfs, number);
		const struct plan_table *other = plan_table_of(b, keyset_key(&a->vrfs, number));
		if (!other || other->id != table->id || other->is_followed != table->is_followed)
			return false;
	}
	return a->interfaces.count == b->interfaces.count && a->vrfs.count == b->vrfs.count;
}

bool plan_has_interface(const struct plan *plan, const char *name)
{
	return keyset_find(&plan->interfaces, name, strlen(name) + 1) != KEYSET_NONE;
}

const struct plan_table *plan_table_of(const struct plan *plan, const char *vrf)
{
	uint32_t number = keyset_find(&plan->vrfs, vrf, strlen(vrf) + 1);

	return number == KEYSET_NONE ? NULL : keyset_value(&plan->vrfs, number);
}
