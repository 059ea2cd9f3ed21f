#include "nhop/buckets.h"

#include <sys/param.h>

#include "base/publish.h"
#include "nhop/nexthop.h"

enum { FEWEST_BUCKETS = 256, MOST_BUCKETS = 16384, BUCKETS_OF_THE_LIGHTEST = 48 };

static uint32_t total_weight(const struct bucket_member *members, unsigned n_members)
{
	uint32_t total = 0;

	for (unsigned i = 0; i < n_members; i++)
		total += members[i].weight;
	return MAX(total, 1);
}

uint32_t buckets_needed(const struct bucket_member *members, unsigned n_members)
{
	uint32_t total = total_weight(members, n_members), lightest = total, count = FEWEST_BUCKETS;

	for (unsigned i = 0; i < n_members; i++)
		lightest = MIN(lightest, members[i].weight);
	while (count < MOST_BUCKETS && count * lightest < BUCKETS_OF_THE_LIGHTEST * total)
		count *= 2;
	return count;
}

/* Whole shares first; the buckets left over go to the largest remainders. */
static void find_quotas(uint32_t n_buckets, const struct bucket_member *members, unsigned n_members,
			uint32_t *quotas)
{
	uint32_t total = total_weight(members, n_members), left = n_buckets;
	uint32_t remainders[NEXTHOP_MAX_PATHS] = {0};

	for (unsigned i = 0; i < n_members; i++) {
		quotas[i] = n_buckets * members[i].weight / total;
		remainders[i] = n_buckets * members[i].weight % total;
		left -= quotas[i];
	}
	for (; left > 0; left--) {
		unsigned largest = 0;
		for (unsigned i = 1; i < n_members; i++)
			if (remainders[i] > remainders[largest])
				largest = i;
		quotas[largest]++;
		remainders[largest] = 0;
	}
}

void buckets_share(hop_id *buckets, uint32_t n_buckets, const struct bucket_member *members,
		   unsigned n_members)
{
	uint32_t quotas[NEXTHOP_MAX_PATHS] = {0}, n_spare = 0;
	uint16_t spare[MOST_BUCKETS];

	find_quotas(n_buckets, members, n_members, quotas);
	for (uint32_t bucket = 0; bucket < n_buckets; bucket++) {
		unsigned i = 0;
		while (i < n_members && members[i].hop != buckets[bucket])
			i++;
		if (i < n_members && quotas[i] > 0)
			quotas[i]--;
		else
			spare[n_spare++] = bucket;
	}
	for (unsigned i = 0; i < n_members; i++)
		for (; quotas[i] > 0 && n_spare > 0; quotas[i]--)
			publish(&buckets[spare[--n_spare]], members[i].hop);
}
