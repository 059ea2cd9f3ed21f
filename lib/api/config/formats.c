#include "api/config/formats.h"

#include <ctype.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "ctrl/sflow/settings.h"
#include "nhop/nexthop.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS ALPHANUMERIC "._-"

#define write_out(out, ...) (snprintf(out, FORMAT_TEXT_SIZE, __VA_ARGS__) < FORMAT_TEXT_SIZE)

enum { SHORTEST_RSS_KEY = 40 };
enum { LONGEST_DEVICE_NAME = 63 }; /* DPDK's RTE_DEV_NAME_MAX_LEN, less the NUL */

bool format_parse_range(const char *text, uint64_t max, uint64_t *low, uint64_t *high)
{
	const char *hyphen = strchr(text, '-');
	char start[16] = {0};

	if (hyphen && (size_t)(hyphen - text) < sizeof(start))
		memcpy(start, text, hyphen - text);
	return hyphen && text_to_number(start, max, low) && text_to_number(hyphen + 1, max, high) &&
	       *low <= *high;
}

bool format_parse_service(const char *text, struct host_service *service, struct error *error)
{
	bool is_tcp = strncasecmp(text, "tcp/", 4) == 0;
	uint64_t low, high;

	*service = (struct host_service){0};
	if (strcasecmp(text, "all") == 0)
		return true;
	if (!is_tcp && strncasecmp(text, "udp/", 4) != 0)
		return error_invalid(error,
				     "\"%.60s\" is not a service; write it as tcp/22, "
				     "udp/60000-61000 or all",
				     text);
	const char *ports = text + 4;
	bool is_sound = strchr(ports, '-')
				? format_parse_range(ports, UINT16_MAX, &low, &high)
				: text_to_number(ports, UINT16_MAX, &low) && (high = low);
	if (!is_sound || low == 0)
		return error_invalid(error,
				     "\"%.60s\" is not a port from 1 to 65535, nor a range of them "
				     "such as 60000-61000",
				     ports);
	*service = (struct host_service){is_tcp ? IPPROTO_TCP : IPPROTO_UDP, low, high};
	return true;
}

bool format_parse_core_range(const char *text, int *first, int *last, struct error *error)
{
	uint64_t low, high;

	if (!format_parse_range(text, CPU_SETSIZE - 1, &low, &high))
		return error_invalid(error,
				     "\"%.60s\" is not a range of cores from 0 to %d; write a list "
				     "such as [2-5, 8]",
				     text, CPU_SETSIZE - 1);
	*first = (int)low;
	*last = (int)high;
	return true;
}

bool format_parse_endpoint(const char *text, struct ip_addr *address, uint16_t *port,
			   struct error *error)
{
	const char *colon = strrchr(text, ':');
	size_t length = colon ? colon - text : 0;
	bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
	char host[64] = {0};
	uint64_t number;

	if (length < sizeof(host))
		memcpy(host, text + bracketed, bracketed ? length - 2 : length);
	if (!colon || !ip_addr_parse(host, address, error) ||
	    bracketed != (address->family == IP_V6))
		return error_invalid(error,
				     "\"%.60s\" is not an IP address and port; write it as "
				     "127.0.0.1:8080 or \"[::1]:8080\"",
				     text);
	if (!text_to_number(colon + 1, UINT16_MAX, &number) || number == 0)
		return error_invalid(error, "\"%.60s\" is not a port; write one from 1 to 65535",
				     colon + 1);
	*port = number;
	return true;
}

bool format_parse_rss_key(const char *text, struct rss_key *key, bool *is_given,
			  struct error *error)
{
	size_t size = 0;

	*key = (struct rss_key){0};
	*is_given = strcmp(text, "random") != 0;
	/* A key that repeats every 16 bits cannot tell the two ends of a flow apart. */
	for (; strcmp(text, "symmetric") == 0 && size < sizeof(key->bytes); size++)
		key->bytes[size] = size % 2 ? 0x5a : 0x6d;
	if (size || !*is_given)
		return true;
	for (;
	     isxdigit((uint8_t)text[0]) && isxdigit((uint8_t)text[1]) && size < sizeof(key->bytes);
	     text += text[2] == ':' ? 3 : 2)
		key->bytes[size++] = strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
	return (!*text && size >= SHORTEST_RSS_KEY) ||
	       error_invalid(error, "an RSS key is random, symmetric, or %d to %d bytes in hex",
			     SHORTEST_RSS_KEY, RSS_MAX_KEY_SIZE);
}

