#include "forward/reverse_path.h"

#include "forward/verdict.h"
#include "nhop/group.h"

/* Routes between VRFs may lead in a circle, and through groups in very many ways. */
enum { MOST_STEPS = 4096 };

struct search {
	const struct plane *plane;
	struct reverse_path_check check;
	uint32_t interface;
	const struct ip_addr *source;
	unsigned n_steps;
};

static bool leads_back(struct search *search, hop_id hop, unsigned n_crossings);

static bool table_leads_back(struct search *search, uint16_t vrf, unsigned n_crossings)
{
	const struct fib *fib = plane_fib(search->plane, vrf);

	return leads_back(search, fib_lookup_one(fib, search->source, search->check.takes_default),
			  n_crossings);
}

static bool group_leads_back(struct search *search, const struct nhop_group *group,
			     unsigned n_crossings)
{
	for (uint64_t left = load_whole(&group->sharing); left; left &= left - 1)
		if (leads_back(search, group->members[__builtin_ctzll(left)].hop, n_crossings))
			return true;
	return false;
}

static bool leads_back(struct search *search, hop_id hop, unsigned n_crossings)
{
	const struct adjacency *adjacency = nhop_adjacency(search->plane->nhops, hop);

	if (++search->n_steps > MOST_STEPS)
		return false;
	switch (adjacency->action) {
	case ACTION_FORWARD:
	case ACTION_CONNECTED:
	case ACTION_UNRESOLVED:
		return search->check.mode == REVERSE_PATH_LOOSE ||
		       adjacency->interface == search->interface;
	case ACTION_LABEL:
		return leads_back(search, adjacency->via, n_crossings);
	case ACTION_MULTIPATH:
		return group_leads_back(search, group_of(adjacency), n_crossings);
	case ACTION_LOOKUP:
		return n_crossings < MOST_VRF_CROSSINGS &&
		       table_leads_back(search, adjacency->vrf, n_crossings + 1);
	default:
		return false;
	}
}

bool reverse_path_follow(const struct plane *plane, struct reverse_path_check check, inlet arrival,
			 const struct ip_addr *source, hop_id hop)
{
	return leads_back(&(struct search){plane, check, inlet_interface(arrival), source, 0}, hop,
			  0);
}

bool reverse_path_holds(const struct plane *plane, struct reverse_path_check check, inlet arrival,
			const struct ip_addr *source)
{
	return table_leads_back(&(struct search){plane, check, inlet_interface(arrival), source, 0},
				inlet_vrf(arrival), 0);
}
