/*
 * An entry is a byte of flags, its length, those bytes of its address that it does not share with
 * the entry before, and its expiry if it has one, little-endian. A later entry for a prefix wins.
 */
#include "api/blocklists/saved.h"

enum {
	KIND_MASK = 3,
	IS_IPV6 = 4,
	EXPIRES = 8,
	SHARED_SHIFT = 4,
	MOST_SHARED = 15,
	LONGEST = 2 + sizeof(ip_bits) + sizeof(uint32_t),
};

static bool encode(log_bytes *bytes, const struct entry *entry, enum ip_family family,
		   struct ip_addr *previous)
{
	struct ip_addr addr = ip_addr_from_bits(family, entry->bits);
	size_t size = howmany(entry->len, 8), shared = 0;
	uint32_t expires = htole32(entry->expires);

	if (!array_reserve(bytes, LONGEST))
		return false;
	while (previous->family && shared < MIN(size, MOST_SHARED) &&
	       addr.bytes[shared] == previous->bytes[shared])
		shared++;
	uint8_t *out = bytes->items + bytes->count;
	*out++ = entry->kind | (family == IP_V6 ? IS_IPV6 : 0) | (expires ? EXPIRES : 0) |
		 shared << SHARED_SHIFT;
	*out++ = entry->len;
	out = mempcpy(out, addr.bytes + shared, size - shared);
	if (expires)
		out = mempcpy(out, &expires, sizeof(expires));
	bytes->count = out - bytes->items;
	*previous = addr;
	return true;
}

bool saved_entries_encode(log_bytes *bytes, const struct layers layers[IP_FAMILIES], bool keep_void)
{
	struct ip_addr previous = {0};

	family_foreach(family) {
		struct walk walk = {&layers[family],
				    {[LAYER_FILE] = layers[family].at[LAYER_FILE].count}};
		for (struct standing standing; walk_next(&walk, &standing);)
			if ((keep_void || standing.entry.kind != ENTRY_VOID) &&
			    !encode(bytes, &standing.entry, family, &previous))
				return false;
	}
	return true;
}

/* `addr` is the one before, and becomes this one. Returns where it ends, or NULL. */
static const uint8_t *decode(const uint8_t *in, const uint8_t *end, struct ip_addr *addr,
			     struct entry *entry)
{
	if (end - in < 2)
		return NULL;
	unsigned flags = in[0], len = in[1];
	size_t size = howmany(len, 8), shared = flags >> SHARED_SHIFT;
	size_t expiry_size = flags & EXPIRES ? sizeof(entry->expires) : 0;
	uint32_t expires = 0;

	addr->family = flags & IS_IPV6 ? IP_V6 : IP_V4;
	in += 2;
	if (len > ip_family_bits(addr->family) || shared > size ||
	    (flags & KIND_MASK) > ENTRY_REMOVED || (size_t)(end - in) < size - shared + expiry_size)
		return NULL;
	memcpy(addr->bytes + shared, in, size - shared);
	memset(addr->bytes + size, 0, sizeof(addr->bytes) - size);
	memcpy(&expires, in + size - shared, expiry_size);
	*entry = (struct entry){ip_addr_bits(addr) & ip_bits_mask(len), le32toh(expires), len,
				flags & KIND_MASK};
	return in + size - shared + expiry_size;
}

static void drop_spent(struct entries *entries, uint32_t now)
{
	struct entries all = *entries;

	entries->count = 0;
	for (size_t i = 0; i < all.count; i++) {
		struct entry entry = entries_at(&all, i);
		if (entry.kind != ENTRY_VOID && (!entry.expires || entry.expires > now))
			entries_push(entries, &entry); /* it has the room */
	}
}

bool saved_entries_decode(const log_bytes *bytes, uint32_t now, struct entry_sets *entries,
			  size_t *n_saved, struct error *error)
{
	const uint8_t *end = bytes->items + bytes->count;
	struct ip_addr addr = {0};
	struct entry entry;

	for (const uint8_t *in = bytes->items; in < end;) {
		if (!(in = decode(in, end, &addr, &entry)))
			return error_invalid(error, "its saved entries are damaged");
		if (!entries_push(&entries->of[addr.family], &entry))
			return error_no_memory(error);
	}
	*n_saved = entry_sets_count(entries);
	if (!entry_sets_sort(entries))
		return error_no_memory(error);
	family_foreach(family)
		drop_spent(&entries->of[family], now);
	return true;
}
