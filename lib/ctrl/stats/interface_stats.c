#include "ctrl/stats/interface_stats.h"

#include <rte_ethdev.h>

#include "ctrl/router.h"
#include "port/hotplug.h"
#include "port/port_link.h"

/* ixgbe counts bytes in 36 bits, which last 55 s at 10 Gb/s. */
#define PORT_READING_INTERVAL (10 * SECOND)

enum { NIC_FIGURES = 6 };

struct ledger {
	uint64_t received, sent;
	uint64_t nic[NIC_FIGURES]; /* in the order of read_nic */
	bool has_nic;
	/* A VLAN's or a bridge's: what to add to the workers' tallies, modulo 2^64. */
	struct traffic offset_in, offset_out;
};

struct reading {
	struct queue_stats workers[MAX_WORKERS];
	uint64_t nic[NIC_FIGURES];
};

struct ledgers {
	uint64_t next_poll;
	unsigned next_port;
	struct reading last[RTE_MAX_ETHPORTS];
	struct ledger interfaces[INTERFACE_LIMIT];
	struct queue_stats queues[INTERFACE_LIMIT][MAX_WORKERS]; /* written only for ports */
};

struct ledgers *ledgers_create(void)
{
	return sparse_alloc(sizeof(struct ledgers));
}

void ledgers_destroy(struct ledgers *ledgers)
{
	if (ledgers)
		sparse_free(ledgers, sizeof(*ledgers));
}

static bool read_nic(const struct port *port, uint64_t figures[NIC_FIGURES])
{
	struct rte_eth_stats nic;

	if (hotplug_has_vanished(port->id) || rte_eth_stats_get(port->id, &nic) != 0)
		return false;
	memcpy(figures,
	       (uint64_t[NIC_FIGURES]){nic.ibytes, nic.obytes, nic.imissed, nic.rx_nombuf,
				       nic.ierrors, nic.oerrors},
	       sizeof(uint64_t[NIC_FIGURES]));
	return true;
}

static struct queue_stats read_worker(const struct worker *worker, const struct port *port)
{
	return (struct queue_stats){load_whole(&worker->counters.received[port->id]),
				    load_whole(&worker->counters.sent[port->id])};
}

void interface_stats_begin_port(struct router *router, const struct port *port)
{
	struct reading *last = &router->ledgers->last[port->id];

	*last = (struct reading){0};
	read_nic(port, last->nic);
	for (unsigned i = 0; i < router->crew.count; i++)
		last->workers[i] = read_worker(router->crew.workers[i], port);
}

static struct traffic negated(struct traffic traffic)
{
	return (struct traffic){-traffic.packets, -traffic.bytes};
}

void interface_stats_begin(struct router *router, const struct interface *interface)
{
	struct ledgers *ledgers = router->ledgers;

	ledgers->interfaces[interface->index] = (struct ledger){
		.offset_in = negated(crew_traffic(&router->crew, TALLY_RECEIVED, interface->index)),
		.offset_out = negated(crew_traffic(&router->crew, TALLY_SENT, interface->index))};
	if (interface->kind == INTERFACE_PORT)
		memset(ledgers->queues[interface->index], 0, sizeof(ledgers->queues[0]));
}

void interface_stats_note_sent(struct router *router, const struct interface *interface,
			       size_t size)
{
	struct traffic *offset = &router->ledgers->interfaces[interface->index].offset_out;

	offset->packets++;
	offset->bytes += size;
}

static void credit(struct ledger *ledger, const struct ledger *gain)
{
	ledger->received += gain->received;
	ledger->sent += gain->sent;
	for (unsigned i = 0; i < NIC_FIGURES; i++)
		ledger->nic[i] += gain->nic[i];
	ledger->has_nic |= gain->has_nic;
}

