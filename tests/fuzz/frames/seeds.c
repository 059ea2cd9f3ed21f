#include <netinet/in.h>

#include "frames.h"
#include "support/control_frame.h"

#define ROUTER6 "2001:db9:1::1"
#define HOST6 "2001:db9:1::2"
#define ROUTER4 IP(11, 0, 1, 1)
#define HOST4 IP(11, 0, 1, 2)

static const uint8_t router_alert[] = {0, 0, 5, 2, 0, 0, 1, 0};

static void add(struct step step, struct frame frame)
{
	size_t ip = frame_find_ip(&frame);

	seed_add(&step, sizeof(step));
	seed_add(frame.bytes, ip ? ip + ip_size(&frame, ip) : frame.size);
	seed_end_piece();
}

static void add_at(enum place_id place, struct frame frame)
{
	add((struct step){.place = place}, frame);
}

static void add_pause(enum step_kind kind, uint8_t count)
{
	add((struct step){kind, TRUNK, .count = count}, (struct frame){0});
}

static void seed(struct frame frame)
{
	add_at(TRUNK, frame);
	seed_finish();
}

static struct frame with_options(struct frame frame, const char *options, size_t size)
{
	memmove(frame.bytes + AT_PAYLOAD + size, frame.bytes + AT_PAYLOAD, frame.size - AT_PAYLOAD);
	memcpy(frame.bytes + AT_PAYLOAD, options, size);
	frame.size += size;
	frame.bytes[AT_IP] += size / 4;
	return frame_with(frame, AT_TOTAL_LENGTH, 2, frame_get(&frame, AT_TOTAL_LENGTH, 2) + size);
}

static struct frame udp4(uint32_t destination)
{
	return udp_frame(1, HOST4, destination, 36);
}

static struct frame udp6(const char *destination)
{
	return udp6_frame(1, HOST6, destination, 56);
}

static void seed_transit(void)
{
	static const char *const routed6[] = {"2001:db9:101::9", "2001:db9:102::9",
					      "2001:db9:103::9"};

	for (enum place_id from = PLAIN; from < N_NETWORKS; from++)
		foreach_family(family) {
			unsigned to = places[(from + 2) % N_NETWORKS].network.number;
			struct frame frame =
				network_frame(places[from].network, network_host(to, 2, family), 1);
			add((struct step){.place = from, .flags = JOINS_NEXT, .count = 3}, frame);
			add((struct step){.place = from, .flags = HAS_HASH, .growth = 170}, frame);
			seed_finish();
		}
	for (unsigned network = 20; network <= 29; network++) {
		add((struct step){.place = TRUNK, JOINS_NEXT, .count = 17},
		    udp4(IP(network, 0, 0, 9)));
		add_at(TRUNK, udp6(routed6[network % COUNT_OF(routed6)]));
		add_pause(STEP_WAIT, network == 22 ? 35 : 0);
		seed_finish();
	}
	seed(frame_with(udp4(IP(20, 0, 0, 1)), AT_TTL, 1, 1));
	seed(frame_with(udp6("2001:db9:100::1"), AT6_HOP_LIMIT, 1, 1));
}

static void seed_options(void)
{
	static const char record[] = "\x07\x07\x04\0\0\0\0\x01\x94\x04\0";
	static const char stamp[] = "\x44\x0c\x05\x03\x0b\0\1\1\0\0\0";
	static const uint8_t routing[] = {0, 0, 4, 0, 0, 0, 0, 0};

	add((struct step){.place = TRUNK, .growth = 170},
	    with_options(udp4(IP(11, 0, 10, 2)), record, sizeof(record)));
	seed_finish();
	seed(with_options(udp4(IP(20, 0, 0, 1)), stamp, sizeof(stamp)));
	seed(with_options(icmp_frame(1, HOST4, ROUTER4, 8), record, sizeof(record)));
	seed(frame_with_extension(udp6("2001:db9:100::1"), IPPROTO_HOPOPTS, router_alert, 8));
	seed(frame_with_extension(frame_with_extension(udp6(ROUTER6), IPPROTO_ROUTING, routing, 8),
				  IPPROTO_DSTOPTS, router_alert, 8));
}

