#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "commands/call.h"

#define STEP(label, format, ...) output_line("  %-10s " format, label, ##__VA_ARGS__)

struct trace {
	const struct call *call;
	struct error *error;
	bool has_failed;
};

/* For use within one statement. */
struct phrase {
	char s[160];
};

#define PHRASE(...)                                                                                \
	({                                                                                         \
		struct phrase made;                                                                \
		snprintf(made.s, sizeof(made.s), __VA_ARGS__);                                     \
		made;                                                                              \
	})

static bool has(const json_t *object, const char *key)
{
	return json_object_get(object, key) != NULL;
}

static bool is(const json_t *object, const char *key, const char *text)
{
	return strcmp(text_of(object, key), text) == 0;
}

static struct phrase protocol_of(const json_t *packet)
{
	static const char *const names[] = {
		[IPPROTO_ICMP] = "icmp",     [IPPROTO_IGMP] = "igmp", [IPPROTO_TCP] = "tcp",
		[IPPROTO_UDP] = "udp",	     [IPPROTO_GRE] = "gre",   [IPPROTO_ESP] = "esp",
		[IPPROTO_ICMPV6] = "icmpv6", [IPPROTO_SCTP] = "sctp"};
	size_t number = number_of(packet, "protocol");

	if (has(packet, "protocol"))
		return number < COUNT_OF(names) && names[number] ? PHRASE("%s", names[number])
								 : PHRASE("protocol %zu", number);
	if (number_of(packet, "ethertype") == ETHERTYPE_ARP)
		return PHRASE("arp");
	return has(packet, "ethertype") ? PHRASE("type 0x%04llx", number_of(packet, "ethertype"))
					: PHRASE("runt");
}

static struct phrase end_of(const json_t *packet, const char *address_key, const char *port_key)
{
	const char *address = text_of(packet, address_key);

	if (!has(packet, port_key))
		return PHRASE("%s", address);
	return PHRASE(strchr(address, ':') ? "[%s]:%lld" : "%s:%lld", address,
		      number_of(packet, port_key));
}

