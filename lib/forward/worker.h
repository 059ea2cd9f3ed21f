/*
 * A worker: one thread that polls its receive queues and forwards what they hold. It takes no lock
 * and writes only its own memory. pipeline.c has the path of a packet.
 */
#pragma once

#include <rte_ring.h>

#include "forward/policer.h"
#include "forward/traffic.h"

enum {
	BURST = 256,
	MAX_LANES = 16,
	FRAMES_AHEAD = 16, /* how far stages prefetch */
	WORKER_BUCKETS = 512,
	WORKER_NEIGHBORS = 1 << 20,
};

struct rx_queue {
	uint16_t port, queue;
	struct mac_addr mac;
	inlet inlet;	 /* of the port, or of its aggregate, whose MAC is then `mac` */
	bool is_bridged; /* that or one of its VLANs is a member of a bridge */
	bool has_interrupt;
	bool has_mpls;	       /* on it, or on one of its VLANs */
	bool needs_intake;     /* for any of the last six */
	struct rte_ring *ring; /* instead of a queue: frames that were dealt to this worker */
	const struct rte_mempool_cache *cache; /* the worker's, of the queue's pool */
	struct rte_ring *const *shares; /* deal its frames out to these, one for each worker */
	uint16_t n_measured_buckets;	/* count its frames in `bucket_loads` */
	bool is_snooped;		/* a capture, a trace or sFlow looks at its frames */
	bool discard;			/* its interface is disabled */
	bool is_standing_by;		/* it is an aggregate's member, and takes in only LACP */
	bool has_virtual_macs;		/* on it, or on one of its VLANs */
};

struct tx_queue {
	uint16_t port, queue;
	bool is_snooped;
	struct worker *owner; /* any other worker's frames go through the inbox */
	struct rte_ring *inbox;
	struct rte_ring *urgent; /* frames that wait for room in a full queue; may be NULL */
};

/* An urgent frame is dropped after this time, in TSC ticks. */
static inline uint64_t packet_deadline(const struct rte_mbuf *packet)
{
	return (uint64_t)packet->hash.fdir.hi << 32 | packet->hash.fdir.lo;
}

static inline void packet_set_deadline(struct rte_mbuf *packet, uint64_t deadline)
{
	packet->hash.fdir.hi = deadline >> 32;
	packet->hash.fdir.lo = deadline;
}

/* A worker's queues. The control thread replaces the whole plan, under RCU. */
struct worker_plan {
	unsigned n_rx, n_tx, n_workers;
	uint32_t nap_nanoseconds; /* 0: never */
	bool has_interrupts;
	/* Set from before any adjacency has tags, an aggregate or a filter, until none has. */
	bool is_layered, has_aggregates, has_bridges;
	const struct screens *screens; /* NULL if no interface has one */
	struct worker *const *workers;
	struct rx_queue rx[3 * RTE_MAX_ETHPORTS];
	struct tx_queue tx[RTE_MAX_ETHPORTS];
};

/* See idle.h. Other workers read `is_napping`, so forwarding writes nothing here. */
struct idle {
	_Alignas(RTE_CACHE_LINE_SIZE) bool is_napping;
	int wake, interrupts;			      /* an eventfd and an epoll set */
	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t since; /* in TSC ticks; 0 while it is busy */
	const struct worker_plan *armed_for;	      /* whose interrupts are enabled */
};

/* Stands for the size of a packet that is not plain IP: it fits no MTU. */
#define SIZE_ODD UINT32_MAX
/* Beside a flow label: the packet is neither TCP nor UDP, so the NIC's hash may not do. */
#define LABEL_PORTLESS (uint32_t) RTE_BE32(1u << 31)