/* An echo request of 16 bytes, in two halves or with the second missing. */
static void seed_fragments(bool is_whole)
{
	static const uint8_t echo6[16] = {ICMP6_ECHO_REQUEST};
	struct frame first = icmp_frame(1, HOST4, ROUTER4, 8), second = first;
	struct frame first6 = icmp6_frame(1, HOST6, ROUTER6, echo6, 16), second6;

	memset(second.bytes + AT_PAYLOAD, 0, 8);
	frame_put(&first6, AT6_PAYLOAD_LENGTH, 2, 8);
	second6 = first6;
	memset(second6.bytes + AT6_PAYLOAD, 0, 8);
	add_at(TRUNK, frame_with(first, AT_FRAGMENT, 2, MORE_FRAGMENTS));
	add_at(TRUNK, frame_with_extension(first6, IPPROTO_FRAGMENT, (uint8_t[8]){[3] = 1}, 8));
	if (is_whole) {
		add((struct step){.place = TRUNK, .growth = 184},
		    frame_with(second, AT_FRAGMENT, 2, 1));
		add_at(TRUNK,
		       frame_with_extension(second6, IPPROTO_FRAGMENT, (uint8_t[8]){[3] = 8}, 8));
	} else {
		add_pause(STEP_LEAP, 61);
	}
	seed_finish();
}

static void seed_neighbors(void)
{
	static const uint8_t solicit[8] = {ND_ROUTER_SOLICIT}, advert[16] = {ND_ROUTER_ADVERT};
	struct mac_addr mac = network_mac(1, 5);

	add_at(TRUNK, udp4(IP(11, 0, 1, 5)));
	add_at(TRUNK, arp_frame(1, ARP_REPLY, IP(11, 0, 1, 5), mac, ROUTER4));
	seed(arp_frame(1, ARP_REQUEST, IP(11, 0, 1, 6), mac, ROUTER4));
	add_at(TRUNK, udp6("2001:db9:1::5"));
	seed(advertisement_frame(1, "2001:db9:1::5", ROUTER6, FLAG_SOLICITED, &mac));
	seed(solicitation_frame(1, "2001:db9:1::5", NULL, ROUTER6, &mac));
	add_at(TRUNK, nd_frame(1, "fe80::5", "ff02::1", advert, sizeof(advert)));
	add_at(TRUNK, nd_frame(1, "fe80::5", "ff02::2", solicit, sizeof(solicit)));
	add_pause(STEP_WAIT, 6);
	seed_finish();
	add_pause(STEP_FLAP, 0);
	seed(solicitation_frame(1, "::", NULL, ROUTER6, NULL));
	for (size_t size = 24; size <= 28; size += 4) {
		struct frame query = icmp6_frame(1, "fe80::5", "ff02::1",
						 (uint8_t[28]){MLD_LISTENER_QUERY}, size);
		seed(frame_with_extension(frame_with(query, AT6_HOP_LIMIT, 1, 1), IPPROTO_HOPOPTS,
					  router_alert, 8));
	}
}

static void seed_labels(void)
{
	for (uint32_t label = 16; label <= 22; label++)
		foreach_family(family) {
			struct frame bare =
				family == IP_V4 ? udp4(IP(11, 0, 1, 3)) : udp6("2001:db9:a::2");
			add((struct step){.place = TRUNK, .flags = JOINS_NEXT, .count = 2},
			    frame_under(bare, SHIMS({label, 64, 0})));
			add((struct step){.place = SCREENED, .growth = 178},
			    frame_under(bare, SHIMS({label, 64, 0})));
			add_at(MEMBER,
			       frame_under(bare, SHIMS({0, 9, 1}, {label, 1, 5}, {20, 64, 0})));
			seed(frame_under(bare, SHIMS({label, 1, 0})));
		}
}

