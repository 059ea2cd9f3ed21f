/* The part of pci.h that knows how drivers fail. */
#include <errno.h>
#include <string.h>

#include "port/pci.h"

/* DPDK's ixgbe always sets allow_unsupported_sfp, so a rejected module is of the wrong kind. */
#define OPTIC_ADVICE                                                                               \
	"fit one that is coded as 10GBASE-SR or -LR, 1000BASE-SX, -LX or -T, or a direct-attach "  \
	"cable; any vendor will do, and allow_unsupported_sfp makes no difference"

void pci_explain_failure(const char *driver, struct error *error)
{
	bool is_ixgbe = driver && strcmp(driver, "net_ixgbe") == 0;

	/* The first is logged by the probe. -19 is IXGBE_ERR_SFP_NOT_SUPPORTED. */
	if (strstr(error->text, "Unsupported SFP+ Module") ||
	    strstr(error->text, "failure in ixgbe_dev_start(): -19"))
		error_set(error, ERROR_SYSTEM, "ixgbe rejects its SFP+ module; " OPTIC_ADVICE);
	/* A start resets the NIC. If that meets such a module, it returns -1 and logs nothing. */
	else if (is_ixgbe && strstr(error->text, "to start") &&
		 strstr(error->text, strerror(EPERM)))
		error_set(error, ERROR_SYSTEM,
			  "ixgbe could not reset it, most likely because it rejects the SFP+ "
			  "module; " OPTIC_ADVICE);
	else if (strstr(error->text, "/dev/vfio/") && strstr(error->text, strerror(EBUSY)))
		error_set(error, ERROR_CONFLICT,
			  "another process has its IOMMU group; run: fuser -v /dev/vfio/*");
}
