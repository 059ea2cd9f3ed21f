#include "nhop/group.h"

#include <stdlib.h>

#include "nhop/nexthop.h"

struct nhop_group *group_create(unsigned room)
{
	return calloc(1, sizeof(struct nhop_group) + room * sizeof(struct bucket_member));
}

void group_free(struct nhop_group *group)
{
	if (group)
		free(group->adjacency.buckets);
	free(group);
}

/*
 * The layout with every member alive, which follows the buckets in their allocation. Flows return
 * to it, so their paths do not depend on the order in which links have come up.
 */
static hop_id *home_of(const struct nhop_group *group)
{
	return group->adjacency.buckets + group->n_buckets;
}

static unsigned list_members(const struct nhop_group *group, uint64_t mask,
			     struct bucket_member *members)
{
	unsigned count = 0;

	for (unsigned i = 0; i < group->n_members; i++)
		if (mask >> i & 1)
			members[count++] = group->members[i];
	return count;
}

bool group_lay_out(struct nhop_group *group, const struct nhop_group *model)
{
	struct bucket_member primaries[NEXTHOP_MAX_PATHS];
	size_t count = buckets_needed(group->members, group->n_members);

	if (model && model->n_buckets > count)
		count = model->n_buckets;
	hop_id *buckets = calloc(2 * count, sizeof(*buckets));

	if (!buckets)
		return false;
	for (uint32_t i = 0; model && i < count; i++)
		buckets[i] = buckets[count + i] = adjacency_member(&model->adjacency, i);
	buckets_share(buckets + count, NULL, count, primaries,
		      list_members(group, ~group->backups, primaries));
	free(group->adjacency.buckets);
	group->adjacency = (struct adjacency){.action = ACTION_MULTIPATH, .buckets = buckets};
	group->n_buckets = count;
	group->sharing = 0;
	return true;
}

void group_share(struct nhop_group *group, uint64_t members)
{
	struct bucket_member chosen[NEXTHOP_MAX_PATHS];
	hop_id *buckets = group->adjacency.buckets;

	if (members == group->sharing)
		return;
	publish(&group->adjacency.bucket_mask, group->n_buckets - 1);
	buckets_share(buckets, home_of(group), group->n_buckets, chosen,
		      list_members(group, members, chosen));
	publish(&group->adjacency.bucket_mask, buckets_period(buckets, group->n_buckets) - 1);
	store_whole(&group->sharing, members);
}

double group_share_of(const struct nhop_group *group, unsigned member)
{
	uint32_t count = 0;

	for (uint32_t bucket = 0; bucket < group->n_buckets; bucket++)
		count += group->adjacency.buckets[bucket] == group->members[member].hop;
	return (double)count / group->n_buckets;
}