void interface_stats_collect(struct router *router, const struct interface *interface,
			     const struct port *port)
{
	struct ledgers *ledgers = router->ledgers;
	struct reading *last = &ledgers->last[port->id];
	uint64_t nic[NIC_FIGURES];
	struct ledger gain = {.has_nic = read_nic(port, nic)};

	for (unsigned i = 0; gain.has_nic && i < NIC_FIGURES; i++) {
		/* Some drivers derive a figure from two registers, so that it can dip. */
		gain.nic[i] = nic[i] > last->nic[i] ? nic[i] - last->nic[i] : 0;
		last->nic[i] = nic[i];
	}
	for (unsigned queue = 0; queue < router->crew.count; queue++) {
		unsigned owner = crew_worker_of(&router->crew, port, queue);
		struct queue_stats now = read_worker(router->crew.workers[owner], port);
		struct queue_stats *total = &ledgers->queues[interface->index][queue];
		uint64_t received = now.received - last->workers[owner].received;
		uint64_t sent = now.sent - last->workers[owner].sent;
		last->workers[owner] = now;
		total->received += received;
		total->sent += sent;
		gain.received += received;
		gain.sent += sent;
	}
	credit(&ledgers->interfaces[interface->index], &gain);
	if (interface->member_of)
		credit(&ledgers->interfaces[interface->member_of->index], &gain);
}

static void collect_port(struct router *router, unsigned id)
{
	const struct interface *interface = router->interfaces.by_port[id];

	if (interface)
		interface_stats_collect(router, interface, interface->port);
}

void interface_stats_collect_all(struct router *router)
{
	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++)
		collect_port(router, id);
}

void interface_stats_poll(struct router *router)
{
	struct ledgers *ledgers = router->ledgers;

	if (router->now < ledgers->next_poll)
		return;
	ledgers->next_poll = router->now + PORT_READING_INTERVAL / RTE_MAX_ETHPORTS;
	collect_port(router, ledgers->next_port++ % RTE_MAX_ETHPORTS);
}

/* Reads the ports that make up an interface, and returns their speed. */
static uint64_t collect_ports(struct router *router, const struct interface *interface)
{
	uint64_t speed = 0;

	for (unsigned id = 0; id < RTE_MAX_ETHPORTS; id++) {
		const struct interface *part = router->interfaces.by_port[id];
		if (!part || (part != interface && part->member_of != interface))
			continue;
		collect_port(router, id);
		if (part->is_up && (part == interface || part->is_collecting))
			speed += port_link_speed(part->port);
	}
	return speed ?: STATS_UNKNOWN;
}

struct interface_stats interface_stats_read(struct router *router,
					    const struct interface *interface)
{
	const struct ledger *ledger = &router->ledgers->interfaces[interface->index];
	bool has_ports =
		interface->kind == INTERFACE_PORT || interface->kind == INTERFACE_AGGREGATE;
	uint64_t speed = has_ports ? collect_ports(router, interface) : STATS_UNKNOWN;
	uint64_t nic[NIC_FIGURES];

	for (unsigned i = 0; i < NIC_FIGURES; i++)
		nic[i] = ledger->has_nic ? ledger->nic[i] : STATS_UNKNOWN;
	struct interface_stats stats = {.received = ledger->received,
					.sent = ledger->sent,
					.received_bytes = nic[0],
					.sent_bytes = nic[1],
					.missed = nic[2],
					.no_buffer = nic[3],
					.receive_errors = nic[4],
					.send_errors = nic[5],
					.speed_mbps = speed};
	if (interface->kind == INTERFACE_VLAN || interface->kind == INTERFACE_BRIDGE) {
		struct traffic in = crew_traffic(&router->crew, TALLY_RECEIVED, interface->index);
		struct traffic out = crew_traffic(&router->crew, TALLY_SENT, interface->index);
		stats.received = in.packets + ledger->offset_in.packets;
		stats.received_bytes = in.bytes + ledger->offset_in.bytes;
		stats.sent = out.packets + ledger->offset_out.packets;
		stats.sent_bytes = out.bytes + ledger->offset_out.bytes;
	}
	return stats;
}

struct queue_stats interface_stats_of_queue(const struct router *router,
					    const struct interface *interface, unsigned queue)
{
	struct queue_stats stats = router->ledgers->queues[interface->index][queue];

	if (queue >= interface->port->n_rx_queues)
		stats.received = STATS_UNKNOWN;
	if (queue >= interface->port->n_tx_queues)
		stats.sent = STATS_UNKNOWN;
	return stats;
}
