/* What Linux knows of a PCI device, before DPDK takes it. Devices may carry ",arguments". */
#pragma once

#include "base/error.h"

bool pci_is_address(const char *device);

/* Its NUMA node, or -1. */
int pci_node(const char *device);

/* Whether its driver does DMA without an IOMMU. */
bool pci_needs_physical_addresses(const char *device);

/* Refuses a device that is absent or not bound for DPDK, with the command that mends it. */
bool pci_check(const char *device, struct error *error);
