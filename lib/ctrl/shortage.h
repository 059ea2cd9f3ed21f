/*
 * A change secures its memory beforehand and may be refused. What follows from a change or from a
 * link's or neighbor's news cannot be, so it is put off until memory or a full table has room.
 */
#pragma once

#include "ctrl/router.h"

/* Something that can be worked out again has been left undone. */
void shortage_note(struct router *router);

/* Tries all of that again, once a second. */
void shortage_poll(struct router *router);

/* Between attempts at what cannot be put off: frees what it can, and lets other threads do so. */
void shortage_wait(struct rcu *rcu);
