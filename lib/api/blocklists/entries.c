#include "api/blocklists/entries.h"

#include "base/array.h"
#include "base/huge.h"

enum { LONGEST_STRIDE = 6, FEW = 24 };

bool entries_push(struct entries *entries, const struct entry *entry)
{
	size_t stride = entries_stride(entries);

	if (entries->count == entries->capacity &&
	    !array_grow(&entries->words, &entries->capacity, entries->count + 1,
			stride * sizeof(uint32_t)))
		return false;
	uint32_t *words = entries->words + entries->count++ * stride;
	words[0] = entry->bits >> 96;
	if (entries->family == IP_V6) {
		words[1] = entry->bits >> 64;
		words[2] = entry->bits >> 32;
		words[3] = entry->bits;
	}
	words[stride - 2] = (uint32_t)entry->len << 24 | entry->kind;
	words[stride - 1] = entry->expires;
	return true;
}

/* An entry's key is its first bytes, from each word's highest down: the address, then the length.
 */
static inline unsigned key_byte(const uint32_t *entry, unsigned place)
{
	return entry[place / 4] >> (24 - place % 4 * 8) & 0xff;
}

static inline int compare_keys(const uint32_t *a, const uint32_t *b, size_t stride)
{
	for (size_t i = 0; i < stride - 2; i++)
		if (a[i] != b[i])
			return a[i] < b[i] ? -1 : 1;
	return (int)(a[stride - 2] >> 24) - (int)(b[stride - 2] >> 24);
}

/* Copies of a fixed size are inlined. */
static inline void copy_entry(uint32_t *to, const uint32_t *from, size_t stride)
{
	if (stride == LONGEST_STRIDE)
		memmove(to, from, LONGEST_STRIDE * sizeof(*to));
	else
		memmove(to, from, LONGEST_STRIDE / 2 * sizeof(*to));
}

static void sort_few(uint32_t *words, size_t count, size_t stride)
{
	for (size_t i = 1; i < count; i++) {
		uint32_t moved[LONGEST_STRIDE], *place = words + i * stride;
		copy_entry(moved, place, stride);
		for (; place > words && compare_keys(place - stride, moved, stride) > 0;
		     place -= stride)
			copy_entry(place, place - stride, stride);
		copy_entry(place, moved, stride);
	}
}

/* A stable radix sort of entries whose keys agree before `place`. qsort takes four times as long.
 */
static void sort_from(uint32_t *words, uint32_t *spare, size_t count, size_t stride, unsigned place)
{
	uint32_t ends[UINT8_MAX + 2] = {0};

	for (size_t i = 0; i < count; i++)
		ends[key_byte(words + i * stride, place) + 1]++;
	bool all_agree = ends[key_byte(words, place) + 1] == count;
	for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
		ends[byte + 1] += ends[byte];
	if (all_agree) {
		ends[key_byte(words, place)] = count;
	} else {
		for (const uint32_t *entry = words; entry < words + count * stride; entry += stride)
			copy_entry(spare + ends[key_byte(entry, place)]++ * stride, entry, stride);
		memcpy(words, spare, count * stride * sizeof(*words));
	}
	for (size_t byte = 0, begin = 0; place < 4 * (stride - 2) && begin < count;
	     begin = ends[byte++])
		if (ends[byte] - begin > FEW)
			sort_from(words + begin * stride, spare, ends[byte] - begin, stride,
				  place + 1);
		else
			sort_few(words + begin * stride, ends[byte] - begin, stride);
}

bool entries_sort(struct entries *entries)
{
	size_t stride = entries_stride(entries), count = entries->count, n_sorted = 1;
	uint32_t *words = entries->words;

	while (n_sorted < count &&
	       compare_keys(words + (n_sorted - 1) * stride, words + n_sorted * stride, stride) < 0)
		n_sorted++;
	if (n_sorted >= count)
		return true;
	uint32_t *spare = huge_alloc(count * stride * sizeof(*words));
	if (!spare)
		return false;
	sort_from(words, spare, count, stride, 0);
	free(spare);
	entries->count = 0;
	for (size_t i = 0; i < count; i++)
		if (i + 1 == count ||
		    compare_keys(words + i * stride, words + (i + 1) * stride, stride))
			copy_entry(words + entries->count++ * stride, words + i * stride, stride);
	return true;
}

static bool is_before(const struct entries *entries, size_t index, const struct entry *key)
{
	struct entry entry = entries_at(entries, index);

	return entry_compare(&entry, key) < 0;
}

size_t entries_seek(const struct entries *entries, size_t start, const struct entry *key)
{
	size_t end = start;

	for (size_t step = 1; end < entries->count && is_before(entries, end, key); step *= 2) {
		start = end + 1;
		end = MIN(end + step, entries->count);
	}
	while (start < end) {
		size_t middle = (start + end) / 2;
		if (is_before(entries, middle, key))
			start = middle + 1;
		else
			end = middle;
	}
	return start;
}

static void append_run(struct entries *to, const struct entries *from, size_t begin, size_t end)
{
	size_t stride = entries_stride(to);

	if (end > begin)
		memcpy(to->words + to->count * stride, from->words + begin * stride,
		       (end - begin) * stride * sizeof(uint32_t));
	to->count += end - begin;
}

bool entries_merge(struct entries *merged, const struct entries *older, const struct entries *newer,
		   bool keep_void)
{
	size_t taken = 0;

	*merged =
		(struct entries){.capacity = older->count + newer->count, .family = older->family};
	if (!merged->capacity)
		return true;
	if (!(merged->words =
		      huge_alloc(merged->capacity * entries_stride(older) * sizeof(uint32_t))))
		return false;
	for (size_t i = 0; i < newer->count; i++) {
		struct entry entry = entries_at(newer, i), following = entry;
		size_t end = entries_seek(older, taken, &entry);
		append_run(merged, older, taken, end);
		following.len++;
		taken = entries_seek(older, end, &following);
		if (keep_void || entry.kind != ENTRY_VOID)
			append_run(merged, newer, i, i + 1);
	}
	append_run(merged, older, taken, older->count);
	return true;
}

bool entry_sets_sort(struct entry_sets *sets)
{
	return entries_sort(&sets->of[IP_V4]) && entries_sort(&sets->of[IP_V6]);
}

void entry_sets_free(struct entry_sets *sets)
{
	free(sets->of[IP_V4].words);
	free(sets->of[IP_V6].words);
	*sets = ENTRY_SETS_EMPTY;
}