static bool respell_rss_key(const char *text, char *out, struct error *error)
{
	return format_parse_rss_key(text, &(struct rss_key){0}, &(bool){false}, error) &&
	       write_out(out, "%s", text);
}

static bool respell_service(const char *text, char *out, struct error *error)
{
	struct host_service service;

	if (!format_parse_service(text, &service, error))
		return false;
	if (!service.protocol)
		return write_out(out, "all");
	const char *protocol = service.protocol == IPPROTO_TCP ? "tcp" : "udp";
	if (service.first_port == service.last_port)
		return write_out(out, "%s/%u", protocol, service.first_port);
	return write_out(out, "%s/%u-%u", protocol, service.first_port, service.last_port);
}

static bool respell_core_range(const char *text, char *out, struct error *error)
{
	int first, last;

	return format_parse_core_range(text, &first, &last, error) &&
	       write_out(out, "%d-%d", first, last);
}

static bool respell_endpoint(const char *text, char *out, struct error *error)
{
	struct ip_addr address;
	uint16_t port;

	return format_parse_endpoint(text, &address, &port, error) &&
	       write_out(out, address.family == IP_V6 ? "[%s]:%u" : "%s:%u",
			 ip_addr_text(&address).s, port);
}

static bool respell_listener(const char *text, char *out, struct error *error)
{
	struct ip_addr address;
	uint16_t port;

	if (format_parse_endpoint(text, &address, &port, error) && ip_addr_is_multicast(&address))
		return error_invalid(error,
				     "%s is a multicast address, which takes no connections; use "
				     "one of this machine's",
				     ip_addr_text(&address).s);
	return respell_endpoint(text, out, error);
}

bool format_parse_collector(const char *text, struct ip_addr *address, uint16_t *port,
			    struct error *error)
{
	const char *colon = strchr(text, ':');

	*port = SFLOW_PORT;
	if (*text == '[' || (colon && !strchr(colon + 1, ':')))
		return format_parse_endpoint(text, address, port, error);
	return ip_addr_parse(text, address, error);
}

static bool respell_address(const char *text, char *out, struct error *error)
{
	struct ip_addr address;

	return ip_addr_parse(text, &address, error) &&
	       write_out(out, "%s", ip_addr_text(&address).s);
}

static bool respell_collector(const char *text, char *out, struct error *error)
{
	struct ip_addr address;
	uint16_t port;

	if (!format_parse_collector(text, &address, &port, error))
		return false;
	return port == SFLOW_PORT ? write_out(out, "%s", ip_addr_text(&address).s)
				  : respell_endpoint(text, out, error);
}

static bool respell_address_prefix(const char *text, char *out, struct error *error)
{
	struct ip_prefix prefix;

	if (!ip_prefix_parse(text, &prefix, error))
		return false;
	if (!strchr(text, '/'))
		return error_invalid(error, "%s lacks its network's length; add it, as in %s/%d",
				     text, text, prefix.addr.family == IP_V4 ? 24 : 64);
	return write_out(out, "%s", ip_prefix_text(&prefix).s);
}

static bool respell_route_prefix(const char *text, char *out, struct error *error)
{
	struct ip_prefix prefix;

	if (strcasecmp(text, "default") == 0)
		return write_out(out, "default");
	return ip_network_parse(text, &prefix, error) &&
	       write_out(out, "%s", ip_prefix_text(&prefix).s);
}

static bool respell_network(const char *text, char *out, struct error *error)
{
	struct ip_prefix prefix;

	return ip_network_parse(text, &prefix, error) &&
	       write_out(out, "%s",
			 strchr(text, '/') ? ip_prefix_text(&prefix).s
					   : ip_addr_text(&prefix.addr).s);
}

static bool respell_mac(const char *text, char *out, struct error *error)
{
	struct mac_addr mac;

	return mac_addr_parse(text, &mac, error) && write_out(out, "%s", mac_addr_text(&mac).s);
}

static bool respell_name(const char *text, const char *what, size_t size, char *out,
			 struct error *error)
{
	size_t length = strspn(text, NAME_CHARACTERS);

	if (text[length] || length >= size || !strspn(text, ALPHANUMERIC))
		return error_invalid(error,
				     "\"%.60s\" is not %s; use 1 to %zu letters, "
				     "digits and . _ -, starting with a letter or digit",
				     text, what, size - 1);
	return write_out(out, "%s", text);
}

