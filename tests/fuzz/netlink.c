/*
 * Linux's messages, from the readers through the mirror to the changes for the RIB. Each piece of
 * an input is a message's type and the high byte of its flags, and then its payload. The first half
 * comes as events, and the rest as dumps.
 */
#include <errno.h>
#include <linux/if.h>
#include <linux/lwtunnel.h>
#include <linux/mpls_iptunnel.h>
#include <linux/nexthop.h>
#include <sanitizer/asan_interface.h>
#include <sys/param.h>

#include "api/kernel/follower.h"
#include "api/kernel/rules.h"
#include "ctrl/host/addresses.h"
#include "support/routes.h"

enum { TAP = 2, MACVLAN, VRF, VRF_TABLE = 10 };

/* Each stands for a socket, and has the messages that are yet to be read from it. */
static struct piece events, answers;
static struct piece dumps;
static uint8_t asked_type, asked_family;
static struct keyset rib; /* the places that have a route */

/* The linker puts these in the place of the sockets, and of the control thread. */
__typeof__(mnl_socket_sendto) __wrap_mnl_socket_sendto;
__typeof__(mnl_socket_recvfrom) __wrap_mnl_socket_recvfrom;
__typeof__(mnl_socket_get_portid) __wrap_mnl_socket_get_portid;
__typeof__(netlink_read) __wrap_netlink_read, __real_netlink_read;
__typeof__(netlink_ask) __wrap_netlink_ask, __real_netlink_ask;
__typeof__(follower_mirror_addresses) __wrap_follower_mirror_addresses;
__typeof__(control_change) __wrap_control_change;

ssize_t __wrap_mnl_socket_sendto(const struct mnl_socket *socket __rte_unused, const void *request,
				 size_t size)
{
	asked_type = ((const struct nlmsghdr *)request)->nlmsg_type - (RTM_GETLINK - RTM_NEWLINK);
	asked_family = *(uint8_t *)mnl_nlmsg_get_payload(request);
	answers = dumps;
	return (ssize_t)size;
}

static struct piece next_answer(void)
{
	static const uint8_t done[2 + sizeof(int)] = {NLMSG_DONE};

	for (struct piece piece; fuzz_next_piece(&answers, &piece);)
		if (piece.size > 2 && piece.data[0] == asked_type &&
		    (!asked_family || piece.data[2] == asked_family))
			return piece;
	return (struct piece){done, sizeof(done)};
}

ssize_t __wrap_mnl_socket_recvfrom(const struct mnl_socket *socket, void *room, size_t room_size)
{
	struct piece piece = {0};
	struct nlmsghdr *message = room;

	errno = ENOBUFS;
	if ((const void *)socket != &events)
		piece = next_answer();
	else if (!fuzz_next_piece(&events, &piece))
		errno = EAGAIN;
	size_t size = MNL_ALIGN(sizeof(*message) + piece.size - 2);
	if (piece.size < 2 || size > room_size)
		return -1;
	memset(room, 0, size);
	*message = (struct nlmsghdr){size, piece.data[0], piece.data[1] << 8, 0, 1};
	memcpy(message + 1, piece.data + 2, piece.size - 2);
	return (ssize_t)size;
}

struct relay {
	netlink_reader *reader;
	void *context;
};

/* ASan is told where the message ends. */
static void relay_guarded(const struct nlmsghdr *message, void *context)
{
	enum { GUARD = 64 };
	const struct relay *relay = context;
	const char *end = (const char *)message + message->nlmsg_len;
	size_t guard = MIN(GUARD, NETLINK_BUFFER_SIZE - message->nlmsg_len);

	ASAN_POISON_MEMORY_REGION(end, guard);
	if (relay->reader)
		relay->reader(message, relay->context);
	ASAN_UNPOISON_MEMORY_REGION(end, guard);
}

int __wrap_netlink_read(struct mnl_socket *socket, netlink_reader *reader, void *context)
{
	return __real_netlink_read(socket, relay_guarded, &(struct relay){reader, context});
}

int __wrap_netlink_ask(struct mnl_socket *socket, struct nlmsghdr *request, netlink_reader *reader,
		       void *context)
{
	return __real_netlink_ask(socket, request, relay_guarded, &(struct relay){reader, context});
}

unsigned __wrap_mnl_socket_get_portid(const struct mnl_socket *socket __rte_unused)
{
	return 0;
}

void __wrap_follower_mirror_addresses(struct follower *follower)
{
	keyset_foreach(number, &follower->devices.addresses) {
		const struct added_address *added =
			keyset_key(&follower->devices.addresses, number);
		require(added->prefix.len <= ip_family_bits(added->prefix.addr.family),
			"an address has length %d", added->prefix.len);
	}
}

