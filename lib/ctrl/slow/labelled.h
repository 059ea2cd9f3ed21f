/* Labelled frames that the workers cannot send on (RFC 3032, sections 2.3 and 3). */
#pragma once

#include "ctrl/slow/output.h"
#include "forward/switching.h"

enum {
	EXTENDED_QUOTE = 128, /* the one size that readers from before RFC 4884 understand too */
	EXTENSION_HEADERS = 8,
	LABELLED_ERROR_ROOM = EXTENDED_QUOTE + EXTENSION_HEADERS + MOST_LABELS_READ * ENTRY_SIZE,
};

/* The labels that a datagram has been taken out of, and what they said. */
struct labelled {
	const struct switching *switching;
	struct course onward; /* unless it is routed */
	size_t stack_size;
	uint8_t stack[MOST_LABELS_READ * ENTRY_SIZE];
};

/* Takes over the frame. */
void labelled_input(struct router *router, const struct interface *arrival,
		    struct rte_mbuf *packet);

/* Gives an ICMP error a new body in `room`, with the labels after its quote (RFC 4950). */
void labelled_extend_error(const struct labelled *labelled, struct message *error,
			   uint8_t room[LABELLED_ERROR_ROOM]);

/* Whether an ICMP error must follow its cause to the path's end, rather than take the way `back`.
 */
bool labelled_needs_detour(const struct labelled *labelled, const struct course *back);

/* Takes over such an error. */
void labelled_send_along(struct router *router, const struct labelled *labelled,
			 struct rte_mbuf *error);