/* The frames from one queue, as arrays. Vector stages run past `count` to a whole vector. */
struct burst {
	_Alignas(RTE_CACHE_LINE_SIZE) struct rte_mbuf *packets[BURST];
	uint8_t *frames[BURST + MAX_LANES + FRAMES_AHEAD];
	uint32_t frame_sizes[BURST + MAX_LANES];
	uint32_t sizes[BURST + MAX_LANES];	   /* of the IP packets */
	uint32_t destinations4[BURST + MAX_LANES]; /* in host order */
	struct ip6_key destinations6[BURST + MAX_LANES];
	uint32_t labels[BURST + MAX_LANES];   /* IPv6: the flow label. IPv4: set for a fragment. */
	uint32_t sources4[BURST + MAX_LANES]; /* in host order; only with the labels */
	uint32_t nic_hashes[BURST + MAX_LANES], hashes[BURST + MAX_LANES];
	inlet inlets[BURST];		  /* only on a port with VLANs */
	hop_id hops[BURST], paths[BURST]; /* from the FIB, and from a group there */
	uint16_t exits[BURST];	 /* the interface that each leaves by, if the plan is layered */
	int8_t growth[BURST];	 /* of each frame, by tags, that its buffer does not show yet */
	uint8_t ports[BURST];	 /* where each is to leave: at first an outlet, or NO_OUTLET */
	uint8_t refusals[BURST]; /* why a screen has made it odd; zero again after the burst */
	uint8_t stand_in[2 * RTE_CACHE_LINE_SIZE]; /* for the frames of those */
	hop_id *taken; /* `hops` or `paths`: in the end, the one that each has been sent to */
	size_t count;
	inlet inlet;	    /* for routing them all, unless they are mixed */
	const inlet *vlans; /* of its port, if that has any */
	bool is_mixed, needs_labels;
	bool are_all_hashed; /* by the NIC */
	bool has_new_types;  /* labels may have come or gone, so a capture must look again */
};

/* What a burst needs beyond plain forwarding. */
struct extras {
	bool is_layered, has_aggregates; /* as in the worker's plan */
	bool spreads;			 /* its flows are hashed */
	const struct screens *screens;
};

/* The packets of one family, which lie together in a burst. */
struct part {
	size_t first, end;
	enum ip_family family;
};

/* Positions in a burst. */
struct selection {
	size_t count;
	uint16_t positions[BURST];
};

/* Bursts of 1, 2, up to 4 and so on. */
enum { BURST_SIZE_CLASSES = 9 };

static inline unsigned burst_size_class(size_t count)
{
	return rte_fls_u32(count - 1);
}

struct worker_load {
	uint64_t busy, idle; /* TSC ticks in rounds that found a frame, and in all others */
	uint64_t bursts[BURST_SIZE_CLASSES], frames;
};

struct worker;
typedef unsigned pipeline_fn(struct worker *worker, const struct worker_plan *plan);

/* Serves each queue once and returns the number of frames. One build for each instruction set. */
pipeline_fn pipeline_baseline, pipeline_avx2, pipeline_avx512;

struct worker {
	struct burst burst;
	unsigned expects_groups; /* for this many more bursts */
	uint64_t yielding_ports; /* a bit for each whose next room is kept for urgent frames */
	struct counters counters;
	struct worker_load load;
	struct policer policer;
	uint64_t rounds; /* of its loop, busy or idle: a sign of life */
	uint64_t bucket_loads[WORKER_BUCKETS];
	struct idle idle;

	/* Set by the control thread. */
	_Alignas(RTE_CACHE_LINE_SIZE) const struct worker_plan *plan;
	bool stop;
	unsigned index;
	struct plane *plane;
	pipeline_fn *pipeline;
	struct rte_ring *exceptions[EXCEPTIONS]; /* to the control thread, for each class */
	/* Set for each connected host that it sends to; the control thread clears it, rarely. */
	bool *neighbor_used;
	struct tally *tallies[TALLY_KINDS];
	struct sightings *sightings;
};

/* Resolves SIMD_AUTO to the best that this processor has. */
enum simd worker_choose_simd(enum simd simd);

/* `index` is also its number as an RCU reader. It starts with no queues. */
struct worker *worker_create(unsigned index, int node, struct plane *plane, enum simd simd);
void worker_destroy(struct worker *worker);

/* The thread's body, given the worker. Returns once `stop` is set. */
int worker_run(void *argument);

/* `port` is where it happens, or AT_ARRIVAL. */
static inline void worker_drop(struct worker *worker, struct rte_mbuf **packets, unsigned count,
			       enum drop_reason reason, uint16_t port)
{
	snoop_drops(&worker->plane->snoops, worker->index, packets, count, reason, port);
	counter_add(&worker->counters.dropped[reason], count);
	rte_pktmbuf_free_bulk(packets, count);
}

static inline void burst_resize_buffer(struct burst *burst, size_t position)
{
	struct rte_mbuf *packet = burst->packets[position];
	int8_t growth = burst->growth[position];

	packet->data_off -= growth;
	packet->pkt_len = packet->data_len += growth;
	burst->growth[position] = 0;
}

/* Hashing all flows in vectors is cheap but not free, so it goes on only while groups are met. */
static inline void worker_expect_groups(struct worker *worker)
{
	worker->expects_groups = 256;
}

static inline void worker_note_use(struct worker *worker, const struct adjacency *adjacency)
{
	store_whole(&worker->neighbor_used[adjacency->neighbor], true);
}