bool __wrap_control_change(struct control *control __rte_unused, struct change *change,
			   struct error *error __rte_unused)
{
	array_foreach(route, &change->batch->changes) {
		char place[128];
		require_sound_prefix(&route->prefix);
		size_t size =
			sprintf(place, "%s %s %u", route_batch_vrf_name(change->batch, route->vrf),
				ip_prefix_text(&route->prefix).s, route->metric);
		uint32_t number = keyset_add(&rib, place, size);
		if (route->flags & ROUTE_WITHDRAW)
			keyset_remove(&rib, number);
	}
	return true;
}

static void ignore_flush(void *owner __rte_unused)
{
}

static void require_agreement(const struct follower *follower)
{
	require(rib.count == follower->mirror.n_followed, "the RIB has %u routes, and not %zu",
		rib.count, follower->mirror.n_followed);
}

static void follow(struct follower *follower)
{
	struct kernel_verdict verdict = {0};
	struct error error;

	follower_drain(follower);
	follower_flush(follower);
	require_agreement(follower);
	if (follower_resync(follower, false, &verdict, &error) == RESYNC_FAILED)
		require_sound_error(&error);
	require_agreement(follower);
}

/* What looks after the TAPs has readers of its own. */
static void survey_host(void)
{
	struct keyset sources = {0};
	struct linux_link link;

	linux_link_find(NULL, "eth0", &link);
	addresses_mend(NULL, &link, &(struct tap_wish){0});
	rules_mend(NULL, IP_V4, &sources);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct interface_settings tap = {.name = "eth0", .host = true};
	struct vrf_settings vrf = {"blue", VRF_TABLE};
	struct settings settings = {.interfaces = {&tap, 1, 1},
				    .vrfs = {&vrf, 1, 1},
				    .kernel_routes = {true, RT_TABLE_MAIN}};
	struct follower follower = {.events = (struct mnl_socket *)&events,
				    .on_flush = ignore_flush};
	struct piece piece;

	for (dumps = (struct piece){data, size}; dumps.size > size / 2;)
		fuzz_next_piece(&dumps, &piece);
	events = (struct piece){data, size - dumps.size};
	devices_init(&follower.devices, &follower.plan);
	objects_init(&follower.objects);
	mirror_init(&follower.mirror, &follower.devices, &follower.objects, &follower.feed);
	giver_init(&follower.giver, &follower.devices);
	require(plan_make(&follower.plan, &settings) &&
			mirror_adopt(&follower.mirror, &follower.plan),
		"out of memory");
	follow(&follower);
	survey_host();
	giver_destroy(&follower.giver);
	mirror_destroy(&follower.mirror);
	objects_destroy(&follower.objects);
	devices_destroy(&follower.devices);
	plan_clear(&follower.plan);
	keyset_clear(&rib);
}

static struct netlink_request room;

static void add_message(const struct nlmsghdr *message)
{
	seed_add((uint8_t[]){message->nlmsg_type, message->nlmsg_flags >> 8}, 2);
	seed_add(mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message));
	seed_end_piece();
}

static void add_link(uint16_t type, int ifindex, const char *name, const char *kind)
{
	struct ifinfomsg head = {.ifi_index = ifindex, .ifi_flags = IFF_UP};
	struct nlmsghdr *message = netlink_begin(&room, type, 0, &head, sizeof(head));

	mnl_attr_put_strz(message, IFLA_IFNAME, name);
	mnl_attr_put_u32(message, IFLA_LINK, TAP);
	mnl_attr_put(message, IFLA_ADDRESS, 6, "\0\0\x5e\0\1\1");
	struct nlattr *info = mnl_attr_nest_start(message, IFLA_LINKINFO);
	mnl_attr_put_strz(message, IFLA_INFO_KIND, kind);
	mnl_attr_nest_end(message, info);
	add_message(message);
}

static void add_address(uint16_t type, unsigned ifindex)
{
	struct ifaddrmsg head = {.ifa_family = AF_INET, .ifa_prefixlen = 24, .ifa_index = ifindex};
	struct nlmsghdr *message = netlink_begin(&room, type, 0, &head, sizeof(head));

	mnl_attr_put(message, IFA_LOCAL, 4, "\xc0\0\2\1");
	mnl_attr_put_u8(message, IFA_PROTO, 18);
	add_message(message);
}

static void add_object(uint16_t type, uint32_t id, uint32_t member)
{
	struct nlmsghdr *message = netlink_begin(&room, type, 0, &(struct nhmsg){0}, 8);

	mnl_attr_put_u32(message, NHA_ID, id);
	if (member) {
		mnl_attr_put(message, NHA_GROUP, 16, (uint32_t[]){member, 3, member + 1, 0});
	} else {
		mnl_attr_put_u32(message, NHA_OIF, TAP);
		mnl_attr_put(message, NHA_GATEWAY, 4, (uint8_t[]){192, 0, 2, id});
	}
	add_message(message);
}

