#include "ctrl/rib/vrf.h"

#include <stdlib.h>

#include "ctrl/rib/rib.h"

static struct vrf **slot_of(const struct rib *rib, uint32_t number)
{
	return keyset_value(&rib->vrfs, number);
}

struct vrf *vrf_find(const struct rib *rib, const char *name)
{
	uint32_t number = keyset_find(&rib->vrfs, name, strlen(name));

	return number == KEYSET_NONE ? NULL : *slot_of(rib, number);
}

struct vrf *vrf_require(const struct rib *rib, const char *name, struct error *error)
{
	struct vrf *vrf = vrf_find(rib, name);

	if (!vrf)
		error_set(error, ERROR_NOT_FOUND, "there is no VRF \"%.60s\"", name);
	return vrf;
}

struct vrf *vrf_next(const struct rib *rib, uint32_t number)
{
	number = keyset_next(&rib->vrfs, number);
	return number == KEYSET_NONE ? NULL : *slot_of(rib, number);
}

struct vrf *vrf_at(const struct rib *rib, uint32_t number)
{
	struct vrf *vrf = vrf_next(rib, number);

	return vrf && vrf->number == number ? vrf : NULL;
}

static void destroy(void *context, uintptr_t item __rte_unused)
{
	struct vrf *vrf = context;

	fib_destroy(&vrf->fib);
	free(vrf);
}

static bool init(struct rib *rib, struct vrf *vrf, const char *name, enum fib_kind kind,
		 struct error *error)
{
	*vrf = (struct vrf){0};
	if (!fib_init(&vrf->fib, kind, rib->nhops->rcu, trie_as_fib_source(&vrf->trie),
		      rib->main != NULL, error) ||
	    (!rib->main && !fib_add_labels(&vrf->fib, error)))
		return false;
	uint32_t number =
		rib_reserve(rib, 2) ? keyset_add(&rib->vrfs, name, strlen(name)) : KEYSET_NONE;
	if (number == KEYSET_NONE)
		return error_no_memory(error);
	*slot_of(rib, number) = vrf;
	vrf->number = number;
	vrf->lookup = (struct adjacency){.action = ACTION_LOOKUP, .vrf = number};
	memcpy(vrf->name, name, strnlen(name, sizeof(vrf->name) - 1));
	trie_init(&vrf->trie, &rib->forest);
	return true;
}

static struct vrf *create(struct rib *rib, const char *name, enum fib_kind kind,
			  struct error *error)
{
	if (rib->vrfs.count == VRF_LIMIT) {
		error_set(error, ERROR_LIMIT,
			  "VRF %s is over the limit of %d beside main; delete others first", name,
			  VRF_LIMIT - 1);
		return NULL;
	}
	struct vrf *vrf = aligned_alloc(_Alignof(struct vrf), sizeof(*vrf));
	if (!vrf) {
		error_set(error, ERROR_EXHAUSTED, "out of memory");
		return NULL;
	}
	if (init(rib, vrf, name, kind, error))
		return vrf;
	destroy(vrf, 0);
	return NULL;
}

struct vrf *vrf_obtain(struct rib *rib, const char *name, enum fib_kind kind, struct error *error)
{
	struct vrf *vrf = vrf_find(rib, name) ?: create(rib, name, kind, error);

	if (vrf)
		vrf_hold(vrf);
	return vrf;
}

void vrf_release(struct rib *rib, struct vrf *vrf)
{
	vrf->n_holders--;
	vrf_tidy(rib, vrf);
}

void vrf_tidy(struct rib *rib, struct vrf *vrf)
{
	if (vrf->is_configured || vrf->n_holders || vrf->n_routes)
		return;
	if (vrf->may_be_dirty)
		LIST_REMOVE(vrf, dirty_link);
	trie_destroy(&vrf->trie);
	keyset_remove(&rib->vrfs, vrf->number);
	rcu_retire(rib->nhops->rcu, destroy, vrf, 0);
}

void vrf_destroy_all(struct rib *rib)
{
	keyset_foreach(number, &rib->vrfs)
		destroy(*slot_of(rib, number), 0);
	keyset_clear(&rib->vrfs);
}
