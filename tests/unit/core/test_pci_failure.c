/* The errors are as port_open words them, with what DPDK 22.11's source logs and returns. */
#include "base/array.h"
#include "port/pci.h"
#include "support/testing.h"

static struct error explained(const char *driver, const char *text)
{
	struct error error;

	error_set(&error, ERROR_SYSTEM, "%s", text);
	pci_explain_failure(driver, &error);
	return error;
}

TEST(a_rejected_optic_is_named_wherever_ixgbe_meets_it)
{
	const struct error errors[] = {
		explained(NULL, "no DPDK driver took it (DPDK says: eth_ixgbe_dev_init(): "
				"Unsupported SFP+ Module; eth_ixgbe_dev_init(): Hardware "
				"Initialization Failure: -19)"),
		explained("net_ixgbe", "it failed to start: Input/output error (DPDK says: "
				       "ixgbe_dev_start(): failure in ixgbe_dev_start(): -19)"),
		explained("net_ixgbe", "it failed to start: Operation not permitted"),
	};

	for (size_t i = 0; i < COUNT_OF(errors); i++)
		expect_text(errors[i].text, "SFP+ module; fit one that");
}

TEST(other_failures_keep_their_words)
{
	const char *refused = "it failed to start: Operation not permitted";
	const char *broken = "it failed to start: Input/output error (DPDK says: "
			     "ixgbe_dev_start(): failure in ixgbe_dev_start(): -12)";
	const struct error errors[] = {explained("net_i40e", refused),
				       explained("net_ixgbe", broken)};

	assert_string_equal(errors[0].text, refused);
	assert_string_equal(errors[1].text, broken);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rejected_optic_is_named_wherever_ixgbe_meets_it),
		cmocka_unit_test(other_failures_keep_their_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
