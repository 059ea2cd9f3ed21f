/* Packed arrays of a blocklist's entries, each array of one family. Any thread. */
#pragma once

#include "base/addr.h"

enum { BLOCKLIST_MAX_ENTRIES = 32000000 };

/* The numbers are saved. */
enum entry_kind {
	ENTRY_VOID, /* takes back what an earlier entry said of the prefix */
	ENTRY_LISTED,
	ENTRY_REMOVED, /* is not listed, although the file may have it */
};

struct entry {
	ip_bits bits;
	uint32_t expires; /* in seconds since 1970, or 0 */
	uint8_t len, kind;
};

/* Start from {.family = ...}. free(entries.words) releases it. */
struct entries {
	uint32_t *words; /* for each: its address, its length above its kind, its expiry */
	size_t count, capacity;
	uint8_t family;
};

/* Entries of both families. Start from ENTRY_SETS_EMPTY. */
struct entry_sets {
	struct entries of[IP_FAMILIES];
};

#define ENTRY_SETS_EMPTY ((struct entry_sets){{[IP_V4].family = IP_V4, [IP_V6].family = IP_V6}})
#define family_foreach(family) for (enum ip_family family = IP_V4; family <= IP_V6; family++)

/* These return false if memory ran out. */
bool entries_push(struct entries *entries, const struct entry *entry);
/* By address and then length. Of several for one prefix, the last stays. */
bool entries_sort(struct entries *entries);
/* Makes `merged` of two sorted ones, in which `newer` wins. */
bool entries_merge(struct entries *merged, const struct entries *older, const struct entries *newer,
		   bool keep_void);

/* The first place from `start` on that is not before `key`. The nearer it is, the quicker. */
size_t entries_seek(const struct entries *entries, size_t start, const struct entry *key);

bool entry_sets_sort(struct entry_sets *sets);
void entry_sets_free(struct entry_sets *sets);

static inline size_t entry_sets_count(const struct entry_sets *sets)
{
	return sets->of[IP_V4].count + sets->of[IP_V6].count;
}

static inline size_t entries_stride(const struct entries *entries)
{
	return ip_family_bits(entries->family) / 32 + 2;
}

static inline struct entry entries_at(const struct entries *entries, size_t index)
{
	size_t stride = entries_stride(entries);
	const uint32_t *words = entries->words + index * stride;
	ip_bits bits = (ip_bits)words[0] << 96;

	if (entries->family == IP_V6)
		bits |= (ip_bits)words[1] << 64 | (uint64_t)words[2] << 32 | words[3];
	return (struct entry){bits, words[stride - 1], words[stride - 2] >> 24, words[stride - 2]};
}

static inline int entry_compare(const struct entry *a, const struct entry *b)
{
	return a->bits == b->bits ? a->len - b->len : a->bits < b->bits ? -1 : 1;
}

static inline struct entry entry_of(const struct ip_prefix *prefix)
{
	return (struct entry){ip_addr_bits(&prefix->addr), 0, prefix->len, ENTRY_LISTED};
}

static inline struct addr_text entry_text(const struct entry *entry, enum ip_family family)
{
	return ip_prefix_text(
		&(struct ip_prefix){ip_addr_from_bits(family, entry->bits), entry->len});
}
