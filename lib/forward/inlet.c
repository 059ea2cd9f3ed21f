#include "forward/inlet.h"

/* Counts in `n_tags` the tags that lead somewhere. False if another follows. */
static bool walk_tags(const struct inlet_entry *entries, const struct rte_mbuf *packet, inlet *word,
		      unsigned *n_tags)
{
	for (*n_tags = 0;
	     packet->data_len >= sizeof(struct ethernet) + (*n_tags + 1) * sizeof(struct vlan_tag);
	     ++*n_tags) {
		const struct vlan_tag *tag = packet_tag(packet) + *n_tags;
		inlet kind = tag->type == RTE_BE16(RTE_ETHER_TYPE_VLAN)	  ? INLET_FOR_8021Q
			     : tag->type == RTE_BE16(RTE_ETHER_TYPE_QINQ) ? INLET_FOR_8021AD
									  : 0;
		unsigned id = rte_be_to_cpu_16(tag->control) % VLAN_IDS;
		if (!kind)
			break;
		if (*n_tags > MOST_VLAN_TAGS)
			return false;
		if (id) {
			const inlet *vlans = observe(&entries[inlet_interface(*word)].vlans);
			inlet next = vlans ? observe(&vlans[id]) : 0;
			if (!(next & kind))
				return false;
			*word = next;
		}
	}
	return true;
}

bool inlet_follow_tags(const struct inlet_entry *entries, struct rte_mbuf *packet, inlet *word)
{
	unsigned n_tags;
	bool is_known = walk_tags(entries, packet, word, &n_tags);

	while (n_tags-- > 0) {
		struct vlan_tag tag = *packet_tag(packet);
		packet_pop_tag(packet);
		memcpy(rte_pktmbuf_mtod(packet, uint8_t *) - sizeof(tag), &tag, sizeof(tag));
	}
	return is_known;
}

bool inlet_read_tags(const struct inlet_entry *entries, const struct rte_mbuf *packet, inlet *word)
{
	unsigned n_tags;

	return walk_tags(entries, packet, word, &n_tags);
}

static void push_tag(struct rte_mbuf *packet, uint16_t type, uint16_t control)
{
	struct vlan_tag tag = {rte_cpu_to_be_16(type), rte_cpu_to_be_16(control)};

	packet_push_tags(packet, &tag, sizeof(tag));
}

/* With both flags `vlan_tci` is the inner tag's; with that for QinQ alone, it is still there. */
void inlet_restore_tags(struct rte_mbuf *packet)
{
	if (packet->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED)
		push_tag(packet, RTE_ETHER_TYPE_VLAN, packet->vlan_tci);
	if (packet->ol_flags & RTE_MBUF_F_RX_QINQ_STRIPPED)
		push_tag(packet, RTE_ETHER_TYPE_QINQ, packet->vlan_tci_outer);
	packet->ol_flags &= ~(RTE_MBUF_F_RX_VLAN_STRIPPED | RTE_MBUF_F_RX_QINQ_STRIPPED);
}
