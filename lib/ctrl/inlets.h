/* Tells the workers which interface each VLAN tag leads to. */
#pragma once

#include "ctrl/interface.h"
#include "forward/plane.h"

/* What a frame that comes in on the interface is marked with. */
inlet inlets_word(const struct interface *interface);

/* Publishes the interface's table of tags, and its entry in its parent's. */
void inlets_publish(struct plane *plane, const struct interface *interface);

/* Until it is published again, the VLAN takes in no frame. */
void inlets_close(const struct interface *vlan);

/* Undoes inlets_publish. The interface's table is still in use for a grace period. */
void inlets_withdraw(struct plane *plane, const struct interface *interface);

/* The packets from this index that wait for the control thread no longer count as its own. */
void inlets_renew_serial(struct plane *plane, struct interface *interface);

/* Renews `vrf_entrances`: a loopback if the VRF has one, and else any interface that is up. */
void inlets_choose_entrances(struct plane *plane, const struct interfaces *interfaces);
