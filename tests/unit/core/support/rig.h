/*
 * A whole router in the test's own thread. Its workers are stepped by hand and its time is made up.
 * Interface ethN is on wireN with the address 10.N.0.1/16, for N from 0 to 2.
 */
#pragma once

#include "ctrl/links.h"
#include "nd_frame.h"
#include "table.h"
#include "testing.h"
#include "wire.h"

enum { RIG_LINKS = 3, MOST_PIPELINES = 4 };

#define ROUTER(link) IP(10, link, 0, 1)
#define HOST(link) IP(10, link, 0, 2)
#define RIG_IPV6_SETTLES (2500 * MILLISECOND)
#define WHOLE (&(struct slice){.deadline = NO_DEADLINE})

/* Each test ends with rig_stop, which fails it unless the books balance and no buffer is lost. */
#define RIG_TEST(name) cmocka_unit_test_teardown(name, rig_stop)
#define rig_run_tests(tests) cmocka_run_group_tests(tests, rig_start_dpdk, rig_stop_dpdk)

struct rig_options {
	enum fib_kind fib;
	enum flow_hash flow_hash;
	unsigned n_workers, n_tx_queues; /* 0: one worker, and a queue for each */
	unsigned n_labels; /* if set: no addresses, but static neighbors for labels up to this */
};

/* A host that answers the ARP requests or neighbor solicitations which reach it. */
struct station {
	unsigned link;
	uint32_t address;
	struct mac_addr mac;
	bool is_silent;
	struct addr_text address6;
};

struct pipeline_build {
	const char *name;
	pipeline_fn *run;
};

extern struct rig {
	struct router *router;
	struct settings settings;
	uint64_t now;
	/* What the router has sent since rig_forget: ARP, ND with MLD, and all else. */
	ARRAY(struct frame) arps, nds, sent;
	struct station stations[16];
	unsigned n_stations;
	uint64_t n_put, n_taken;
	/* The builds that this processor runs. */
	struct pipeline_build pipelines[MOST_PIPELINES];
	unsigned n_pipelines;
} rig;

int rig_start_dpdk(void **state);
int rig_stop_dpdk(void **state);

void rig_start(struct rig_options options);
int rig_stop(void **state);

/* These change rig.settings, which rig_reconfigure then puts into effect. */
struct interface_settings *rig_add_interface(unsigned link);
struct interface_settings *rig_add_loopback(const char *name);
struct interface_settings *rig_add_vlan(const char *name, const char *parent, uint32_t tag);
/* Its members are the ethN with bit N in `links`, which lose their addresses. */
struct interface_settings *rig_add_aggregate(const char *name, unsigned links, enum lacp_mode mode);
struct interface_settings *rig_add_bridge(const char *name);
void rig_join_bridge(const char *member, const char *bridge); /* it loses its addresses */
unsigned rig_position(const char *name);
struct interface_settings *rig_settings(const char *name);
void rig_add_neighbor_on(const char *interface, struct ip_addr address, struct mac_addr mac);
void rig_add_vrf(const char *name);
void rig_set_vrf(unsigned position, const char *name); /* "" for the main one */
void rig_remove_interface(unsigned position);
void rig_add_address(unsigned position, const char *address);
void rig_add_neighbor(unsigned link, uint32_t address);
void rig_add_neighbor6(unsigned link, const char *address);
void rig_reconfigure(void);

/* The same, but no worker is stepped. */
void rig_commit(void);

/* Gives ethN 2001:db8:N::1/64, and waits until that is ready and the links are quiet. */
void rig_add_ipv6(void);

struct station *rig_add_station(unsigned link, uint32_t address);
struct station *rig_add_station6(unsigned link, const char *address);
void rig_use_pipeline(unsigned index);

/* Policers start switched off. This fills their buckets, and stops their clock. */
void rig_police(void);

void rig_put(const struct frame *frame);

/* One round of each worker, and none of the control thread. Returns how many frames they served. */
unsigned rig_step(void);

/* Steps all threads until nothing is on its way. No time passes. */
void rig_run(void);
void rig_wait(uint64_t duration);
void rig_forget(void);

/* Forgets, puts and runs. Returns how many IP packets the router sent. */
size_t rig_send(struct frame frame);

/* The same, for a frame that must cause exactly one. */
const struct frame *rig_exchange(struct frame frame);

uint64_t rig_dropped(enum drop_reason reason);
uint64_t rig_dropped_in_all(void);
struct rte_mempool *rig_pool(void);
struct neighbor *rig_neighbor(unsigned link, uint32_t address);
struct neighbor *rig_neighbor6(unsigned link, const char *address);
struct interface *rig_interface(unsigned link);
enum address_state rig_address_state(unsigned link, const char *address);

/* The next frame in rig.nds, after `previous` or from the start, of this ICMPv6 type. Or NULL. */
const struct frame *rig_next_nd(const struct frame *previous, unsigned link, uint8_t type);
size_t rig_count_nd(unsigned link, uint8_t type);
void rig_expect_balance(void);

/*
 * `via` is a type such as "blackhole", or paths with weights: "10.1.0.2*3 fe80::1%eth2 %eth0". A
 * gateway after "?" is a backup, and one after "~" may be reached through a default route.
 * Labels to push stand before it, as in "100/200>10.1.0.2", and a `prefix` may be a label.
 */
void batch_add_route(struct route_batch *batch, struct route_change change, const char *prefix,
		     const char *via);
struct route_batch *batch_create(void);

/* Seals, applies and frees the batch. */
bool rig_try_update(const char *source, struct route_batch *batch, bool replace,
		    struct error *error);
void rig_update(const char *source, struct route_batch *batch, bool replace);

/* Adds or replaces one route; with a NULL `via`, withdraws it. */
void rig_route(const char *prefix, const char *via);
void rig_route_in(const char *vrf, const char *prefix, const char *via);
