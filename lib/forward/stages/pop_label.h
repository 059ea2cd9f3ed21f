/* Pops one label, as switching.c would, for the frames where nothing else is to be considered. */
#pragma once

#include "forward/stages/emit.h"
#include "forward/stages/lanes.h"
#include "forward/switching.h"

/*
 * `adjacency` is that of the label's route, and `vrf` the frame's. The frame gets its outlet, or is
 * left as an IP packet to be routed. False, with the frame untouched, for anything else.
 */
STAGE bool try_pop(struct burst *burst, size_t position, const struct adjacency *adjacency,
		   uint16_t vrf, bool is_layered)
{
	enum { BELOW = sizeof(struct ethernet) + ENTRY_SIZE };
	struct rte_mbuf *packet = burst->packets[position];
	uint8_t *frame = burst->frames[position];
	uint32_t size = burst->frame_sizes[position];
	rte_be32_t entry = entry_at(frame + sizeof(struct ethernet));
	bool is_bottom = entry & ENTRY_BOTTOM, is_routed = size - BELOW > adjacency->mtu;

	if (size < MIN_FRAME_SIZE || entry_ttl(entry) <= 1)
		return false;
	struct label_payload payload = {
		BELOW, is_bottom ? family_by_header(frame + BELOW, size - BELOW) : IP_NONE};
	if ((is_bottom || is_routed) && switching_check_bared(frame, payload))
		return false;
	if (is_routed && (adjacency->action != ACTION_LOOKUP || adjacency->vrf != vrf) &&
	    entry_label(entry) != label_null_of(payload.family))
		return false;

	struct ethernet ethernet = *(struct ethernet *)frame;
	uint32_t new_size = RTE_MAX(size - ENTRY_SIZE, (uint32_t)MIN_FRAME_SIZE);
	ethernet.type = ethertype_of(payload.family);
	lower_ttl(frame + BELOW, payload.family, entry_ttl(entry) - !is_routed);
	if (size < MIN_FRAME_SIZE + ENTRY_SIZE)
		memset(frame + size, 0, ENTRY_SIZE);
	frame += ENTRY_SIZE;
	memcpy(frame, &ethernet, sizeof(ethernet));
	packet->data_off += ENTRY_SIZE;
	packet->pkt_len = packet->data_len += new_size - size;
	packet->ol_flags &= ~RTE_MBUF_F_RX_RSS_HASH;
	burst->frames[position] = frame;
	burst->frame_sizes[position] = new_size;
	if (is_routed)
		burst->are_all_hashed = false;
	else
		emit_frame(burst, position, frame, adjacency, is_layered);
	return true;
}
