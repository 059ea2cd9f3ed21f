#include "api/blocklists/layers.h"

/* Layers must be noted from the lowest up. */
static inline void note(struct standing *standing, enum layer_id layer, const struct entry *entry)
{
	if (layer == LAYER_FILE)
		standing->is_in_file = true;
	else
		standing->entry = *entry;
}

static inline struct standing unknown(const struct entry *key)
{
	return (struct standing){.entry = {.bits = key->bits, .len = key->len}};
}

struct standing walk_to(struct walk *walk, const struct entry *key)
{
	struct standing standing = unknown(key);

	for (enum layer_id layer = 0; layer < LAYERS; layer++) {
		const struct entries *entries = &walk->layers->at[layer];
		if (walk->next[layer] < entries->count)
			walk->next[layer] = entries_seek(entries, walk->next[layer], key);
		if (walk->next[layer] == entries->count)
			continue;
		struct entry entry = entries_at(entries, walk->next[layer]);
		if (entry_compare(&entry, key) == 0)
			note(&standing, layer, &entry);
	}
	return standing;
}

bool walk_next(struct walk *walk, struct standing *standing)
{
	unsigned at_least = 0; /* a bit for each layer whose next entry has the least prefix */

	for (enum layer_id layer = 0; layer < LAYERS; layer++) {
		const struct entries *entries = &walk->layers->at[layer];
		if (walk->next[layer] == entries->count)
			continue;
		struct entry entry = entries_at(entries, walk->next[layer]);
		int order = at_least ? entry_compare(&entry, &standing->entry) : -1;
		if (order < 0) {
			*standing = unknown(&entry);
			at_least = 0;
		}
		if (order <= 0) {
			note(standing, layer, &entry);
			at_least |= 1u << layer;
		}
	}
	for (enum layer_id layer = 0; layer < LAYERS; layer++)
		walk->next[layer] += at_least >> layer & 1;
	return at_least != 0;
}

bool layers_find_cover(const struct layers *layers, const struct entry *inner, unsigned least_len,
		       struct standing *cover)
{
	struct walk walk = {.layers = layers};

	for (unsigned len = least_len; len <= inner->len; len++) {
		*cover = walk_to(&walk,
				 &(struct entry){inner->bits & ip_bits_mask(len), .len = len});
		if (standing_is_listed(cover))
			return true;
	}
	return false;
}
