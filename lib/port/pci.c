#include "port/pci.h"

#include <stdio.h>
#include <string.h>

#include <rte_pci.h>

#include "port/sysfs.h"

#define DEVICE "/sys/bus/pci/devices/%s"

static struct sysfs_name address_of(const char *device)
{
	struct sysfs_name address;

	snprintf(address.s, sizeof(address.s), "%.*s", (int)strcspn(device, ","), device);
	return address;
}

static struct sysfs_name driver_of(const char *device)
{
	return sysfs_link(DEVICE "/driver", address_of(device).s);
}

static bool is_uio(const char *driver)
{
	return strcmp(driver, "igb_uio") == 0 || strcmp(driver, "uio_pci_generic") == 0;
}

bool pci_is_address(const char *device)
{
	return rte_pci_addr_parse(address_of(device).s, &(struct rte_pci_addr){0}) == 0;
}

int pci_node(const char *device)
{
	return sysfs_number(-1, DEVICE "/numa_node", address_of(device).s);
}

bool pci_needs_physical_addresses(const char *device)
{
	struct sysfs_name group = sysfs_line(DEVICE "/iommu_group/name", address_of(device).s);

	return is_uio(driver_of(device).s) || strcmp(group.s, "vfio-noiommu") == 0;
}

bool pci_check(const char *device, struct error *error)
{
	struct sysfs_name address = address_of(device), driver = driver_of(device);

	if (!sysfs_exists(DEVICE, address.s))
		return error_fail(error, ERROR_NOT_FOUND,
				  "this machine has no such PCI device; dpdk-devbind.py --status "
				  "lists those that it has");
	/* Mellanox cards stay with their kernel driver, which DPDK works through. */
	if (strcmp(driver.s, "vfio-pci") == 0 || is_uio(driver.s) ||
	    strncmp(driver.s, "mlx", 3) == 0)
		return true;
	return error_fail(error, ERROR_CONFLICT,
			  "it is bound to %s; run: dpdk-devbind.py --bind=vfio-pci %s",
			  driver.s[0] ? driver.s : "no driver", address.s);
}
