/*
 * The grammar of a route line: a head, which ends with the prefix, and then options. A route may
 * go on over several lines, so it is read in steps. Any thread.
 */
#pragma once

#include "api/routes/route_draft.h"
#include "api/routes/words.h"

struct line_parser {
	bool withdraw;	    /* the only field that the caller sets */
	bool skipped;	    /* the kernel made the route, or it has expired */
	bool has_pref;	    /* as every route that `ip -6 route` prints */
	bool is_advertised; /* "proto ra" */
	bool has_mtu;
	bool multipath;
	bool has_weight, has_labels; /* of the last path */
	/* What hopd cannot honour. It is an error unless a later word has the route skipped. */
	const char *unsupported;
	struct route_draft draft;
};

/* Starts a route, whose first word has been taken from `words` already. */
bool line_parser_start(struct line_parser *parser, const char *first, struct words *words,
		       struct error *error);

/* Reads more options of the same route, from `first` on. */
bool line_parser_continue(struct line_parser *parser, const char *first, struct words *words,
			  struct error *error);

bool line_parser_finish(struct line_parser *parser, struct route_batch *batch, uint32_t line,
			struct error *error);
