#include "wire.h"

#include <arpa/inet.h>

#include <rte_eth_ring.h>
#include <rte_ethdev.h>

#include "testing.h"

static struct wire {
	struct rte_ring *rx[WIRE_QUEUES], *tx[WIRE_QUEUES];
	bool is_absent;
} wires[WIRES];

static unsigned n_tx_queues = WIRE_QUEUES;

static struct rte_ring *create_ring(const char *direction, unsigned link, unsigned queue)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "%s_%u_%u", direction, link, queue);
	struct rte_ring *ring = rte_ring_create(name, WIRE_RING_SIZE, SOCKET_ID_ANY,
						RING_F_SP_ENQ | RING_F_SC_DEQ | RING_F_EXACT_SZ);
	assert_non_null(ring);
	return ring;
}

void wires_create(void)
{
	for (unsigned link = 0; link < WIRES; link++)
		for (unsigned queue = 0; queue < WIRE_QUEUES; queue++) {
			wires[link].rx[queue] = create_ring("rx", link, queue);
			wires[link].tx[queue] = create_ring("tx", link, queue);
		}
}

void wires_destroy(void)
{
	for (unsigned link = 0; link < WIRES; link++)
		for (unsigned queue = 0; queue < WIRE_QUEUES; queue++) {
			rte_ring_free(wires[link].rx[queue]);
			rte_ring_free(wires[link].tx[queue]);
		}
}

void wires_limit_tx_queues(unsigned count)
{
	n_tx_queues = count;
}

int __wrap_rte_dev_probe(const char *device);
int __wrap_rte_eth_dev_is_removed(uint16_t port);
int __wrap_rte_eth_dev_set_mtu(uint16_t port, uint16_t mtu);

int __wrap_rte_dev_probe(const char *device)
{
	if (strlen(device) != 5 || strncmp(device, "wire", 4) != 0 || device[4] >= '0' + WIRES)
		return -ENODEV;
	const struct wire *wire = &wires[device[4] - '0'];
	if (wire->is_absent)
		return -ENODEV;
	int id = rte_eth_from_rings(device, wire->rx, WIRE_QUEUES, wire->tx, n_tx_queues, 0);
	/* A NIC starts with its filters closed. */
	if (id < 0 || rte_eth_promiscuous_disable(id) || rte_eth_allmulticast_disable(id))
		return -EIO;
	return 0;
}

static uint16_t port_of(unsigned link)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	uint16_t id;

	snprintf(name, sizeof(name), "net_ring_wire%u", link);
	return rte_eth_dev_get_port_by_name(name, &id) == 0 ? id : RTE_MAX_ETHPORTS;
}

int __wrap_rte_eth_dev_is_removed(uint16_t port)
{
	for (unsigned link = 0; link < WIRES; link++)
		if (wires[link].is_absent && port_of(link) == port)
			return true;
	return false;
}

int __wrap_rte_eth_dev_set_mtu(uint16_t port, uint16_t mtu)
{
	uint16_t present;

	return rte_eth_dev_get_mtu(port, &present) == 0 && present == mtu ? 0 : -EBUSY;
}

void wire_set_present(unsigned link, bool is_present)
{
	wires[link].is_absent = !is_present;
}

bool wire_is_open(unsigned link)
{
	return port_of(link) < RTE_MAX_ETHPORTS;
}

void wire_set_link(unsigned link, bool is_up)
{
	assert_int_equal(
		(is_up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(port_of(link)), 0);
}

static void add_tags(struct rte_mbuf *packet, const struct frame *frame)
{
	unsigned count = !!frame->tags[0] + !!frame->tags[1];

	if (count && frame->are_tags_stripped) {
		packet->vlan_tci = frame->tags[count - 1];
		packet->vlan_tci_outer = frame->tags[0];
		packet->ol_flags |= RTE_MBUF_F_RX_VLAN_STRIPPED |
				    (count == 2 ? RTE_MBUF_F_RX_QINQ_STRIPPED : 0);
		return;
	}
	uint32_t tags[] = {htonl(frame->tags[0]), htonl(frame->tags[1])};
	char *start = rte_pktmbuf_prepend(packet, count * sizeof(*tags));
	memcpy(start, frame->bytes, AT_ETHERTYPE);
	memcpy(start + AT_ETHERTYPE, tags, count * sizeof(*tags));
}

static void set_tags_aside(struct frame *frame)
{
	frame->tags[0] = frame->tags[1] = 0;
	frame->are_tags_stripped = false;
	for (unsigned i = 0; i < 2 && frame->size >= AT_IP + sizeof(*frame->tags); i++) {
		uint32_t tag = frame_get(frame, AT_ETHERTYPE, sizeof(tag));
		if (tag != DOT1Q(tag & 0xffff) && tag != DOT1AD(tag & 0xffff))
			return;
		frame->tags[i] = tag;
		frame->size -= sizeof(tag);
		memmove(frame->bytes + AT_ETHERTYPE, frame->bytes + AT_ETHERTYPE + sizeof(tag),
			frame->size - AT_ETHERTYPE);
	}
}

struct rte_mbuf *packet_of(const struct frame *frame, struct rte_mempool *pool)
{
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);

	expect(packet, "no buffer is free");
	memcpy(rte_pktmbuf_mtod(packet, void *), frame->bytes, frame->size);
	packet->pkt_len = packet->data_len = frame->size;
	packet->ol_flags = frame->rss_hash ? RTE_MBUF_F_RX_RSS_HASH : 0;
	packet->hash.rss = frame->rss_hash;
	add_tags(packet, frame);
	return packet;
}

void wire_put(const struct frame *frame, struct rte_mempool *pool)
{
	expect(rte_ring_enqueue(wires[frame->link].rx[frame->queue], packet_of(frame, pool)) == 0,
	       "wire%u is full", frame->link);
}

bool wire_take(struct frame *frame)
{
	static unsigned turn; /* stays with a queue until that is empty */

	for (unsigned n_empty = 0; n_empty < WIRES * WIRE_QUEUES; n_empty++, turn++) {
		struct rte_mbuf *packet;
		frame->link = turn / WIRE_QUEUES % WIRES;
		frame->queue = turn % WIRE_QUEUES;
		if (rte_ring_dequeue(wires[frame->link].tx[frame->queue], (void **)&packet) != 0)
			continue;
		expect(packet->nb_segs == 1 && packet->pkt_len == packet->data_len &&
			       packet->data_len <= sizeof(frame->bytes),
		       "a frame of %u bytes has %u in its buffer", packet->pkt_len,
		       packet->data_len);
		frame->rss_hash = 0;
		frame->size = packet->data_len;
		memcpy(frame->bytes, rte_pktmbuf_mtod(packet, void *), frame->size);
		rte_pktmbuf_free(packet);
		set_tags_aside(frame);
		return true;
	}
	return false;
}

unsigned wires_discard_input(void)
{
	unsigned count = 0;
	void *packet;

	for (unsigned link = 0; link < WIRES; link++)
		for (unsigned queue = 0; queue < WIRE_QUEUES; queue++)
			for (; rte_ring_dequeue(wires[link].rx[queue], &packet) == 0; count++)
				rte_pktmbuf_free(packet);
	return count;
}