static void seed_screens(void)
{
	const struct network *network = &places[SCREENED].network;

	foreach_family(family) {
		struct frame in = network_frame(*network, network_host(1, 2, family), 1);
		struct frame out = network_frame(places[TRUNK].network,
						 network_host(network->number, 2, family), 1);
		add((struct step){.place = SCREENED, .flags = JOINS_NEXT, .count = 8}, in);
		add_at(SCREENED, tcp_frame(in, 1000, 22, TCP_SYN));
		add_at(SCREENED, out);
		add_at(TRUNK, tcp_frame(out, 1000, 22, TCP_SYN));
		seed(frame_with_ports(out, 1000, 53));
	}
}

static void seed_bridge(void)
{
	struct frame frame = udp4(IP(11, 0, 70, 9));
	struct mac_addr first = station_mac(HOST4), second = network_mac(70, 2);

	add((struct step){.place = BRIDGED, .flags = KEEPS_MAC, .count = 3},
	    frame_to(frame, second));
	add_at(OTHER_BRIDGED,
	       arp_frame(2, ARP_REQUEST, IP(11, 0, 70, 2), second, IP(11, 0, 70, 1)));
	add((struct step){.place = BRIDGED, .flags = KEEPS_MAC}, frame_to(frame, second));
	add((struct step){.place = OTHER_BRIDGED, .flags = KEEPS_MAC}, frame_to(frame, first));
	add_at(TRUNK, udp4(IP(11, 0, 70, 2)));
	add_pause(STEP_LEAP, 11);
	seed(udp4(IP(11, 0, 70, 3)));
}

static void seed_lacp(const char *body)
{
	seed_add(&(struct step){.place = MEMBER, .growth = 12}, sizeof(struct step));
	seed_add_hex("0180c2000002 02cc00000001 8809");
	seed_add_hex(body);
	seed_end_piece();
	add_at(ON_AGGREGATE, udp4(IP(11, 0, 2, 2)));
	seed_finish();
}

static void seed_linux(void)
{
	struct mac_addr mac = network_mac(0, 9);
	struct frame out[] = {udp_frame(0, IP(11, 0, 0, 1), IP(11, 0, 0, 2), 60),
			      udp6_frame(0, "2001:db9::1", "2001:db9::2", 80)};
	struct step from_linux = {.kind = STEP_FRAME_FROM_LINUX};

	for (size_t i = 0; i < COUNT_OF(out); i++) {
		struct frame sent[] = {tcp_frame(out[i], 40000, 179, TCP_SYN),
				       tcp_frame(out[i], 40000, 80, TCP_ACK),
				       bfd_frame(out[i], 3784, 1, 2)};
		for (size_t n = 0; n < COUNT_OF(sent); n++) {
			add(from_linux, sent[n]);
			add_at(PLAIN, frame_answer(sent[n]));
			seed_finish();
		}
	}
	add(from_linux, arp_frame(0, ARP_REQUEST, IP(11, 0, 0, 1), mac, IP(11, 0, 0, 2)));
	add(from_linux, solicitation_frame(0, "2001:db9::1", NULL, "2001:db9::2", &mac));
	seed_finish();
	add_at(PLAIN, frame_to(frame_with_protocol(udp4(IP(224, 0, 0, 5)), 89),
			       (struct mac_addr){{1, 0, 0x5e, 0, 0, 5}}));
	add((struct step){.growth = 4}, icmp_frame(0, IP(11, 0, 0, 2), IP(11, 0, 0, 1), 3));
	seed_finish();
}

void seed_frames(void)
{
	seed_transit();
	seed_options();
	seed_fragments(true);
	seed_fragments(false);
	seed_neighbors();
	seed_labels();
	seed_screens();
	seed_bridge();
	seed_lacp("0101 0114 0001 02cc00000001 0001 0001 0002 3f 000000"
		  "0214 0000 000000000000 0000 0000 0000 00 000000 0310");
	seed_lacp("0201 0110 0002 02cc00000001 00000001");
	seed_linux();
}
