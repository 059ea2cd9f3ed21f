#include "port/pci.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <rte_pci.h>

#include "port/sysfs.h"

#define DEVICE "/sys/bus/pci/devices/%s"
#define NO_IOMMU_MODE "/sys/module/vfio/parameters/enable_unsafe_noiommu_mode"

enum { CLASS_NETWORK = 0x02 };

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

/* Mellanox cards stay with their kernel driver, which DPDK works through. */
static bool is_bifurcated(const char *driver)
{
	return strncmp(driver, "mlx", 3) == 0;
}

static bool is_nic(const char *address)
{
	return sysfs_number(0, DEVICE "/class", address) >> 16 == CLASS_NETWORK;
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

static struct finding examine_device(const char *address)
{
	if (sysfs_exists(DEVICE, address) && is_nic(address))
		return finding_fine("it is a NIC, %04lx:%04lx",
				    sysfs_number(0, DEVICE "/vendor", address),
				    sysfs_number(0, DEVICE "/device", address));
	struct finding finding = finding_fault("%s; take the address from the list of NICs",
					       sysfs_exists(DEVICE, address)
						       ? "it is no NIC"
						       : "this machine has no such PCI device");
	finding_add_command(&finding, "dpdk-devbind.py --status-dev net");
	return finding;
}

static struct finding examine_iommu(const char *address)
{
	struct finding finding;

	if (is_bifurcated(driver_of(address).s))
		return finding_fine("its driver needs none");
	if (!pci_needs_physical_addresses(address) && sysfs_exists(DEVICE "/iommu_group", address))
		return finding_fine("an IOMMU confines it");
	if (pci_needs_physical_addresses(address) || sysfs_line(NO_IOMMU_MODE).s[0] == 'Y')
		return finding_advice("its driver uses no IOMMU to keep it from other memory");
	if (sysfs_exists("/sys/firmware/acpi/tables/DMAR")) {
		finding = finding_fault("Linux has left the IOMMU off");
		finding_add_boot_arguments(&finding, "iommu", "intel_iommu=on iommu=pt");
	} else if (sysfs_exists("/sys/firmware/acpi/tables/IVRS")) {
		finding = finding_fault("Linux has left the IOMMU off; take amd_iommu=off and "
					"iommu=off out of its boot arguments");
	} else {
		finding = finding_fault("there is no IOMMU; turn on VT-d or AMD-Vi in the "
					"firmware, or else let the NIC write to any memory");
		finding_add_command(&finding, "modprobe vfio && echo 1 > " NO_IOMMU_MODE);
	}
	return finding;
}

/* dpdk-devbind.py leaves alone a NIC that has routes, so its interfaces go down first. */
static void add_binding(struct finding *finding, const char *address)
{
	/* A virtio NIC has a device of its own between the two. */
	glob_t interfaces = sysfs_list(DEVICE "/{,virtio*/}net/*", address);

	for (size_t i = 0; i < interfaces.gl_pathc; i++) {
		const char *path = interfaces.gl_pathv[i];
		if (!(sysfs_number(0, "%s/flags", path) & IFF_UP))
			continue;
		finding_append(finding,
			       "; Linux is using it as %s, so be sure that you are not logged in "
			       "through that",
			       basename(path));
		finding_add_command(finding, "ip link set %s down", basename(path));
	}
	globfree(&interfaces);
	if (!sysfs_exists("/sys/bus/pci/drivers/vfio-pci") && !strstr(finding->command, "modprobe"))
		finding_add_command(finding, "modprobe vfio-pci");
	finding_add_command(finding, "dpdk-devbind.py --bind=vfio-pci %s", address);
}

/* uio sets up no translation, so an IOMMU that Linux uses would block all its DMA. */
static bool suits_dpdk(const char *driver, const char *address)
{
	if (is_uio(driver))
		return strncmp(sysfs_line(DEVICE "/iommu_group/type", address).s, "DMA", 3) != 0;
	return strcmp(driver, "vfio-pci") == 0 || is_bifurcated(driver);
}

static struct finding examine_driver(const char *address)
{
	struct sysfs_name driver = driver_of(address);
	struct finding finding =
		finding_fine("it is bound to %s", driver.s[0] ? driver.s : "no driver");

	if (!suits_dpdk(driver.s, address)) {
		finding.severity = SEVERITY_FAULT;
		if (is_uio(driver.s))
			finding_append(&finding, ", which does not work behind an IOMMU");
		add_binding(&finding, address);
	}
	return finding;
}

/* VFIO hands out a group only if Linux does DMA with none of its devices. */
static bool blocks_group(const char *driver)
{
	return driver[0] && strcmp(driver, "vfio-pci") != 0 && strcmp(driver, "pci-stub") != 0 &&
	       strcmp(driver, "pcieport") != 0;
}

static void examine_members(struct finding *finding, const char *address)
{
	glob_t members = sysfs_list(DEVICE "/iommu_group/devices/*", address);
	bool only_nics = true;

	for (size_t i = 0; i < members.gl_pathc; i++) {
		const char *member = basename(members.gl_pathv[i]);
		struct sysfs_name driver = driver_of(member);
		if (strcmp(member, address) == 0 || !blocks_group(driver.s))
			continue;
		finding->severity = SEVERITY_FAULT;
		finding_append(finding, "; so is %s, which is bound to %s", member, driver.s);
		if (is_nic(member))
			add_binding(finding, member);
		else
			only_nics = false;
	}
	globfree(&members);
	/* It might be the disk controller: no command may take that away. */
	if (!only_nics) {
		finding_append(finding, "; move the card to a slot with a group of its own");
		finding->command[0] = '\0';
	}
}

static struct finding examine_group(const char *address)
{
	struct sysfs_name group = sysfs_link(DEVICE "/iommu_group", address);
	char path[sizeof(group.s) + 16];

	if (!group.s[0] || pci_needs_physical_addresses(address) ||
	    is_bifurcated(driver_of(address).s))
		return finding_fine("no IOMMU group applies");
	struct finding finding = finding_fine("it is in IOMMU group %s", group.s);
	examine_members(&finding, address);
	sprintf(path, "/dev/vfio/%s", group.s);
	if (finding.severity == SEVERITY_FINE && access(path, R_OK | W_OK) != 0 &&
	    errno == EACCES) {
		finding = finding_fault("user %u may not open %s", getuid(), path);
		finding_add_command(&finding, "chown %u %s", getuid(), path);
	}
	return finding;
}

struct finding pci_examine(const char *device, enum pci_aspect aspect)
{
	static struct finding (*const examine[PCI_ASPECTS])(const char *address) = {
		[PCI_DEVICE] = examine_device,
		[PCI_IOMMU] = examine_iommu,
		[PCI_DRIVER] = examine_driver,
		[PCI_GROUP] = examine_group,
	};

	return examine[aspect](address_of(device).s);
}

bool pci_check(const char *device, struct error *error)
{
	for (enum pci_aspect aspect = 0; aspect < PCI_ASPECTS; aspect++)
		if (!finding_passes(pci_examine(device, aspect),
				    aspect == PCI_DEVICE ? ERROR_NOT_FOUND : ERROR_CONFLICT, error))
			return false;
	return true;
}
