/* The words in a filter's rules. Case makes no difference, and errors name no place. */
#pragma once

#include "forward/filter/rule.h"

/* Adds the values that a word stands for. */
typedef bool filter_word_parser(const char *word, span_list *values, struct error *error);

/* A name, a number or a range such as "1024-65535"; for flags, a test such as "syn !ack". */
filter_word_parser filter_parse_protocol, filter_parse_tcp_flags, filter_parse_ports,
	filter_parse_dscp, filter_parse_icmp_type, filter_parse_icmpv6_type, filter_parse_icmp_code;

/* "500pps" or "2.5gbit". It leaves the burst as it is. */
bool filter_parse_rate(const char *word, struct filter_rate *rate, struct error *error);
