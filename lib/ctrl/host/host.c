#include "ctrl/host/host.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/log.h"
#include "ctrl/aggregate.h"
#include "ctrl/host/addresses.h"
#include "ctrl/host/device.h"
#include "ctrl/host/mirror.h"
#include "ctrl/host/outbound.h"
#include "ctrl/host/state.h"
#include "ctrl/shortage.h"

/* After a restart, a link may take this long to train and LACP to agree. */
#define LINK_PATIENCE (15 * SECOND)

enum { WISHES_PER_POLL = 256, TAPS_PER_POLL = 32, FRAMES_PER_POLL = 256 };

struct host_side *host_create(void)
{
	struct host_side *host = calloc(1, sizeof(*host));

	if (host) {
		host->inherited.value_size = sizeof(int);
		TAILQ_INIT(&host->stale);
	}
	return host;
}

static void set_stale(struct host_side *host, struct tap *tap, bool is_stale)
{
	if (is_stale && !tap->is_stale)
		TAILQ_INSERT_TAIL(&host->stale, tap, stale_link);
	if (!is_stale && tap->is_stale)
		TAILQ_REMOVE(&host->stale, tap, stale_link);
	tap->is_stale = is_stale;
}

static void give_up(struct host_side *host, uint32_t index)
{
	set_stale(host, host->taps[index], false);
	mirror_give_up(host->mirror, host->taps[index]);
	host->taps[index] = NULL;
}

void host_destroy(struct router *router)
{
	struct host_side *host = router->host;

	if (!host)
		return;
	if (host->mirror) {
		mirror_halt(host->mirror);
		for (uint32_t index = 0; index < INTERFACE_LIMIT; index++)
			if (host->taps[index])
				give_up(host, index);
		mirror_stop(host->mirror, !host->store);
	}
	keyset_clear(&host->inherited);
	netlink_close(host->netlink);
	flows_destroy(&host->flows);
	free(host);
	router->host = NULL;
}

void host_use_store(struct router *router, const struct tap_store *store)
{
	router->host->store = store;
}

bool host_inherit(struct router *router, const char *name, int fd)
{
	struct keyset *inherited = &router->host->inherited;

	if (!device_is_named(fd, name) ||
	    keyset_find(inherited, name, strlen(name) + 1) != KEYSET_NONE)
		return false;
	uint32_t id = keyset_add(inherited, name, strlen(name) + 1);
	if (id != KEYSET_NONE)
		*(int *)keyset_value(inherited, id) = fd;
	return id != KEYSET_NONE;
}

/* With the inherited descriptor of that name, if there is one. */
static struct tap *make_tap(struct host_side *host, const char *name)
{
	uint32_t id = keyset_find(&host->inherited, name, strlen(name) + 1);
	struct tap *tap = malloc(sizeof(*tap));

	if (!tap)
		return NULL;
	*tap = (struct tap){.fd = -1, .awaits_link = id != KEYSET_NONE};
	snprintf(tap->name, sizeof(tap->name), "%s", name);
	if (id != KEYSET_NONE) {
		tap->fd = *(int *)keyset_value(&host->inherited, id);
		keyset_remove(&host->inherited, id);
		host->patient_until = clock_now() + LINK_PATIENCE;
	}
	return tap;
}

static bool configure(struct router *router, const struct settings *settings,
		      const struct interface_settings *wanted)
{
	struct interface *interface = interfaces_find(&router->interfaces, wanted->name);
	struct host_side *host = router->host;
	struct tap *tap = host->taps[interface->index];

	if (!tap && (tap = host->taps[interface->index] = make_tap(host, wanted->name)))
		tap->interface = interface->index;
	if (!tap)
		return false;
	tap->vrf = (struct vrf_settings){0};
	if (wanted->vrf[0] && host->linux_vrfs == LINUX_HAS_VRFS) {
		memcpy(tap->vrf.name, wanted->vrf, sizeof(tap->vrf.name));
		tap->vrf.table = settings_table_of(settings, wanted->vrf);
	}
	set_stale(host, tap, true);
	array_foreach(own, &interface->addresses)
		own->is_in_linux = true;
	tap->allowed.count = 0;
	array_foreach(service, &wanted->host_allow)
		if (!array_push(&tap->allowed, *service))
			return false;
	return true;
}

