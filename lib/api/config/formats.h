/*
 * The schema's "format"s. Each takes no more than the "pattern" beside it allows, says better what
 * is wrong, and gives the value one spelling. Errors name no place.
 */
#pragma once

#include <limits.h>

#include "ctrl/settings.h"

enum { FORMAT_TEXT_SIZE = PATH_MAX };

/* Relative paths are joined to `folder`, unless that is NULL. */
bool format_respell(const char *format, const char *text, const char *folder,
		    char out[FORMAT_TEXT_SIZE], struct error *error);

/* "LOW-HIGH". */
bool format_parse_range(const char *text, uint64_t max, uint64_t *low, uint64_t *high);

/* "2-5". */
bool format_parse_core_range(const char *text, int *first, int *last, struct error *error);

/* "random", which leaves `is_given` false, "symmetric", or bytes in hex. */
bool format_parse_rss_key(const char *text, struct rss_key *key, bool *is_given,
			  struct error *error);

/* "tcp/22", "udp/60000-61000" or "all". */
bool format_parse_service(const char *text, struct host_service *service, struct error *error);

/* "ADDRESS:PORT" or "[ADDRESS]:PORT". */
bool format_parse_endpoint(const char *text, struct ip_addr *address, uint16_t *port,
			   struct error *error);

/* The same, or an address alone for sFlow's usual port. */
bool format_parse_collector(const char *text, struct ip_addr *address, uint16_t *port,
			    struct error *error);
