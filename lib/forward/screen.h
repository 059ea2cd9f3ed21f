/*
 * What an interface refuses. On the way in, a packet meets the blocklist, the reverse-path check
 * and the filter, in that order. The stages judge plain packets a burst at a time, and these
 * functions all others. Any thread.
 */
#pragma once

#include "forward/reverse_path.h"
#include "forward/verdict.h"

struct screen {
	const struct filter *filter_in, *filter_out;
	const struct blocklist *blocklist;
	uint16_t vrf; /* with a reverse-path check */
	struct reverse_path_check reverse_path;
};

enum { NO_SCREEN };

/* Part of the workers' plans. Interfaces that screen alike share a number, and so their bursts. */
struct screens {
	uint16_t of_interface[INTERFACE_LIMIT];
	bool has_input, has_output;
	struct screen by_number[INTERFACE_LIMIT];
};

/* `screens` is NULL while no interface has one. */
static inline const struct screen *screen_of(const struct screens *screens, uint32_t interface)
{
	static const struct screen open;

	return screens ? &screens->by_number[screens->of_interface[interface]] : &open;
}

static inline bool screen_has_input(const struct screen *screen)
{
	return screen->filter_in || screen->blocklist || screen->reverse_path.mode;
}

/* Which rule decided a packet, as filter_serial and filter_match give them. */
struct filter_ruling {
	uint32_t filter; /* 0 if none has */
	int32_t rule;
};

/* Who asks: a worker by its index, the control thread after those, or one that counts nothing. */
struct screener {
	const struct plane *plane;
	const struct screens *screens;
	unsigned thread;
	struct filter_ruling *ruling; /* if not NULL, one that counts nothing is told here */
};

enum { SCREEN_UNCOUNTED = UINT16_MAX };

/*
 * All that comes before a frame is routed: takes off its tags, which lead to `*arrival`, checks its
 * headers as verdict_check does, and screens it.
 */
struct verdict screen_admit(struct screener screener, struct rte_mbuf *packet,
			    const struct mac_addr *own_mac, inlet *arrival);

/* For a packet in transit that is to leave by `interface`. */
enum drop_reason screen_output_of(struct screener screener, const struct rte_mbuf *packet,
				  uint32_t interface);

static inline struct verdict screen_verdict(enum drop_reason reason)
{
	return (struct verdict){
		reason == DROP_FILTER_REJECTED ? EXCEPTION_REJECTED : EXCEPTION_NONE, reason};
}
