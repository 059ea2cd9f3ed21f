/*
 * What can be said to hopctl: OBJECT [VERB] [PARAMETER...]. Parsing, help, suggestions and
 * completion all come from the tables in grammar.c.
 */
#pragma once

#include "base/addr.h"

/* A word's name, then its synonyms, then NULL. */
enum { MAX_NAMES = 5 };

enum parameter_id {
	NO_PARAMETER,
	ARG_ROUTE,
	ARG_ROUTE_VIA,
	ARG_ROUTE_DEV,
	ARG_ROUTE_METRIC,
	ARG_ROUTE_EXPIRES,
	ARG_ROUTE_ONLINK,
	ARG_ROUTE_NEXTHOP,
	ARG_ROUTE_WEIGHT,
	ARG_ROUTE_BACKUP,
	ARG_ROUTE_THROUGH_DEFAULT,
	ARG_ROUTE_VRF,
	ARG_ROUTE_ENCAP,
	ARG_ROUTE_AS,
	ARG_DESTINATION,
	ARG_EXACT_PREFIX,
	ARG_ROOT_PREFIX,
	ARG_IPV4,
	ARG_IPV6,
	ARG_LABEL_ROUTES,
	ARG_SOURCE,
	ARG_VRF,
	ARG_VRF_NAME,
	ARG_NEW_VRF,
	ARG_TABLE,
	ARG_MASTER,
	ARG_ADDRESS,
	ARG_FILE,
	ARG_REPLACE,
	ARG_PEER,
	ARG_VIA,
	ARG_VIA6,
	ARG_LINK_LOCAL_DEV,
	ARG_FILTER_NAME,
	ARG_FILTER_DEFAULT,
	ARG_RULE_NUMBER,
	ARG_RULE_ACTION,
	ARG_RULE_FAMILY,
	ARG_RULE_PROTOCOL,
	ARG_RULE_SOURCE,
	ARG_RULE_SOURCE_PORT,
	ARG_RULE_DESTINATION,
	ARG_RULE_DESTINATION_PORT,
	ARG_RULE_TCP_FLAGS,
	ARG_RULE_ICMP_TYPE,
	ARG_RULE_ICMP_CODE,
	ARG_RULE_FRAGMENT,
	ARG_RULE_DSCP,
	ARG_RULE_RATE,
	ARG_RULE_BURST,
	ARG_RULE_DESCRIPTION,
	ARG_RULE_POSITION,
	ARG_LIST,
	ARG_LIST_FILE,
	ARG_LIST_ENTRY,
	ARG_LIST_EXPIRES,
	ARG_LIST_SOURCE,
	ARG_LIST_REPLACE,
	ARG_INTERFACE,
	ARG_NEW_INTERFACE,
	ARG_DEV,
	ARG_DEVICE,
	ARG_MEMBERS,
	ARG_PARENT,
	ARG_LOOPBACK,
	ARG_LACP,
	ARG_LACP_RATE,
	ARG_MIN_LINKS,
	ARG_VLAN,
	ARG_VLAN_PROTOCOL,
	ARG_BRIDGE,
	ARG_AGEING,
	ARG_MAX_STATIONS,
	ARG_BRIDGE_NAME,
	ARG_BRIDGE_MEMBER,
	ARG_STATION,
	ARG_MAC,
	ARG_MTU,
	ARG_DESCRIPTION,
	ARG_UP,
	ARG_DOWN,
	ARG_SPEED,
	ARG_PAUSE,
	ARG_DISTRIBUTE,
	ARG_USE_IPV6,
	ARG_USE_MPLS,
	ARG_RA,
	ARG_HOST,
	ARG_HOST_ALLOW,
	ARG_FILTER_IN,
	ARG_FILTER_OUT,
	ARG_USE_BLOCKLIST,
	ARG_URPF,
	ARG_URPF_DEFAULT,
	ARG_OWN_ADDRESS,
	ARG_FROM,
	ARG_TO,
	ARG_PROTOCOL,
	ARG_SOURCE_PORT,
	ARG_DESTINATION_PORT,
	ARG_FRAGMENT,
	ARG_BUCKETS,
	ARG_QUEUE,
	ARG_SECONDS,
	ARG_FILTER,
	ARG_ON_INTERFACE,
	ARG_IN,
	ARG_OUT,
	ARG_DROPS,
	ARG_CAPTURE_COUNT,
	ARG_TRACE_COUNT,
	ARG_SNAPLEN,
	ARG_OUTPUT,
	ARG_LLADDR,
	ARG_NUD,
	ARG_ALL,
	ARG_LINK_EVENTS, /* these five stay together */
	ARG_ADDRESS_EVENTS,
	ARG_NEIGHBOR_EVENTS,
	ARG_LACP_EVENTS,
	ARG_ROUTE_EVENTS,
	ARG_EXACT,
	ARG_CONFIRM,
	ARG_DRY_RUN,
	PARAMETER_COUNT
};

enum value_kind {
	VALUE_NONE, /* the keyword stands alone */
	VALUE_WORD,
	VALUE_NUMBER,
	VALUE_ADDRESS,
	VALUE_NETWORK,
	VALUE_ADDRESS_WITH_LENGTH,
	VALUE_MAC,
	VALUE_INTERFACE,
	VALUE_INTERFACES, /* split by commas */
	VALUE_NEW_INTERFACE,
	VALUE_VRF,
	VALUE_FILTER_NAME,
	VALUE_BLOCKLIST,
	VALUE_SOURCE,
	VALUE_FILE,
	VALUE_BUCKETS,
	VALUE_LITERAL, /* nothing but the parameter's literals */
	VALUE_ROUTE,   /* takes every word that no other parameter does */
	VALUE_FILTER,  /* likewise, and no keyword beside it may be abbreviated */
};

struct parameter {
	const char *names[MAX_NAMES];
	enum value_kind kind;
	const char *placeholder;
	const char *help;
	const char *literals[MAX_NAMES]; /* values that are allowed whatever the kind */
	bool bare;			 /* the value may stand without the keyword */
	bool may_be_label;		 /* a bare number is an MPLS label */
	bool in_route;			 /* goes into the route line, which hopd checks */
	/* It and its own rivals may not be given too, and do instead if this is required. */
	enum parameter_id rival;
};

struct call;

/* Its lists end with NO_PARAMETER. */
struct command {
	const char *names[MAX_NAMES];
	bool (*run)(const struct call *call, struct error *error);
	const char *summary;
	enum parameter_id required[4], optional[43];
};

struct object {
	const char *names[MAX_NAMES];
	const char *summary;
	const struct command *commands; /* the first is the default; the last has no name */
};

extern const struct parameter parameters[PARAMETER_COUNT];
extern const struct object objects[]; /* the last has no name */

/* The rival of `id` that has one of the values, or NO_PARAMETER. */
enum parameter_id parameter_given_rival(enum parameter_id id, const char *const *values);

/* How a parameter is written, such as "source NAME". For use within one statement. */
struct syntax_text {
	char s[40];
};

struct syntax_text parameter_syntax(enum parameter_id id);