static void print_heading(const json_t *journey)
{
	const json_t *packet = json_object_get(journey, "packet");
	uint64_t nanoseconds = number_of(journey, "time_ns");
	struct phrase ends = {""};
	char clock[16] = "";
	struct tm local;

	if (localtime_r(&(time_t){(time_t)(nanoseconds / SECOND)}, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	if (has(packet, "source"))
		ends = PHRASE(" %.60s > %.60s", end_of(packet, "source", "source_port").s,
			      end_of(packet, "destination", "destination_port").s);
	output_line("%lld  %s.%06u  %s%s, %lld bytes", number_of(journey, "number"), clock,
		    (unsigned)(nanoseconds % SECOND / MICROSECOND), protocol_of(packet).s, ends.s,
		    number_of(packet, "size"));
}

/* What forwarding rewrites. */
static void print_headers(const char *label, const json_t *packet)
{
	const json_t *vlans = json_object_get(packet, "vlans"), *vlan;
	struct phrase rest = {""};
	size_t i;

	json_array_foreach(vlans, i, vlan)
		rest = PHRASE("%.100s, vlan %lld", rest.s, json_integer_value(vlan));
	if (has(packet, "labels"))
		rest = PHRASE("%.50s, labels %s with ttl %lld", rest.s, labels_of(packet).s,
			      number_of(packet, "label_ttl"));
	if (has(packet, "ttl"))
		rest = PHRASE("%.120s, ttl %lld", rest.s, number_of(packet, "ttl"));
	if (has(packet, "source_mac"))
		STEP(label, "%s > %s%s", text_of(packet, "source_mac"),
		     text_of(packet, "destination_mac"), rest.s);
}

static struct phrase place_of(const json_t *step)
{
	const char *port = text_of(step, "port");

	return PHRASE("%s%s%s, queue %lld, core %lld", text_of(step, "interface"),
		      is(step, "interface", port) ? "" : ", port ",
		      is(step, "interface", port) ? "" : port, number_of(step, "queue"),
		      number_of(step, "core"));
}

static void print_route(const json_t *step)
{
	struct phrase vrf = {""}, kind = {""};

	if (!is(step, "vrf", "main"))
		vrf = PHRASE(" in vrf %s", text_of(step, "vrf"));
	if (!is(step, "type", "unicast"))
		kind = PHRASE(", %s", text_of(step, "type"));
	else if (number_of(step, "paths") > 1)
		kind = PHRASE(", %lld paths", number_of(step, "paths"));
	else if (has(step, "labels"))
		kind = PHRASE(", pushes %s", labels_of(step).s);
	if (flag_of(step, "changed"))
		STEP("route", "one%s that has changed since", vrf.s);
	else if (has(step, "label"))
		STEP("route", "label %lld, source %s%s", number_of(step, "label"),
		     text_of(step, "source"), kind.s);
	else if (has(step, "source"))
		STEP("route", "%s%s, source %s%s", text_of(step, "prefix"), vrf.s,
		     text_of(step, "source"), kind.s);
	else
		STEP("route", "none%s", vrf.s);
}

static struct phrase answer_of(const json_t *step)
{
	static const struct {
		long long icmp, icmpv6;
		const char *name;
	} kinds[] = {
		{ICMP_ECHOREPLY, ICMP6_ECHO_REPLY, "echo reply"},
		{ICMP_DEST_UNREACH, ICMP6_DST_UNREACH, "destination unreachable"},
		{ICMP_TIME_EXCEEDED, ICMP6_TIME_EXCEEDED, "time exceeded"},
		{ICMP_PARAMETERPROB, ICMP6_PARAM_PROB, "parameter problem"},
		{-1, ICMP6_PACKET_TOO_BIG, "packet too big"},
		{-1, ND_NEIGHBOR_ADVERT, "neighbor advertisement"},
	};
	long long type = number_of(step, "type");
	const char *name = "a message";

	if (is(step, "with", "arp"))
		return PHRASE("arp reply");
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (type == (is(step, "with", "icmp") ? kinds[i].icmp : kinds[i].icmpv6))
			name = kinds[i].name;
	return PHRASE("%s (%s type %lld, code %lld)", name, text_of(step, "with"), type,
		      number_of(step, "code"));
}

/* One that this hopctl does not know is shown by its name. */
static void print_plain_step(const json_t *step)
{
	static const char *const wordings[][3] = {
		{"held", "held", "until the neighbor answers"},
		{"reassembling", "held", "until the other fragments come"},
		{"delivered", "delivered", "to hopd itself"},
		{"to_linux", "delivered", "to Linux"},
	};

	for (size_t i = 0; i < COUNT_OF(wordings); i++)
		if (is(step, "step", wordings[i][0])) {
			STEP(wordings[i][1], "%s", wordings[i][2]);
			return;
		}
	output_line("  %s", text_of(step, "step"));
}

static void print_bridging(const json_t *step)
{
	STEP("bridge", "%s, to %s", text_of(step, "bridge"),
	     is(step, "to", "member")	? text_of(step, "interface")
	     : is(step, "to", "router") ? "the router"
	     : is(step, "to", "all")	? "all members"
					: "all members and the router");
}

static void print_step(const json_t *journey, const json_t *step)
{
	if (is(step, "step", "received")) {
		STEP("received", "%s, vrf %s", place_of(step).s, text_of(step, "vrf"));
		print_headers("frame", json_object_get(journey, "packet"));
	} else if (is(step, "step", "dealt")) {
		STEP("dealt", "to core %lld", number_of(step, "core"));
	} else if (is(step, "step", "bridge")) {
		print_bridging(step);
	} else if (is(step, "step", "flooded")) {
		STEP("flooded", "to %lld member%s", number_of(step, "members"),
		     plural(number_of(step, "members")));
	} else if (is(step, "step", "filter") && has(step, "rule")) {
		STEP("filter", "%s %s, rule %s: %s", text_of(step, "filter"),
		     text_of(step, "direction"), text_of(step, "rule"), text_of(step, "action"));
	} else if (is(step, "step", "filter")) {
		STEP("filter", "one that has changed since");
	} else if (is(step, "step", "route")) {
		print_route(step);
	} else if (is(step, "step", "next_hop")) {
		STEP("next hop", "%s dev %s", text_of(step, "via"), text_of(step, "interface"));
	} else if (is(step, "step", "sent")) {
		print_headers("rewritten", json_object_get(step, "packet"));
		STEP("sent", "%s", place_of(step).s);
	} else if (is(step, "step", "answered")) {
		STEP("answered", "%s", answer_of(step).s);
	} else if (is(step, "step", "fragmented")) {
		STEP("fragmented", "for an MTU of %lld", number_of(step, "mtu"));
	} else if (is(step, "step", "dropped")) {
		STEP("dropped", "%s: %s", text_of(step, "reason"), text_of(step, "meaning"));
	} else {
		print_plain_step(step);
	}
}

static void print_journey(const json_t *journey)
{
	const json_t *steps = json_object_get(journey, "steps"), *step;
	size_t i;

	print_heading(journey);
	json_array_foreach(steps, i, step)
		print_step(journey, step);
	if (is(journey, "outcome", "unfinished"))
		STEP("unfinished", "nothing more was seen of it in time");
	output_blank_line();
}

static void take(const json_t *line, void *context)
{
	struct trace *trace = context;

	if (has(line, "started")) {
		call_say_started(trace->call, "Tracing");
	} else if (has(line, "ended")) {
		error_set(trace->error, ERROR_CONFLICT, "%s", text_of(line, "ended"));
		trace->has_failed = true;
	} else {
		(trace->call->json ? output_json_line : print_journey)(line);
	}
}

bool trace_show(const struct call *call, struct error *error)
{
	struct trace trace = {call, error, false};
	struct request request = {.path = "/trace",
				  .query = {{"filter", call->values[ARG_FILTER]},
					    {"interface", call->values[ARG_ON_INTERFACE]},
					    {"count", call->values[ARG_TRACE_COUNT]}}};

	return client_follow_records(call->client, &request, take, &trace, error) &&
	       !trace.has_failed;
}