static void add_route(uint16_t type, const char *prefix, unsigned n_legs, uint32_t object)
{
	struct route_message route = {.table = object ? VRF_TABLE : RT_TABLE_MAIN,
				      .protocol = RTPROT_BIRD,
				      .route = {.metric = 32, .n_legs = n_legs}};
	struct error error;

	require(ip_network_parse(prefix, &route.prefix, &error), "%s", error.text);
	for (unsigned i = 0; i < n_legs; i++)
		route.route.legs[i] = (struct linux_leg){
			TAP + i, {IP_V6, {0xfe, 0x80, [15] = 7}}, .weight = 1 + i};
	struct nlmsghdr *message = route_message_write(&route, &room);
	message->nlmsg_type = type;
	if (object)
		mnl_attr_put_u32(message, RTA_NH_ID, object);
	add_message(message);
}

static void add_routes(uint16_t type)
{
	add_route(type, "198.51.100.0/24", 1, 0);
	add_route(type, "2001:db8::/32", 2, 0);
}

static void add_links(uint16_t type)
{
	add_link(type, TAP, "eth0", "tun");
	add_link(type, MACVLAN, "vrrp", "macvlan");
}

/* A route for a label, and one that pushes two. */
static void seed_labels(void)
{
	static const uint32_t labels[] = {RTE_BE32(100 << 12), RTE_BE32(200 << 12 | 1 << 8)};

	for (int half = 0; half < 2; half++) {
		add_link(RTM_NEWLINK, TAP, "eth0", "tun");
		for (int is_ip = 0; is_ip < 2; is_ip++) {
			struct rtmsg head = {.rtm_family = is_ip ? AF_INET : AF_MPLS,
					     .rtm_dst_len = 20,
					     .rtm_table = RT_TABLE_MAIN,
					     .rtm_type = RTN_UNICAST};
			struct nlmsghdr *message =
				netlink_begin(&room, RTM_NEWROUTE, 0, &head, sizeof(head));
			mnl_attr_put_u32(message, RTA_DST, labels[!is_ip]);
			mnl_attr_put_u32(message, RTA_OIF, TAP);
			mnl_attr_put(message, RTA_VIA, 6, (uint16_t[]){AF_INET, 0x0b0b, 0x0b0b});
			mnl_attr_put_u16(message, RTA_ENCAP_TYPE, LWTUNNEL_ENCAP_MPLS);
			struct nlattr *nest =
				is_ip ? mnl_attr_nest_start(message, RTA_ENCAP) : NULL;
			mnl_attr_put(message, is_ip ? MPLS_IPTUNNEL_DST : RTA_NEWDST,
				     sizeof(labels), labels);
			if (nest)
				mnl_attr_nest_end(message, nest);
			add_message(message);
		}
	}
	seed_finish();
}

/* Headers and attributes that are cut short, and prefixes that cannot be. */
static void seed_malformed(void)
{
	static const char *const messages[] = {
		"1800",
		"1000 00",
		"1000 00000000 02000000 00000000 00000000 08000300 65746830",
		"1400 02ff0000 02000000 08000200 c0000201",
		"1800 02000000 fe0c0001 00000000 08001200 11000102",
		"1800 02ff0000 fe0c0006 00000000",
		"1800 02080000 fe0c0006 00000000 08000100 0a000001",
		"1800 02080000 fe0c0006 00000000 04000100",
	};

	for (size_t i = 0; i < COUNT_OF(messages); i++) {
		add_link(RTM_NEWLINK, TAP, "eth0", "tun");
		seed_add_hex(messages[i]);
		seed_end_piece();
		add_links(RTM_NEWLINK);
		seed_finish();
	}
}

void fuzz_start(void)
{
	seed_labels();
	seed_malformed();
	for (int deletes = 0; deletes < 2; deletes++) {
		for (int half = 0; half < 2; half++) {
			add_links(RTM_NEWLINK);
			add_routes(RTM_NEWROUTE);
			add_routes(RTM_NEWROUTE + deletes);
		}
		seed_finish();
		for (int half = 0; half < 2; half++) {
			add_link(RTM_NEWLINK, TAP, "eth0", "tun");
			add_object(RTM_NEWNEXTHOP, 7, 0);
			add_object(RTM_NEWNEXTHOP, 9, 7);
			add_route(RTM_NEWROUTE, "0.0.0.0/0", 1, 9);
			add_object(RTM_NEWNEXTHOP + deletes, 8 - deletes, 0);
		}
		seed_finish();
		for (int half = 0; half < 2; half++) {
			add_links(RTM_NEWLINK);
			add_link(RTM_NEWLINK, VRF, "blue", "vrf");
			add_address(RTM_NEWADDR, MACVLAN);
			add_address(RTM_NEWADDR + deletes, MACVLAN);
			add_route(RTM_NEWROUTE, "::/0", 3, 0);
			add_links(RTM_NEWLINK + deletes);
			seed_add_hex("2000 02200000 fe000001 00000000 05001500 68000000");
			seed_end_piece();
		}
		seed_finish();
	}
}
