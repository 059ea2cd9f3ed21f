/* The reverse-path check (RFC 3704): could the router answer a packet's source? Any thread. */
#pragma once

#include "forward/plane.h"

/* Whether `hop` leads to `source`, and for a strict check by the interface of `arrival`. */
bool reverse_path_follow(const struct plane *plane, struct reverse_path_check check, inlet arrival,
			 const struct ip_addr *source, hop_id hop);

/* The same, with the lookup. */
bool reverse_path_holds(const struct plane *plane, struct reverse_path_check check, inlet arrival,
			const struct ip_addr *source);
