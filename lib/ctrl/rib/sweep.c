#include "ctrl/rib/sweep.h"

bool rib_sweep_is_due(const struct rib *rib, uint32_t now)
{
	return rib->nhops->usability_changed || (rib->next_expiry && rib->next_expiry <= now);
}

void rib_sweep_begin(struct rib_sweep *sweep, struct rib *rib, uint32_t now)
{
	rib->nhops->usability_changed = false;
	rib->next_expiry = 0;
	sweep->state = SWEEP_WALKING;
	sweep->now = now;
	trie_cursor_init(&sweep->cursor, NULL);
}

static void visit(const struct rib_sweep *sweep, struct rib *rib, struct trie_node *node)
{
	rib_select(rib, node);
	for (uint32_t offset = node->routes; offset;) {
		struct rib_route route = *rib_route_at(rib, offset);
		if (route.expires && route.expires <= sweep->now)
			rib_delete(rib, &sweep->cursor.position, route.source, route.metric);
		else
			rib_note_expiry(rib, route.expires);
		offset = route.next;
	}
}

bool rib_sweep_step(struct rib_sweep *sweep, struct rib *rib, struct slice *slice)
{
	while (sweep->state == SWEEP_WALKING && slice_step(slice)) {
		struct trie_node *node = trie_next(&rib->trie, &sweep->cursor);
		if (node)
			visit(sweep, rib, node);
		else
			sweep->state = SWEEP_FLUSHING;
	}
	if (sweep->state == SWEEP_FLUSHING && fib_flush(rib->fib, FIB_EVERYTHING, slice))
		sweep->state = SWEEP_IDLE;
	return sweep->state == SWEEP_IDLE;
}
