/* What Linux knows of a PCI device, before DPDK takes it. Devices may carry ",arguments". */
#pragma once

#include "port/finding.h"

bool pci_is_address(const char *device);

/* Its NUMA node, or -1. */
int pci_node(const char *device);

/* Whether its driver does DMA without an IOMMU. */
bool pci_needs_physical_addresses(const char *device);

/* In the order in which their faults have to be mended. */
enum pci_aspect { PCI_DEVICE, PCI_IOMMU, PCI_DRIVER, PCI_GROUP, PCI_ASPECTS };

/* Only reads sysfs. After a fault in PCI_DEVICE, the other aspects mean nothing. */
struct finding pci_examine(const char *device, enum pci_aspect aspect);

/* Refuses a device with its first fault, and the command that mends it. */
bool pci_check(const char *device, struct error *error);

/*
 * Rewords the error of a failed probe or start, which must include what DPDK logged, if it shows
 * a known cause. `driver` is DPDK's name for it, or NULL if the probe failed.
 */
void pci_explain_failure(const char *driver, struct error *error);
