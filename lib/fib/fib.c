#include "fib/fib.h"

#include <sys/param.h>

bool fib_init(struct fib *fib, enum fib_kind kind, struct rcu *rcu, struct fib_source source,
	      struct error *error)
{
	*fib = (struct fib){.kind = kind};
	if (kind == FIB_DXR && (fib->dxr = dxr_create(rcu, source)))
		fib->dxr_table = dxr_table(fib->dxr);
	else if (kind == FIB_LPM && lpm_init(&fib->lpm, rcu))
		fib->lpm_table = fib->lpm.table;
	else
		return error_fail(error, ERROR_EXHAUSTED, "no memory for the %s table",
				  fib_kind_names[kind]);
	return true;
}

void fib_destroy(struct fib *fib)
{
	if (fib->dxr)
		dxr_destroy(fib->dxr);
	lpm_destroy(&fib->lpm);
	*fib = (struct fib){0};
}

size_t fib_heap_needed(enum fib_kind kind)
{
	return kind == FIB_LPM ? LPM_MEMORY : 0;
}

bool fib_check_room(const struct fib *fib, size_t n_routes, size_t n_long, struct error *error)
{
	if (fib->kind == FIB_DXR || (n_routes <= LPM_MAX_ROUTES && n_long <= LPM_MAX_LONG_ROUTES))
		return true;
	return error_fail(error, ERROR_LIMIT,
			  "over the lpm table's limit of %d routes%s; use fib: {ipv4: dxr}",
			  n_routes > LPM_MAX_ROUTES ? LPM_MAX_ROUTES : LPM_MAX_LONG_ROUTES,
			  n_routes > LPM_MAX_ROUTES ? "" : " longer than /24");
}

static hop_id default_hop(const struct fib *fib)
{
	return fib->default_route % HOP_IDS;
}

static void publish_default(struct fib *fib)
{
	uint64_t n_changes = fib->default_route / HOP_IDS + 1;

	publish(&fib->default_route, n_changes * HOP_IDS + fib->next_default);
	if (fib->dxr)
		dxr_set_backdrop(fib->dxr, HOP_NONE);
}

/*
 * The old default has to serve until the routes that take over from it are in, and the new one from
 * when those that it takes over from go. So it changes between rte_lpm's additions and withdrawals,
 * and after all of DXR's chunks, which meanwhile have the new one built in.
 */
static void update_default(struct fib *fib, hop_id hop)
{
	fib->next_default = hop;
	if (default_hop(fib) == HOP_NONE)
		publish_default(fib);
	else if (fib->dxr)
		dxr_set_backdrop(fib->dxr, hop == default_hop(fib) ? HOP_NONE : hop);
}

void fib_update(struct fib *fib, struct fib_route route)
{
	if (route.len == 0)
		update_default(fib, route.hop);
	else if (fib->dxr)
		dxr_mark_dirty(fib->dxr, fib_route_span(route));
	else
		lpm_update(&fib->lpm, route);
}

bool fib_flush(struct fib *fib, struct fib_span span, struct slice *slice)
{
	bool default_changes = fib->next_default != default_hop(fib);
	bool is_everything = span.first == 0 && span.end == FIB_EVERYTHING.end;

	/* rte_lpm's changes go in together, once none of them reaches beyond the span. */
	if (!fib->dxr && (default_changes ? !is_everything : fib->lpm.reach > span.end))
		return true;
	if (!(fib->dxr ? dxr_flush(fib->dxr, span, slice) : lpm_flush_additions(&fib->lpm, slice)))
		return false;
	if (default_changes && is_everything)
		publish_default(fib);
	return fib->dxr ? dxr_flush(fib->dxr, span, slice) : lpm_flush(&fib->lpm, slice);
}

struct fib_span fib_flush_span(struct fib_route route)
{
	route.len = MIN(route.len, DXR_CHUNK_LEN);
	route.address &= ~(UINT32_MAX >> route.len);
	return fib_route_span(route);
}

bool fib_is_dirty(const struct fib *fib, struct fib_span span)
{
	if (fib->next_default != default_hop(fib))
		return true;
	return fib->dxr ? dxr_is_dirty(fib->dxr, span) : fib->lpm.pending.count > 0;
}

struct fib_memory fib_memory(const struct fib *fib)
{
	return fib->dxr ? dxr_memory(fib->dxr) : (struct fib_memory){LPM_MEMORY, LPM_MEMORY};
}
