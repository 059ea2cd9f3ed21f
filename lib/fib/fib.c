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

void fib_update(struct fib *fib, struct fib_route route)
{
	if (route.len == 0) {
		fib->default_withdrawn = route.hop == HOP_NONE;
		if (route.hop != HOP_NONE)
			publish(&fib->default_hop, route.hop);
	} else if (fib->dxr) {
		dxr_mark_dirty(fib->dxr, fib_route_span(route));
	} else {
		lpm_update(&fib->lpm, route);
	}
}

bool fib_flush(struct fib *fib, struct fib_span span, struct slice *slice)
{
	if (!(fib->dxr ? dxr_flush(fib->dxr, span, slice) : lpm_flush(&fib->lpm, span, slice)))
		return false;
	if (fib->default_withdrawn && span.first == 0 && span.end == FIB_EVERYTHING.end) {
		publish(&fib->default_hop, HOP_NONE);
		fib->default_withdrawn = false;
	}
	return true;
}

struct fib_span fib_flush_span(struct fib_route route)
{
	route.len = MIN(route.len, DXR_CHUNK_LEN);
	route.address &= ~(UINT32_MAX >> route.len);
	return fib_route_span(route);
}

bool fib_is_dirty(const struct fib *fib, struct fib_span span)
{
	if (fib->default_withdrawn && span.first == 0 && span.end == FIB_EVERYTHING.end)
		return true;
	return fib->dxr ? dxr_is_dirty(fib->dxr, span) : fib->lpm.withdrawn.count > 0;
}

struct fib_memory fib_memory(const struct fib *fib)
{
	return fib->dxr ? dxr_memory(fib->dxr) : (struct fib_memory){LPM_MEMORY, LPM_MEMORY};
}
