/* What the config says, typed and already checked. lib/api/config makes and frees it. */
#pragma once

#include "base/array.h"
#include "base/keyset.h"
#include "base/log.h"
#include "ctrl/lacp/lacp.h"
#include "ctrl/sflow/settings.h"
#include "fib/fib_kind.h"
#include "forward/options.h"
#include "nhop/nexthop.h"
#include "port/port_tuning.h"

enum {
	CORE_UNSET = -1,
	MAX_PORTS = 32,
	MAX_INTERFACES = INTERFACE_LIMIT / 2, /* a change has old and new ones at once */
	MAX_WORKERS = 64,
	MAX_TAPS = 8000, /* systemd hands back all their names in one variable, of 128 kB */
	MIN_MTU = 68,
	MIN_IPV6_MTU = 1280,
	MAX_MTU = 9000,
	MAX_DNS_SERVERS = 3,
	SCREEN_NAME_SIZE = 32, /* of a filter or a blocklist, with the final NUL */
	MAX_BRIDGE_MEMBERS = 256,
	NEIGHBOR_LIMIT = 1 << 20,
};

enum router_preference { PREFERENCE_MEDIUM, PREFERENCE_HIGH, PREFERENCE_LOW, PREFERENCES };

/* It has no padding, so it can be compared as bytes. */
struct advertisement_settings {
	uint16_t interval, lifetime; /* in seconds */
	bool enabled, managed, other;
	uint8_t preference, n_dns_servers;
	struct ip_addr dns_servers[MAX_DNS_SERVERS];
};

enum interface_kind {
	INTERFACE_PORT,	    /* a device */
	INTERFACE_LOOPBACK, /* addresses, and no link */
	INTERFACE_AGGREGATE,
	INTERFACE_VLAN,
	INTERFACE_BRIDGE,
};

struct aggregation {
	enum lacp_mode mode;
	bool is_fast;
	uint8_t min_links;
};

struct vlan {
	uint16_t id;
	bool is_8021ad;
};

struct bridging {
	uint32_t ageing; /* in seconds */
	uint32_t max_stations;
};

struct vrf_settings {
	char name[INTERFACE_NAME_SIZE];
	uint32_t table; /* Linux's, or 0 */
};

struct host_service {
	uint8_t protocol; /* 0: all protocols, whatever the ports */
	uint16_t first_port, last_port;
};

/* Names are empty where there is none. */
struct screen_settings {
	char filter_in[SCREEN_NAME_SIZE], filter_out[SCREEN_NAME_SIZE], blocklist[SCREEN_NAME_SIZE];
	struct reverse_path_check reverse_path;
};

struct blocklist_settings {
	char name[SCREEN_NAME_SIZE];
	char *file; /* or NULL */
};

struct interface_settings {
	char name[INTERFACE_NAME_SIZE];
	char vrf[INTERFACE_NAME_SIZE]; /* empty for the main one */
	char *description;	       /* or NULL */
	enum interface_kind kind;
	char *device; /* a port's: a full PCI address or a virtual device, with any arguments */
	struct mac_addr mac; /* zero: the device's own */
	uint16_t mtu;
	/* A port's: the largest MTU of its VLANs, each with its tags but an outer one of 802.1Q. */
	uint16_t tagged_mtu;
	bool enabled;
	bool ipv6; /* false too where the MTU is too small for it */
	struct port_tuning tuning;
	char member_of[INTERFACE_NAME_SIZE]; /* a port's aggregate, or empty */
	struct aggregation aggregation;
	char parent[INTERFACE_NAME_SIZE]; /* a VLAN's */
	struct vlan vlan;
	char bridged_by[INTERFACE_NAME_SIZE]; /* the bridge that it is a member of, or empty */
	struct bridging bridging;
	ARRAY(struct ip_prefix) addresses;
	struct advertisement_settings advertisement;
	struct screen_settings screening;
	bool host;
	bool mpls;
	ARRAY(struct host_service) host_allow;
	char *place; /* "hopd.yaml:12" for messages about the device, or NULL */
};

struct neighbor_settings {
	struct ip_addr address;
	char interface[INTERFACE_NAME_SIZE];
	struct mac_addr mac;
};

/* Paths are absolute. */
struct api_settings {
	char *socket;
	struct ip_addr listen_address; /* IP_NONE: no TCP */
	uint16_t listen_port;
	char *token_file, *certificate, *key; /* NULL where not given */
};

struct kernel_route_settings {
	bool is_on;	     /* then every VRF that has a table follows it */
	uint32_t main_table; /* what the main VRF follows, or 0 */
};

struct settings {
	int control_core;	 /* or CORE_UNSET */
	ARRAY(int) worker_cores; /* empty: hopd chooses */
	ARRAY(char *) eal;
	enum fib_kind fib_ipv4;
	enum simd simd;
	enum flow_hash flow_hash;
	bool always_poll;
	enum log_level log_level;
	bool has_rss_key; /* otherwise it is random */
	struct rss_key rss_key;
	struct api_settings api;
	struct sflow_settings sflow;
	char *state_dir;
	ARRAY(struct vrf_settings) vrfs; /* all but the main one */
	struct kernel_route_settings kernel_routes;
	ARRAY(struct filter_settings) filters; /* see forward/filter/rule.h */
	ARRAY(struct interface_settings) interfaces;
	struct keyset interface_names; /* numbered as `interfaces` are; for the config's readers */
	ARRAY(struct neighbor_settings) neighbors;
	ARRAY(struct blocklist_settings) blocklists;
};

static inline unsigned settings_count_ports(const struct settings *settings)
{
	unsigned count = 0;

	array_foreach(interface, &settings->interfaces)
		count += interface->kind == INTERFACE_PORT;
	return count;
}

/* Linux's table for a VRF, or 0. */
static inline uint32_t settings_table_of(const struct settings *settings, const char *vrf)
{
	array_foreach(other, &settings->vrfs)
		if (strcmp(other->name, vrf) == 0)
			return other->table;
	return 0;
}

/* NULL if there is none. */
static inline const struct blocklist_settings *settings_blocklist(const struct settings *settings,
								  const char *name)
{
	array_foreach(list, &settings->blocklists)
		if (strcmp(list->name, name) == 0)
			return list;
	return NULL;
}

/* Whether two values of "device" name the same one, whatever their arguments. */
static inline bool is_same_device(const char *a, const char *b)
{
	size_t length = strcspn(a, ",");

	return length == strcspn(b, ",") && strncmp(a, b, length) == 0;
}
