#include "port/hotplug.h"

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "base/publish.h"

static bool vanished[RTE_MAX_ETHPORTS];

/* On DPDK's interrupt thread. */
static void on_device_event(const char *name, enum rte_dev_event_type event,
			    void *unused __rte_unused)
{
	uint16_t port;

	if (event == RTE_DEV_EVENT_REMOVE && rte_eth_dev_get_port_by_name(name, &port) == 0)
		store_whole(&vanished[port], true);
}

void hotplug_watch(uint16_t port, bool is_pci)
{
	static bool is_watching;

	store_whole(&vanished[port], false);
	if (!is_pci || is_watching)
		return;
	is_watching = true;
	/* vfio-pci asks by itself. With uio there is only the uevent, and SIGBUS on the registers.
	 */
	rte_dev_event_callback_register(NULL, on_device_event, NULL);
	rte_dev_hotplug_handle_enable();
	rte_dev_event_monitor_start();
}

bool hotplug_has_vanished(uint16_t port)
{
	return load_whole(&vanished[port]) || rte_eth_dev_is_removed(port);
}
