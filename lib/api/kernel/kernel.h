/*
 * Follows Linux's routes, and gives Linux the config's. A thread of its own reads netlink, keeps a
 * mirror of the tables, and hands the differences to the control thread as the source "kernel".
 *
 *   plan         what the config asks for
 *   events       Linux's messages, into devices, objects and the mirror
 *   translation  Linux's routes as hopd's, which the feed takes to the RIB
 *   resync       the mirror against a dump, by mark and sweep
 *   audit        the RIB against the mirror
 *   giver        the config's routes, into Linux
 *   vrrp         the addresses that daemons add, into the interfaces
 *
 * For any thread but the control thread, which these may wait for.
 */
#pragma once

#include "api/control/control.h"
#include "api/kernel/plan.h"

enum left_out {
	LEFT_OUT_FOREIGN,     /* it leads through no device of hopd's */
	LEFT_OUT_UNSUPPORTED, /* hopd has no such route */
	LEFT_OUT_SHADOWED,    /* another with the same prefix and metric comes first */
	LEFT_OUT_REFUSED,     /* by a limit of the RIB's */
	LEFT_OUT_REASONS
};

enum kernel_state { KERNEL_OFF, KERNEL_FOLLOWING, KERNEL_RESYNCHRONIZING, KERNEL_STATES };

extern const char *const left_out_names[LEFT_OUT_REASONS];
extern const char *const kernel_state_names[KERNEL_STATES];

enum { KERNEL_EXAMPLES = 10, KERNEL_TEXT_SIZE = 256 };

struct kernel_status {
	enum kernel_state state;
	uint64_t routes, left_out[LEFT_OUT_REASONS];
	uint64_t given;	 /* routes of the config that Linux has */
	uint64_t lag_ns; /* from reading the latest changes until workers used them */
	/* These only grow. */
	uint64_t changes, resyncs, overruns, checks, mended;
	char last_refusal[KERNEL_TEXT_SIZE];
};

struct kernel_difference {
	char vrf[INTERFACE_NAME_SIZE];
	struct ip_prefix prefix;
	char expected[KERNEL_TEXT_SIZE], found[KERNEL_TEXT_SIZE]; /* route lines */
};

struct kernel_verdict {
	size_t n_differences, n_examples;
	struct kernel_difference examples[KERNEL_EXAMPLES];
};

struct kernel *kernel_create(void);
void kernel_destroy(struct kernel *kernel); /* NULL will do */

/* What a config asks of it. Start from a zeroed one, and clear it whatever happens. */
struct kernel_orders {
	struct plan plan;
	config_prefixes prefixes;
	bool has_prefixes;
};

/* `routes` is NULL if they are as before. */
bool kernel_orders_make(struct kernel_orders *orders, const struct settings *settings,
			const struct route_batch *routes, struct error *error);
void kernel_orders_clear(struct kernel_orders *orders);

/* Once their config has been applied. */
void kernel_configure(struct kernel *kernel, struct kernel_orders *orders);

/* Returns once the workers use the routes that Linux has. */
bool kernel_start(struct kernel *kernel, struct control *control, struct error *error);
void kernel_stop(struct kernel *kernel);

/* This one never waits, so the control thread may call it too. */
struct kernel_status kernel_status(struct kernel *kernel);

/* Compares the RIB with Linux's tables now, and mends what differs. */
bool kernel_verify(struct kernel *kernel, struct kernel_verdict *verdict, struct error *error);
