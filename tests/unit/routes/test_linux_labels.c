/*
 * Linux's routes with labels, from netlink messages to the batch that the RIB would get. The
 * messages are made here, as af_mpls.c and mpls_iptunnel.c make them, so the kernel needs no MPLS.
 */
#include <linux/lwtunnel.h>
#include <linux/mpls_iptunnel.h>
#include <linux/nexthop.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/kernel/follower.h"
#include "api/routes/route_line.h"
#include "support.h"

enum { LO = 1, WAN = 7, FOREIGN = 8, BLUE = 9, PROTOCOL_LDP = 193 };

struct leg {
	uint32_t ifindex;
	const char *gateway;
	const char *labels;
	uint16_t encap_type; /* MPLS if 0 */
	uint8_t ttl;
};

static struct follower follower;
static struct netlink_request room;

static void add_device(uint32_t ifindex, const char *name, enum device_kind kind)
{
	struct keyset *devices = &follower.devices.by_index;
	struct device *device =
		keyset_value(devices, keyset_add(devices, &ifindex, sizeof(ifindex)));

	snprintf(device->facts.name, sizeof(device->facts.name), "%s", name);
	device->facts.kind = kind;
}

static void add_table(const char *vrf, uint32_t id)
{
	struct keyset *vrfs = &follower.plan.vrfs;

	*(struct plan_table *)keyset_value(vrfs, keyset_add(vrfs, vrf, strlen(vrf) + 1)) =
		(struct plan_table){id, .is_followed = true};
}

static int set_up(void **state __attribute__((unused)))
{
	struct error error;

	follower = (struct follower){.plan.vrfs.value_size = sizeof(struct plan_table),
				     .requests = netlink_open(0, &error)};
	devices_init(&follower.devices, &follower.plan);
	objects_init(&follower.objects);
	mirror_init(&follower.mirror, &follower.devices, &follower.objects, &follower.feed);
	giver_init(&follower.giver, &follower.devices);
	keyset_add(&follower.plan.interfaces, "wan", sizeof("wan"));
	add_table(VRF_MAIN_NAME, RT_TABLE_MAIN);
	add_table("blue", 10);
	add_device(LO, "lo", DEVICE_OTHER);
	add_device(WAN, "wan", DEVICE_TAP);
	add_device(FOREIGN, "eth0", DEVICE_OTHER);
	add_device(BLUE, "blue", DEVICE_VRF);
	return !follower.requests || !mirror_adopt(&follower.mirror, &follower.plan);
}

static int tear_down(void **state __attribute__((unused)))
{
	follower_hang_up(&follower);
	giver_destroy(&follower.giver);
	mirror_destroy(&follower.mirror);
	objects_destroy(&follower.objects);
	devices_destroy(&follower.devices);
	plan_clear(&follower.plan);
	return 0;
}

static void put_labels(struct nlmsghdr *message, uint16_t type, const char *text)
{
	uint32_t entries[8];
	size_t count = 0;

	for (char *end; *text; text = end + (*end == '/')) {
		uint32_t label = strtoul(text, &end, 10);
		entries[count++] = htobe32(label << 12 | (*end ? 0 : 0x100));
	}
	mnl_attr_put(message, type, count * sizeof(*entries), entries);
}

static void put_encap(struct nlmsghdr *message, uint16_t attribute, uint16_t type_attribute,
		      const struct leg *leg)
{
	struct nlattr *nest = mnl_attr_nest_start(message, attribute);

	put_labels(message, MPLS_IPTUNNEL_DST, leg->labels);
	if (leg->ttl)
		mnl_attr_put_u8(message, MPLS_IPTUNNEL_TTL, leg->ttl);
	mnl_attr_nest_end(message, nest);
	mnl_attr_put_u16(message, type_attribute, leg->encap_type ?: LWTUNNEL_ENCAP_MPLS);
}

static void put_leg(struct nlmsghdr *message, enum ip_family family, const struct leg *leg)
{
	struct ip_addr gateway = leg->gateway ? address(leg->gateway) : (struct ip_addr){0};
	struct {
		sa_family_t family;
		uint8_t bytes[16];
	} via = {.family = netlink_family(gateway.family)};

	memcpy(via.bytes, gateway.bytes, sizeof(via.bytes));
	if (leg->labels && family == IP_LABEL)
		put_labels(message, RTA_NEWDST, leg->labels);
	if (gateway.family == family)
		netlink_put_address(message, RTA_GATEWAY, &gateway);
	else if (gateway.family)
		mnl_attr_put(message, RTA_VIA, 2 + ip_family_bits(gateway.family) / 8, &via);
	if (leg->labels && family != IP_LABEL)
		put_encap(message, RTA_ENCAP, RTA_ENCAP_TYPE, leg);
}