void host_commit(struct router *router, const struct settings *settings)
{
	struct host_side *host = router->host;

	for (uint32_t index = 0; host->mirror && index < INTERFACE_LIMIT; index++) {
		const struct tap *tap = host->taps[index];
		const struct interface *interface =
			tap ? interfaces_find(&router->interfaces, tap->name) : NULL;
		if (tap && !(interface && interface->has_host))
			give_up(host, index);
	}
	array_foreach(wanted, &settings->interfaces)
		while (wanted->host && !configure(router, settings, wanted))
			shortage_wait(&router->plane.rcu);
	keyset_foreach(id, &host->inherited) {
		struct tap *tap = make_tap(host, keyset_key(&host->inherited, id));
		if (tap)
			mirror_give_up(host->mirror, tap);
	}
}

void host_follow(struct router *router, const struct interface *interface)
{
	if (router->host && host_tap(router, interface))
		set_stale(router->host, host_tap(router, interface), true);
}

static struct tap_wish *make_wish(const struct interface *interface, const struct tap *tap)
{
	struct tap_wish *wish = calloc(1, tap_wish_size(interface->addresses.count));

	if (!wish)
		return NULL;
	wish->vrf = tap->vrf;
	wish->mac = tap->mac;
	wish->mtu = interface->mtu;
	wish->carrier = interface->is_up   ? CARRIER_ON
			: tap->awaits_link ? CARRIER_AS_IT_IS
					   : CARRIER_OFF;
	wish->has_ipv6 = interface->has_ipv6;
	wish->is_loopback = interface->kind == INTERFACE_LOOPBACK;
	array_foreach(own, &interface->addresses)
		if (own->prefix.addr.family && own->state != ADDRESS_DUPLICATE && !own->is_virtual)
			wish->addresses[wish->n_addresses++] = own->prefix;
	qsort(wish->addresses, wish->n_addresses, sizeof(*wish->addresses), addresses_compare);
	return wish;
}

static void tell_mirror(struct router *router, struct tap *tap)
{
	const struct interface *interface = interfaces_at(&router->interfaces, tap->interface);

	if (interface->kind == INTERFACE_LOOPBACK)
		tap->mac = aggregate_default_mac(router, interface->name);
	else if (interface_mac(interface))
		tap->mac = *interface_mac(interface);
	tap->awaits_link &= interface->enabled && !interface->is_up;
	struct tap_wish *wish = make_wish(interface, tap);
	if (wish) {
		mirror_wish(router->host->mirror, tap, wish);
		set_stale(router->host, tap, false);
	}
}

static void lose_patience(struct host_side *host)
{
	host->patient_until = 0;
	for (uint32_t index = 0; index < INTERFACE_LIMIT; index++)
		if (host->taps[index] && host->taps[index]->awaits_link) {
			host->taps[index]->awaits_link = false;
			set_stale(host, host->taps[index], true);
		}
}

/* epoll names the TAPs in turn when more have frames than it is asked for. */
static bool read_taps(struct router *router)
{
	struct host_side *host = router->host;
	struct epoll_event events[TAPS_PER_POLL];
	int count = epoll_wait(mirror_readiness(host->mirror), events, TAPS_PER_POLL, 0);
	bool is_more = false;

	for (int i = 0; i < count; i++) {
		const struct tap *tap = host->taps[events[i].data.u32];
		unsigned share = FRAMES_PER_POLL / count;
		unsigned n_read = tap ? outbound_serve(router, tap, share) : 0;
		is_more |= n_read == share || (n_read && count == TAPS_PER_POLL);
	}
	return is_more;
}

bool host_poll(struct router *router)
{
	struct host_side *host = router->host;

	if (!host->mirror)
		return false;
	if (host->patient_until && router->now >= host->patient_until)
		lose_patience(host);
	for (unsigned n = 0; n < WISHES_PER_POLL && !TAILQ_EMPTY(&host->stale); n++)
		tell_mirror(router, TAILQ_FIRST(&host->stale));
	return read_taps(router) || !TAILQ_EMPTY(&host->stale);
}

bool host_is_settled(const struct router *router)
{
	struct host_side *host = router->host;

	return !host->mirror || (TAILQ_EMPTY(&host->stale) && mirror_is_idle(host->mirror));
}

unsigned host_ifindex(const struct router *router, const struct interface *interface)
{
	const struct tap *tap = host_tap(router, interface);

	return tap ? observe(&tap->ifindex) : 0;
}
