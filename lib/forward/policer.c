#include "forward/policer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "forward/label_stack.h"
#include "forward/protocols.h"

struct limit {
	unsigned per_second, burst;
};

/* A class's queue holds one whole burst, which is 10 ms of its rate or more. */
static const struct {
	struct limit all, sender;
} limits[EXCEPTIONS] = {
	[EXCEPTION_LACP] = {{2000, 256}, {50, 8}},
	[EXCEPTION_BFD] = {{50000, 512}, {1000, 32}},
	[EXCEPTION_IGP] = {{50000, 1024}, {10000, 512}},
	[EXCEPTION_PEER_DISCOVERY] = {{20000, 512}, {10000, 256}},
	[EXCEPTION_BGP] = {{200000, 2048}, {100000, 1024}},
	[EXCEPTION_ARP] = {{20000, 1024}, {10000, 512}},
	[EXCEPTION_ND] = {{20000, 500}, {10000, 256}},
	[EXCEPTION_PEER] = {{10000, 512}, {1000, 128}},
	[EXCEPTION_CONNECTION] = {{50000, 512}, {25000, 256}},
	[EXCEPTION_LINK] = {{5000, 256}, {1000, 128}},
	[EXCEPTION_STRANGER] = {{2000, 256}, {200, 32}},
	[EXCEPTION_SERVICE] = {{10000, 256}, {2500, 128}},
	[EXCEPTION_UNROUTABLE] = {{2500, 256}, {500, 100}},
	[EXCEPTION_REJECTED] = {{2500, 256}, {500, 100}},
	[EXCEPTION_TTL] = {{2500, 256}, {500, 100}},
	[EXCEPTION_OPTIONS] = {{10000, 256}, {2500, 128}},
	[EXCEPTION_UNRESOLVED] = {{5000, 512}, {1000, 256}},
	[EXCEPTION_TOO_BIG] = {{2500, 256}, {500, 100}},
	[EXCEPTION_FRAGMENTATION] = {{50000, 512}, {25000, 256}},
	[EXCEPTION_LOCAL] = {{20000, 512}, {5000, 256}},
};

unsigned policer_queue_size(enum exception exception)
{
	return limits[exception].all.burst;
}

unsigned policer_largest_backlog(void)
{
	unsigned sum = 0;

	for (int i = EXCEPTION_NONE + 1; i < EXCEPTIONS; i++)
		sum += policer_queue_size(i);
	return sum;
}

static struct policer_rate rate_of(struct limit limit, uint64_t hertz)
{
	uint64_t interval = hertz / limit.per_second;

	return (struct policer_rate){interval, interval * limit.burst};
}

void policer_init(struct policer *policer, uint64_t hertz)
{
	memset(policer, 0, sizeof(*policer));
	arc4random_buf(&policer->seed, sizeof(policer->seed));
	for (int i = EXCEPTION_NONE + 1; i < EXCEPTIONS; i++) {
		policer->classes[i].all_rate = rate_of(limits[i].all, hertz);
		policer->classes[i].sender_rate = rate_of(limits[i].sender, hertz);
	}
}

static uint64_t mac_of_sender(const struct rte_mbuf *packet)
{
	uint64_t mac = 0;

	memcpy(&mac, &packet_ethernet(packet)->source, sizeof(struct mac_addr));
	return mac;
}

/* One neighbor passes on the labelled packets of many, of whom each has a /64 or an address. */
static uint64_t sender_under_labels(const struct rte_mbuf *packet)
{
	const uint8_t *frame = rte_pktmbuf_mtod(packet, const uint8_t *);
	struct label_payload payload = labels_payload(frame, packet->data_len);

	if (payload.family == IP_NONE)
		return 0;
	struct ip_addr source = payload_source(frame, payload);
	return hash_bytes(0, source.bytes, sizeof(uint64_t));
}

uint64_t policer_sender(const struct rte_mbuf *packet, enum exception exception)
{
	/* Addresses may repeat from one VLAN or VRF to the next. */
	uint64_t link = (uint64_t)*packet_arrival(packet) << 48, network;

	if (exception == EXCEPTION_LACP)
		return link | packet->port;
	if (packet_is_labelled(packet))
		return sender_under_labels(packet) ^ (link | mac_of_sender(packet));
	if (exception == EXCEPTION_ND || !packet_is_ip(packet) || packet_is_for_link(packet))
		return link | mac_of_sender(packet);
	if (packet_family(packet) == IP_V4)
		return link | packet_ipv4(packet)->src_addr;
	/* A host has its whole /64 to choose from. Those on one link differ in their MACs. */
	memcpy(&network, &packet_ipv6(packet)->src_addr, sizeof(network));
	return hash_mix(network, 0) ^ (link | mac_of_sender(packet));
}

bool policer_admit(struct policer *policer, enum exception exception, uint64_t sender, uint64_t now)
{
	struct policer_class *class = &policer->classes[exception];
	/* A sender has two meters and is judged by the better: one may be a flooder's too. */
	uint32_t hash = hash_finish(hash_mix(policer->seed, sender));
	uint64_t *first = &class->senders[hash % POLICER_SLOTS];
	uint64_t *second = &class->senders[(hash >> 16) % POLICER_SLOTS];
	uint64_t own = MAX(MIN(*first, *second), now) + class->sender_rate.interval;
	uint64_t all = MAX(class->all, now) + class->all_rate.interval;

	if (own > now + class->sender_rate.tolerance || all > now + class->all_rate.tolerance)
		return false;
	*first = MAX(*first, own);
	*second = MAX(*second, own);
	class->all = all;
	return true;
}