static bool respell_interface_name(const char *text, char *out, struct error *error)
{
	return respell_name(text, "an interface name", INTERFACE_NAME_SIZE, out, error);
}

static bool respell_screen_name(const char *text, char *out, struct error *error)
{
	if (strcmp(text, "none") == 0) /* which is hopctl's word for taking one off */
		return error_invalid(
			error,
			"\"none\" cannot name a filter or list; leave the key out to have none");
	return respell_name(text, "a name for a filter or list", SCREEN_NAME_SIZE, out, error);
}

/* Takes up to `max_digits` hexadecimal digits off the front of `text`. */
static bool take_hex(const char **text, size_t max_digits, unsigned long *number)
{
	size_t digits = strspn(*text, "0123456789abcdefABCDEF");

	*number = strtoul(*text, NULL, 16);
	*text += digits;
	return digits >= 1 && digits <= max_digits;
}

static bool respell_pci_address(const char *text, const char *arguments, char *out)
{
	unsigned long domain = 0, bus, slot, function;

	if (memchr(text, ':', arguments - text) != memrchr(text, ':', arguments - text) &&
	    !(take_hex(&text, 8, &domain) && *text++ == ':'))
		return false;
	return take_hex(&text, 2, &bus) && *text++ == ':' && take_hex(&text, 2, &slot) &&
	       *text++ == '.' && take_hex(&text, 1, &function) && text == arguments && slot < 32 &&
	       function < 8 &&
	       write_out(out, "%04lx:%02lx:%02lx.%lx%s", domain, bus, slot, function, arguments);
}

static bool respell_device(const char *text, char *out, struct error *error)
{
	const char *arguments = strchrnul(text, ',');
	size_t length = arguments - text;
	bool is_name = isalpha((unsigned char)*text) && strspn(text, NAME_CHARACTERS) == length;

	if (respell_pci_address(text, arguments, out))
		return true;
	/* DPDK names its drivers CLASS_NAME, as in net_tap. */
	if (is_name && text[strspn(text, ALPHANUMERIC)] == '_' && length <= LONGEST_DEVICE_NAME &&
	    write_out(out, "%s", text))
		return true;
	if (is_name && length < INTERFACE_NAME_SIZE)
		return error_invalid(
			error,
			"\"%.*s\" looks like a Linux interface, not a DPDK device; give "
			"its PCI address (see ethtool -i %.*s), or "
			"\"net_af_packet0,iface=%.*s\"",
			(int)length, text, (int)length, text, (int)length, text);
	return error_invalid(error,
			     "\"%.60s\" is not a device; give a PCI address such as 0000:03:00.0, "
			     "or a virtual device such as \"net_tap0,iface=wan0\"",
			     text);
}

static bool respell_path(const char *text, const char *folder, char *out, struct error *error)
{
	const char *separator = "";

	if (text[0] == '~' && text[1] == '/')
		return error_invalid(error, "hopd does not expand the ~ in %.200s; write it out",
				     text);
	if (text[0] == '/' || !folder) {
		folder = "";
	} else {
		while (text[0] == '.' && text[1] == '/')
			text += 1 + strspn(text + 1, "/");
		if (!*folder || folder[strlen(folder) - 1] != '/')
			separator = "/";
	}
	return write_out(out, "%s%s%s", folder, separator, text) ||
	       error_invalid(error, "the path is longer than %d bytes; choose a shorter one",
			     FORMAT_TEXT_SIZE - 1);
}

bool format_respell(const char *format, const char *text, const char *folder,
		    char out[FORMAT_TEXT_SIZE], struct error *error)
{
	static const struct {
		const char *name;
		bool (*respell)(const char *text, char *out, struct error *error);
	} formats[] = {
		{"address-prefix", respell_address_prefix},
		{"core-range", respell_core_range},
		{"rss-key", respell_rss_key},
		{"collector", respell_collector},
		{"device", respell_device},
		{"endpoint", respell_listener},
		{"interface-name", respell_interface_name},
		{"ip-address", respell_address},
		{"mac-address", respell_mac},
		{"network", respell_network},
		{"route-prefix", respell_route_prefix},
		{"screen-name", respell_screen_name},
		{"service", respell_service},
	};

	if (strcmp(format, "file-path") == 0)
		return respell_path(text, folder, out, error);
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcmp(format, formats[i].name) == 0)
			return formats[i].respell(text, out, error);
	return error_fail(error, ERROR_NOT_FOUND, "the schema's format \"%s\" is unknown", format);
}
