/*
 * Checks the workers' tables against the routes, in slices. IPv4: both ends of every /24, and every
 * address of a /24 that has longer prefixes. IPv6: both ends of every stretch in which neither a
 * prefix nor an entry of the table begins or ends. Labels: each, once there have been any. It
 * shares no code with the building of the FIB.
 *
 * Tables may be thousands and mostly empty. In DXR, the first /16 stands for all of a run that has
 * the same route and the same leaf.
 */
#pragma once

#include "ctrl/rib/rib.h"

enum { VERIFY_EXAMPLES = 10 };

/* Start from a zeroed one. */
struct rib_verification {
	uint64_t position4;
	ip_bits position6;
	bool is_through;
	uint32_t label;
	size_t n_checked, n_wrong;
	struct rib_mismatch {
		struct ip_addr address;
		hop_id expected, found;
	} examples[VERIFY_EXAMPLES];
};

/*
 * True when it is through, and ready to go on with another VRF. The RIB must be settled; it pauses
 * at what is still being flushed.
 */
bool rib_verify_step(struct rib_verification *verification, const struct rib *rib,
		     const struct vrf *vrf, struct slice *slice);
