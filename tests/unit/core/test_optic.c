/* EEPROMs, laid out by the byte numbers of SFF-8472 and SFF-8636. */
#include <math.h>

#include "port/optic.h"
#include "support/random.h"
#include "support/testing.h"

enum { A2 = 256 }; /* where an SFP's second address begins */

#define expect_near(value, wanted)                                                                 \
	expect(fabs((value) - (wanted)) < 0.01, #value " is %f, not " #wanted, value)

static void put_word(struct optic_eeprom *eeprom, unsigned at, int word)
{
	eeprom->bytes[at] = (uint16_t)word >> 8;
	eeprom->bytes[at + 1] = word;
}

static void put_name(struct optic_eeprom *eeprom, unsigned at, const char *name)
{
	for (unsigned i = 0; i < 16; i++)
		eeprom->bytes[at + i] = *name ? *name++ : ' ';
}

static struct optic decoded(const struct optic_eeprom *eeprom)
{
	struct optic optic;

	assert_true(optic_decode(eeprom, &optic));
	return optic;
}

static void expect_identity(const struct optic *optic, const char *type)
{
	assert_string_equal(optic->type, type);
	assert_string_equal(optic->vendor, "ACME CORP.");
	assert_string_equal(optic->part, "SIXTEEN-LETTERS!");
	assert_string_equal(optic->serial, "S123");
}

static struct optic_eeprom module(uint8_t kind, unsigned vendor, unsigned part, unsigned serial)
{
	struct optic_eeprom eeprom = {.bytes = {kind}, .size = OPTIC_EEPROM_SIZE};

	put_name(&eeprom, vendor, "ACME CORP.");
	put_name(&eeprom, part, "SIXTEEN-LETTERS!");
	put_name(&eeprom, serial, "S123");
	return eeprom;
}

static struct optic_eeprom sfp(uint8_t monitoring)
{
	struct optic_eeprom eeprom = module(0x03, 20, 40, 68);

	eeprom.bytes[92] = monitoring;
	put_word(&eeprom, 60, 850);
	put_word(&eeprom, A2 + 96, -5 * 256 - 128);
	put_word(&eeprom, A2 + 98, 33000);
	put_word(&eeprom, A2 + 100, 3000);
	put_word(&eeprom, A2 + 102, 5000);
	put_word(&eeprom, A2 + 104, 16);
	return eeprom;
}

TEST(an_sfp_that_calibrates_itself)
{
	struct optic_eeprom eeprom = sfp(0x60);
	struct optic optic = decoded(&eeprom);

	expect_identity(&optic, "SFP");
	expect_near(optic.wavelength_nm, 850);
	expect_near(optic.temperature_c, -5.5);
	expect_near(optic.voltage_v, 3.3);
	assert_int_equal(optic.n_lanes, 1);
	expect_near(optic.lanes[0].bias_ma, 6);
	expect_near(optic.lanes[0].tx_dbm, -3.01);
	expect_near(optic.lanes[0].rx_dbm, -27.96);
	put_word(&eeprom, A2 + 104, 0);
	expect_near(decoded(&eeprom).lanes[0].rx_dbm, -40);
}

TEST(an_sfp_that_leaves_calibration_to_the_host)
{
	/* The high halves of the floats 1/256, 1/16, 1, 8 and 104: 256 + 256 + 256 + 128 + 104. */
	static const int polynomial[] = {0x3b80, 0x3d80, 0x3f80, 0x4100, 0x42d0};
	/* Slope and offset of bias, transmitted power, temperature and voltage. */
	static const int scales[] = {0x0180, 500, 0x0200, 10000, 0x0200, 256, 0x0100, -1000};
	struct optic_eeprom eeprom = sfp(0x50);

	for (unsigned i = 0; i < 5; i++)
		put_word(&eeprom, A2 + 56 + 4 * i, polynomial[i]);
	for (unsigned i = 0; i < 8; i++)
		put_word(&eeprom, A2 + 76 + 2 * i, scales[i]);
	struct optic optic = decoded(&eeprom);
	expect_near(optic.lanes[0].rx_dbm, -10);
	expect_near(optic.lanes[0].bias_ma, 10);
	expect_near(optic.lanes[0].tx_dbm, 3.01);
	expect_near(optic.temperature_c, -10);
	expect_near(optic.voltage_v, 3.2);
}

TEST(an_sfp_cable_has_no_wavelength_and_no_light)
{
	for (uint8_t technology = 0x04; technology <= 0x08; technology *= 2) {
		struct optic_eeprom eeprom = sfp(0);
		eeprom.bytes[8] = technology; /* passive, then active */
		struct optic optic = decoded(&eeprom);
		expect_identity(&optic, "SFP");
		assert_true(isnan(optic.wavelength_nm) && isnan(optic.temperature_c));
		assert_int_equal(optic.n_lanes, 0);
	}
}

TEST(what_the_driver_cannot_read_is_not_reported)
{
	struct optic_eeprom eeprom = sfp(0x60);

	eeprom.size = A2;
	assert_int_equal(decoded(&eeprom).n_lanes, 0);
	eeprom.size = 0;
	assert_false(optic_decode(&eeprom, &(struct optic){0}));
	eeprom = module(0x18, 20, 40, 68); /* QSFP-DD, whose layout is another */
	assert_false(optic_decode(&eeprom, &(struct optic){0}));
}

TEST(a_qsfp_has_four_lanes_unless_it_is_copper)
{
	struct optic_eeprom eeprom = module(0x11, 0x94, 0xa8, 0xc4);

	put_word(&eeprom, 0x16, 41 * 256 + 64);
	put_word(&eeprom, 0x1a, 32500);
	put_word(&eeprom, 0xba, 1310 * 20);
	for (int lane = 0, power = 1; lane < 4; lane++, power *= 10) {
		put_word(&eeprom, 0x22 + 2 * lane, power);
		put_word(&eeprom, 0x2a + 2 * lane, 500 * (7 + lane));
		put_word(&eeprom, 0x32 + 2 * lane, 10 * power);
	}
	assert_true(isnan(decoded(&eeprom).lanes[0].tx_dbm));
	eeprom.bytes[0xdc] = 0x04;
	struct optic optic = decoded(&eeprom);
	expect_identity(&optic, "QSFP");
	expect_near(optic.wavelength_nm, 1310);
	expect_near(optic.temperature_c, 41.25);
	expect_near(optic.voltage_v, 3.25);
	assert_int_equal(optic.n_lanes, 4);
	for (int lane = 0; lane < 4; lane++) {
		expect_near(optic.lanes[lane].rx_dbm, -40 + 10 * lane);
		expect_near(optic.lanes[lane].bias_ma, 7 + lane);
		expect_near(optic.lanes[lane].tx_dbm, -30 + 10 * lane);
	}
	eeprom.bytes[0x93] = 0xa0;
	assert_int_equal(decoded(&eeprom).n_lanes, 0);
	assert_true(isnan(decoded(&eeprom).wavelength_nm));
}

TEST(a_garbled_eeprom_gives_printable_names)
{
	struct optic_eeprom eeprom = {.size = OPTIC_EEPROM_SIZE};
	uint64_t random = 1;

	for (unsigned round = 0; round < 10000; round++) {
		for (unsigned at = 0; at < OPTIC_EEPROM_SIZE; at++)
			eeprom.bytes[at] = random_next(&random);
		eeprom.bytes[0] = round % 2 ? 0x03 : 0x0d;
		struct optic optic = decoded(&eeprom);
		for (const char *letter = optic.vendor; *letter; letter++)
			assert_true((uint8_t)*letter >= ' ');
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_sfp_that_calibrates_itself),
		cmocka_unit_test(an_sfp_that_leaves_calibration_to_the_host),
		cmocka_unit_test(an_sfp_cable_has_no_wavelength_and_no_light),
		cmocka_unit_test(what_the_driver_cannot_read_is_not_reported),
		cmocka_unit_test(a_qsfp_has_four_lanes_unless_it_is_copper),
		cmocka_unit_test(a_garbled_eeprom_gives_printable_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
