/* What all commands that change the config share: "dry-run", "confirm" and the answer. */
#pragma once

#include "commands/call.h"

void change_add_query(const struct call *call, struct request *request);

/* Sends `body`, if any, and releases it. Like ip, prints nothing if all is done for good. */
bool change_send(const struct call *call, struct request request, json_t *body,
		 struct error *error);

/* A line for each of the answer's changes. */
void change_print_list(const json_t *answer);

/* That list, and all else that the answer says. */
void change_print(const json_t *answer);

/* Only what the operator may have to act on. */
void change_print_notices(const json_t *answer);