/* The legs end with one that has no device. */
static struct nlmsghdr *make(uint16_t type, const char *destination, const struct leg *legs)
{
	struct ip_prefix prefix;
	struct error error;

	assert_true(route_prefix_parse(destination, &prefix, &error));
	enum ip_family family = prefix.addr.family;
	struct rtmsg head = {.rtm_family = netlink_family(family),
			     .rtm_dst_len = prefix.len,
			     .rtm_table = RT_TABLE_MAIN,
			     .rtm_protocol = PROTOCOL_LDP,
			     .rtm_type = RTN_UNICAST};
	struct nlmsghdr *message = netlink_begin(&room, type, 0, &head, sizeof(head));
	if (family == IP_LABEL)
		put_labels(message, RTA_DST, destination);
	else
		netlink_put_address(message, RTA_DST, &prefix.addr);
	if (legs[0].ifindex && !legs[1].ifindex) {
		put_leg(message, family, legs);
		mnl_attr_put_u32(message, RTA_OIF, legs->ifindex);
	} else if (legs[0].ifindex) {
		struct nlattr *nest = mnl_attr_nest_start(message, RTA_MULTIPATH);
		for (; legs->ifindex; legs++) {
			struct rtnexthop *hop = mnl_nlmsg_put_extra_header(message, sizeof(*hop));
			hop->rtnh_ifindex = (int)legs->ifindex;
			put_leg(message, family, legs);
			hop->rtnh_len = (char *)mnl_nlmsg_get_payload_tail(message) - (char *)hop;
		}
		mnl_attr_nest_end(message, nest);
	}
	return message;
}

#define LEGS(...) ((const struct leg[]){__VA_ARGS__, {0}})
#define NEW(destination, ...) make(RTM_NEWROUTE, destination, LEGS(__VA_ARGS__))
#define DEL(destination, ...) make(RTM_DELROUTE, destination, LEGS(__VA_ARGS__))

/* Compares the one change that has come about, or "" for none. */
static void expect_change(const char *expected)
{
	const struct route_batch *batch = follower.feed.batch;
	char line[ROUTE_LINE_SIZE] = "";

	assert_int_equal(feed_count(&follower.feed), *expected != '\0');
	const struct route_change *change = *expected ? batch->changes.items : NULL;
	if (change && change->flags & ROUTE_WITHDRAW)
		sprintf(line, "del %s", ip_prefix_text(&change->prefix).s);
	else if (change)
		route_line_format(line, route_batch_vrf_name(batch, change->vrf), &change->prefix,
				  route_batch_nexthop(batch, change->nexthop), change->metric, 0);
	assert_string_equal(line, expected);
	route_batch_free(follower.feed.batch);
	follower.feed.batch = NULL;
}

static void expect(const struct nlmsghdr *message, const char *expected)
{
	follower_read_event(message, &follower);
	expect_change(expected);
}

TEST(a_prefix_keeps_its_labels)
{
	expect(NEW("10.1.0.0/16", {WAN, "192.0.2.7", .labels = "100/1048575"}),
	       "10.1.0.0/16 encap mpls 100/1048575 via 192.0.2.7 dev wan");
	expect(NEW("10.2.0.0/16", {WAN, "192.0.2.7", .labels = "0"},
		   {WAN, "192.0.2.7", .labels = "17"}, {WAN, .gateway = "192.0.2.8"}),
	       "10.2.0.0/16 nexthop encap mpls 0 via 192.0.2.7 dev wan nexthop encap mpls 17 via "
	       "192.0.2.7 dev wan nexthop via 192.0.2.8 dev wan");
	expect(DEL("10.1.0.0/16", {WAN, "192.0.2.7", .labels = "100/1048575"}), "del 10.1.0.0/16");
}

TEST(ipv6_legs_that_differ_only_in_labels_go_singly)
{
	expect(NEW("3fff::/20", {WAN, "fe80::1", .labels = "20"}, {WAN, "fe80::1", .labels = "21"}),
	       "3fff::/20 nexthop encap mpls 20 via fe80::1 dev wan nexthop encap mpls 21 via "
	       "fe80::1 dev wan");
	expect(DEL("3fff::/20", {WAN, "fe80::1", .labels = "20"}),
	       "3fff::/20 encap mpls 21 via fe80::1 dev wan");
}

