/* The members of a group or a chain, and a group's buckets. Only nhop.c changes them. */
#pragma once

#include "nhop/adjacency.h"
#include "nhop/buckets.h"

/* The masks have a bit for each member. */
struct nhop_group {
	struct adjacency adjacency; /* a chain has no buckets */
	uint64_t backups;
	uint64_t sharing; /* those that have buckets */
	bool routed;	  /* a route has used it, so workers may know it */
	uint32_t
		n_buckets; /* of which workers read only as many as differ, to spare their caches */
	unsigned n_members;
	struct bucket_member members[];
};

/* Workers may read its `sharing`, and the members, which do not change. */
static inline const struct nhop_group *group_of(const struct adjacency *multipath)
{
	return (const struct nhop_group *)multipath;
}

/* With room for the members, of which it has none yet. */
struct nhop_group *group_create(unsigned room);
void group_free(struct nhop_group *group);

/* For a group that no worker knows yet. It starts from the buckets of `model`, if there is one. */
bool group_lay_out(struct nhop_group *group, const struct nhop_group *model);

/* Gives all buckets to these members. Workers may read them meanwhile. */
void group_share(struct nhop_group *group, uint64_t members);

double group_share_of(const struct nhop_group *group, unsigned member);
