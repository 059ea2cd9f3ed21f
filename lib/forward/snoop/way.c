#include "forward/snoop/way.h"

#include "forward/bridge/bridge.h"
#include "forward/flow.h"
#include "forward/intake.h"
#include "forward/screen.h"
#include "forward/switching.h"

/* Taking tags off moves the MACs over them, and changes no more than this. */
enum { TAGGED_START = MACS_SIZE + (MOST_VLAN_TAGS + 1) * VLAN_TAG_SIZE };

/* Popping labels changes the IP header after them too. */
enum {
	LABELLED_START = sizeof(struct ethernet) + (size_t)MOST_LABELS_READ * ENTRY_SIZE +
			 sizeof(struct rte_ipv4_hdr)
};

static void note_way(const struct plane *plane, const struct way *way, uint32_t hash,
		     struct snoop_way *found)
{
	const struct adjacency *adjacency = way->adjacency;

	found->path = way->hop;
	if (adjacency->action == ACTION_FORWARD) {
		const struct vlan_tag *outer =
			(const void *)&adjacency->header[HEADER_ROOM - adjacency->tags_size];
		found->out_port =
			plane_port_of_bucket(plane, plane_bucket(adjacency->outlet, hash));
		found->out_vlan = adjacency->tags_size ? rte_be_to_cpu_16(outer->control) : 0;
	}
}

static struct verdict route(struct screener screener, const struct rte_mbuf *packet, uint16_t vrf,
			    struct snoop_way *found)
{
	const struct plane *plane = screener.plane;
	struct ip_addr destination = packet_destination(packet);

	found->was_looked_up = true;
	found->hop = fib_lookup(plane_fib(plane, vrf), &destination);
	struct way way = verdict_find_way(plane, packet, found->hop);
	const struct adjacency *adjacency = way.adjacency;
	note_way(plane, &way, flow_hash(plane, packet), found);
	struct verdict verdict = verdict_route(packet, adjacency, way.labels.count);
	return verdict.drop
		       ? verdict
		       : screen_verdict(screen_output_of(screener, packet, adjacency->interface));
}

static struct verdict follow_labels(struct screener screener, struct rte_mbuf *packet,
				    inlet arrival, struct snoop_way *found)
{
	uint8_t *frame = rte_pktmbuf_mtod(packet, uint8_t *), start[LABELLED_START];
	struct switching switching;

	memcpy(start, frame, sizeof(start));
	struct verdict verdict = switching_admit(&switching, screener, packet, &arrival);
	if (switching.is_routed && verdict.drop == DROP_NONE)
		verdict = route(screener, packet, inlet_vrf(arrival), found);
	else if (!switching.is_routed && (!verdict.drop || verdict.exception))
		note_way(screener.plane, &switching.way,
			 labels_flow_hash(screener.plane, frame, packet->data_len), found);
	if (!switching.is_routed && !verdict.drop && !switching_depth(&switching)) {
		switching_apply(&switching, packet);
		verdict.drop =
			screen_output_of(screener, packet, switching.way.adjacency->interface);
	}
	memcpy(frame, start, sizeof(start));
	/* A trace goes on from the first lookup. */
	for (size_t n = 0; n < switching.n_popped; n++) {
		uint32_t label =
			entry_label(entry_at(frame + sizeof(struct ethernet) + n * ENTRY_SIZE));
		if (label < LABEL_FIRST)
			continue;
		found->was_looked_up = true;
		found->hop = fib_lookup_label(plane_fib(screener.plane, VRF_MAIN), label);
		break;
	}
	return verdict;
}

static struct verdict check(struct screener screener, const struct rx_queue *queue,
			    struct rte_mbuf *packet, inlet *arrival)
{
	uint16_t type = rte_be_to_cpu_16(packet_ethernet(packet)->type);

	if (queue->has_virtual_macs && intake_is_for_virtual_mac(screener.plane, packet, *arrival))
		packet_ethernet(packet)->destination = queue->mac;
	if (queue->discard)
		return (struct verdict){.drop = DROP_INTERFACE_DOWN};
	if (queue->is_standing_by && type != RTE_ETHER_TYPE_SLOW && type != RTE_ETHER_TYPE_LLDP)
		return (struct verdict){.drop = DROP_MEMBER_STANDING_BY};
	return screen_admit(screener, packet, &queue->mac, arrival);
}

/* True if the frame goes on to be routed, as of `*arrival`. Else it gives the verdict. */
static bool follow_bridge(const struct plane *plane, const struct rx_queue *queue,
			  struct rte_mbuf *packet, inlet *arrival, struct snoop_way *found)
{
	inlet_follow_tags(plane->inlets, packet, arrival);
	const struct bridge *bridge = plane_bridge_of(plane, inlet_interface(*arrival));
	if (!bridge)
		return true;
	struct bridge_verdict verdict =
		bridge_judge(plane, bridge, inlet_interface(*arrival), packet);
	struct ethernet *ethernet = packet_ethernet(packet);
	inlet own = load_whole(&bridge->inlet);
	found->bridge_action = verdict.action;
	found->bridge = inlet_interface(own);
	found->member = verdict.member;
	found->drop = verdict.drop;
	if (verdict.action == BRIDGE_TO_LACP)
		found->exception = EXCEPTION_LACP;
	if (verdict.action == BRIDGE_TO_MEMBER) {
		const struct vlan_tags *tags = &plane->bridge_members[verdict.member].tags;
		uint32_t hash = bridge_flow_hash(plane, packet, (const uint8_t *)ethernet,
						 packet->data_len);
		found->out_port = plane_port_of_bucket(plane, plane_bucket(verdict.outlet, hash));
		found->out_vlan = tags->size ? tags->bytes[2] << 8 | tags->bytes[3] : 0;
	}
	if (verdict.action != BRIDGE_TO_ROUTER && verdict.action != BRIDGE_FLOOD_AND_KEEP)
		return false;
	if (!mac_addr_is_group(&ethernet->destination))
		ethernet->destination = queue->mac;
	*arrival = own;
	return true;
}

struct snoop_way snoop_find_way(const struct worker *worker, const struct rx_queue *queue,
				const struct rte_mbuf *packet, uint32_t *arrival)
{
	const struct plane *plane = worker->plane;
	struct screener screener = {plane, observe(&worker->plan)->screens, SCREEN_UNCOUNTED, NULL};
	uint8_t *frame = rte_pktmbuf_mtod(packet, uint8_t *), start[TAGGED_START];
	struct snoop_way found = {.out_port = SNOOP_NO_PORT};
	struct rte_mbuf view;
	inlet word = queue->inlet;

	memcpy(&view, packet, RTE_CACHE_LINE_MIN_SIZE); /* the rest is not in the cache */
	memcpy(start, frame, sizeof(start));
	screener.ruling = &found.ruling_in;
	bool is_routed = !queue->is_bridged || queue->discard ||
			 follow_bridge(plane, queue, &view, &word, &found);
	struct verdict verdict = is_routed ? check(screener, queue, &view, &word)
					   : (struct verdict){found.exception, found.drop};
	*arrival = load_whole(&plane->inlets[inlet_interface(word)].serial);
	screener.ruling = &found.ruling_out;
	found.vrf = inlet_vrf(word);
	found.tags_size = view.data_off - packet->data_off;
	if (switching_accepts(plane, verdict, word))
		verdict = follow_labels(screener, &view, word, &found);
	else if (is_routed && verdict.drop == DROP_NONE)
		verdict = route(screener, &view, found.vrf, &found);
	found.exception = verdict.exception;
	found.drop = verdict.drop;
	memcpy(frame, start, sizeof(start));
	return found;
}