static void set_object(uint32_t id, struct leg leg)
{
	struct nhmsg head = {.nh_family = AF_INET};
	struct nlmsghdr *message = netlink_begin(&room, RTM_NEWNEXTHOP, 0, &head, sizeof(head));
	struct ip_addr gateway = address(leg.gateway);

	mnl_attr_put_u32(message, NHA_ID, id);
	mnl_attr_put_u32(message, NHA_OIF, leg.ifindex);
	netlink_put_address(message, NHA_GATEWAY, &gateway);
	put_encap(message, NHA_ENCAP, NHA_ENCAP_TYPE, &leg);
	follower_read_event(message, &follower);
	assert_true(mirror_retranslate(&follower.mirror));
}

TEST(a_route_follows_the_labels_of_its_object)
{
	set_object(5, (struct leg){WAN, "192.0.2.7", .labels = "16"});
	struct nlmsghdr *message = NEW("10.0.0.1/32", {0});
	mnl_attr_put_u32(message, RTA_NH_ID, 5);
	expect(message, "10.0.0.1/32 encap mpls 16 via 192.0.2.7 dev wan");
	set_object(5, (struct leg){WAN, "192.0.2.7", .labels = "18/19"});
	expect_change("10.0.0.1/32 encap mpls 18/19 via 192.0.2.7 dev wan");
	set_object(5, (struct leg){WAN, "192.0.2.7", "18", .encap_type = LWTUNNEL_ENCAP_SEG6});
	expect_change("del 10.0.0.1/32");
}

TEST(a_label_is_swapped_popped_replaced_and_withdrawn)
{
	expect(NEW("100", {WAN, "192.0.2.7", .labels = "200/300"}),
	       "100 as to 200/300 via inet 192.0.2.7 dev wan");
	expect(NEW("100", {WAN, .gateway = "fe80::1"}), "100 via inet6 fe80::1 dev wan");
	expect(NEW("101", {WAN, "192.0.2.7", .labels = "20"}, {WAN, .gateway = "192.0.2.8"}),
	       "101 nexthop as to 20 via inet 192.0.2.7 dev wan nexthop via inet 192.0.2.8 dev "
	       "wan");
	expect(NEW("1048575", {.ifindex = LO}), "1048575 dev lo");
	expect(NEW("102", {.ifindex = BLUE}), "102 dev blue");
	expect(DEL("100", {WAN, .gateway = "fe80::1"}), "del 100");
	expect(DEL("101", {0}), "del 101"); /* its devices have gone */
	assert_int_equal(follower.mirror.n_followed, 2);
}

TEST(what_hopd_cannot_send_alike_is_left_out)
{
	expect(NEW("10.1.0.0/16", {WAN, "192.0.2.7", .labels = "16/17/18/19/20/21"}), "");
	expect(NEW("10.2.0.0/16", {WAN, "192.0.2.7", .labels = "13/16"}), "");
	expect(NEW("10.3.0.0/16", {WAN, "192.0.2.7", "16", .ttl = 9}), "");
	expect(NEW("10.4.0.0/16", {WAN, "192.0.2.7", "16", .encap_type = LWTUNNEL_ENCAP_IP}), "");
	expect(NEW("10.5.0.0/16", {WAN, .labels = "16"}), "");
	expect(NEW("100", {LO, .labels = "16"}), "");
	struct nlmsghdr *message = NEW("101", {WAN, .gateway = "192.0.2.7"});
	mnl_attr_put_u8(message, RTA_TTL_PROPAGATE, 0);
	expect(message, "");
	message = NEW("102", {.ifindex = WAN});
	mnl_attr_put(message, RTA_VIA, 8, (uint16_t[4]){AF_PACKET, 2});
	expect(message, "");
	assert_int_equal(follower.mirror.n_left_out[LEFT_OUT_UNSUPPORTED], 8);
	expect(NEW("103", {FOREIGN, .gateway = "192.0.2.7"}), "");
	assert_int_equal(follower.mirror.n_left_out[LEFT_OUT_FOREIGN], 1);
	expect(NEW("2", {.ifindex = LO}), "");
}

#define WITH_FOLLOWER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FOLLOWER(a_prefix_keeps_its_labels),
		WITH_FOLLOWER(ipv6_legs_that_differ_only_in_labels_go_singly),
		WITH_FOLLOWER(a_route_follows_the_labels_of_its_object),
		WITH_FOLLOWER(a_label_is_swapped_popped_replaced_and_withdrawn),
		WITH_FOLLOWER(what_hopd_cannot_send_alike_is_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
