/* The operator's choices about a device, beyond its MAC and MTU. Needs no DPDK. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RSS_MAX_BUCKETS = 512, RSS_MAX_KEY_SIZE = 128 };

/* A bit for each direction. */
enum pause { PAUSE_OFF, PAUSE_RX, PAUSE_TX, PAUSE_BOTH, PAUSE_KINDS };

static const char *const pause_names[PAUSE_KINDS] = {"off", "rx", "tx", "both"};

struct port_tuning {
	uint32_t speed; /* in Mb/s, or 0 for the best that both ends have */
	enum pause pause;
	bool distribute; /* hash in software and hand frames to all workers */
	/* The queue of each RSS bucket, repeated to fill the table. Empty: the queues in turn. */
	uint16_t n_buckets;
	uint8_t buckets[RSS_MAX_BUCKETS];
};

/* A device takes as many of the first bytes as it needs. */
struct rss_key {
	uint8_t bytes[RSS_MAX_KEY_SIZE];
};
