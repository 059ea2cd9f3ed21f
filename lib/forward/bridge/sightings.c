#include "forward/bridge/sightings.h"

#include "base/arena.h"
#include "base/hash.h"
#include "nhop/nexthop.h"

enum { RECENT_BITS = 10 };

struct sightings {
	/* The control thread's. */
	uint32_t n_taken, round;

	/* The worker's. */
	_Alignas(RTE_CACHE_LINE_SIZE) uint32_t n_posted;
	station ring[SIGHTINGS];
	struct recent {
		station seen;
		uint32_t round;
	} recent[1 << RECENT_BITS];
	/* Moves have a share of their own, which a member's new stations cannot use up. */
	struct share {
		uint32_t round, count;
	} shares[INTERFACE_LIMIT][2];
};

struct sightings *sightings_create(void)
{
	return sparse_alloc(sizeof(struct sightings));
}

void sightings_destroy(struct sightings *sightings)
{
	if (sightings)
		sparse_free(sightings, sizeof(*sightings));
}

void sightings_post(struct sightings *sightings, station seen, bool has_moved)
{
	uint32_t round = load_whole(&sightings->round);
	uint32_t n_free = SIGHTINGS - (sightings->n_posted - observe(&sightings->n_taken));
	struct recent *recent = &sightings->recent[hash_mix(0, seen) >> (64 - RECENT_BITS)];
	struct share *share = &sightings->shares[station_member(seen)][has_moved];

	if (share->round != round)
		*share = (struct share){.round = round};
	if ((recent->seen == seen && recent->round == round) || share->count >= n_free)
		return;
	*recent = (struct recent){seen, round};
	share->count++;
	sightings->ring[sightings->n_posted % SIGHTINGS] = seen;
	publish(&sightings->n_posted, sightings->n_posted + 1);
}

size_t sightings_take(struct sightings *sightings, station taken[SIGHTINGS])
{
	uint32_t count = observe(&sightings->n_posted) - sightings->n_taken;

	for (uint32_t i = 0; i < count; i++)
		taken[i] = sightings->ring[(sightings->n_taken + i) % SIGHTINGS];
	if (count)
		publish(&sightings->n_taken, sightings->n_taken + count);
	return count;
}

void sightings_end_round(struct sightings *sightings)
{
	store_whole(&sightings->round, sightings->round + 1);
}
