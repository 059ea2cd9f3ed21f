/* Which frames a snoop wants, by their VLAN and by its filter. Any thread. */
#pragma once

#include "base/unaligned.h"
#include "forward/snoop/snoop.h"

struct chosen {
	size_t count;
	uint8_t positions[MATCHER_MOST_FRAMES];
	bool has_own_tags; /* they are those of the snoop's VLAN, which a capture leaves out */
};

/*
 * `frames` are whole: their starts are their bodies. With `is_on_interface` they are known to be
 * the snoop's, and have lost the tags that said so.
 */
void snoop_choose(const struct snoop *snoop, const struct frame_list *frames, bool is_on_interface,
		  struct chosen *chosen);

/* The bytes that the tags of the snoop's VLAN take in a frame; 0 if it lacks them. */
size_t snoop_own_tags_size(const struct snoop *snoop, const uint8_t *frame, size_t size);

/* A tag's type and VLAN id, as in a snoop's `tags`. 0 if there is none at this place. */
static inline uint32_t snoop_tag_at(const uint8_t *frame, size_t size, size_t n_skipped)
{
	if (size < sizeof(struct ethernet) + n_skipped + VLAN_TAG_SIZE)
		return 0;
	uint32_t tag = rte_be_to_cpu_32(*(const unaligned_u32 *)(frame + MACS_SIZE + n_skipped));
	bool is_tag = tag >> 16 == RTE_ETHER_TYPE_VLAN || tag >> 16 == RTE_ETHER_TYPE_QINQ;
	return is_tag ? tag & (0xffff0000 | (VLAN_IDS - 1)) : 0;
}

static inline size_t snoop_all_tags_size(const uint8_t *frame, size_t size)
{
	size_t n_skipped = 0;

	while (n_skipped <= MOST_VLAN_TAGS * VLAN_TAG_SIZE && snoop_tag_at(frame, size, n_skipped))
		n_skipped += VLAN_TAG_SIZE;
	return n_skipped;
}
