#include "port/optic.h"

#include <math.h>

#include <rte_ethdev.h>

#include "base/text.h"

enum { SFP = 0x03, QSFP = 0x0c, QSFP_PLUS = 0x0d, QSFP28 = 0x11 };

enum { /* SFF-8472: address A0h, then A2h */
       SFP_CABLE = 8,
       SFP_VENDOR = 20,
       SFP_PART = 40,
       SFP_WAVELENGTH = 60,
       SFP_SERIAL = 68,
       SFP_MONITORING = 92,
       SFP_RX_POLYNOMIAL = 256 + 56,
       SFP_BIAS_SCALE = 256 + 76,
       SFP_TX_SCALE = 256 + 80,
       SFP_TEMPERATURE_SCALE = 256 + 84,
       SFP_VOLTAGE_SCALE = 256 + 88,
       SFP_TEMPERATURE = 256 + 96,
       SFP_VOLTAGE = 256 + 98,
       SFP_BIAS = 256 + 100,
       SFP_TX = 256 + 102,
       SFP_RX = 256 + 104,
       SFP_END = 256 + 106,
};
enum { SFP_IS_CABLE = 0x0c, SFP_IS_MONITORED = 0x40, SFP_NEEDS_CALIBRATION = 0x10 };

enum { /* SFF-8636 */
       QSFP_TEMPERATURE = 22,
       QSFP_VOLTAGE = 26,
       QSFP_RX = 34,
       QSFP_BIAS = 42,
       QSFP_TX = 50,
       QSFP_TECHNOLOGY = 147,
       QSFP_VENDOR = 148,
       QSFP_PART = 168,
       QSFP_WAVELENGTH = 186,
       QSFP_SERIAL = 196,
       QSFP_MONITORING = 220,
       QSFP_END = 221,
};
enum { QSFP_FIRST_COPPER = 0xa0, QSFP_MEASURES_TX = 0x04 };

bool optic_read_step(struct optic_eeprom *eeprom, uint16_t port, const struct slice *slice)
{
	struct rte_eth_dev_module_info module;

	if (eeprom->position == 0 && rte_eth_dev_get_module_info(port, &module) == 0)
		eeprom->size = RTE_MIN(module.eeprom_len, (uint32_t)SFP_END);
	while (eeprom->position < eeprom->size) {
		/* A measurement's two bytes must be read together. */
		struct rte_dev_eeprom_info piece = {.data = eeprom->bytes + eeprom->position,
						    .offset = eeprom->position,
						    .length = 2};
		if (rte_eth_dev_get_module_eeprom(port, &piece) != 0)
			eeprom->size = 0;
		eeprom->position += piece.length;
		if (clock_now() >= slice->deadline)
			break;
	}
	return eeprom->position >= eeprom->size;
}

static uint16_t word_at(const uint8_t *bytes, unsigned offset)
{
	return bytes[offset] << 8 | bytes[offset + 1];
}

static void copy_name(char name[17], const uint8_t *from)
{
	size_t length = 16;

	while (length > 0 && from[length - 1] <= ' ')
		length--;
	memcpy(name, from, length);
	name[length] = '\0';
	text_sanitize(name);
}

/* From tenths of a microwatt. Darkness shows as the least that can be measured, -40 dBm. */
static double to_dbm(double power)
{
	return 10 * log10(fmax(power, 1) / 10000);
}

static double calibrate(const uint8_t *bytes, double value, unsigned scale)
{
	if (!(bytes[SFP_MONITORING] & SFP_NEEDS_CALIBRATION))
		return value;
	return value * word_at(bytes, scale) / 256 + (int16_t)word_at(bytes, scale + 2);
}

static double calibrate_rx(const uint8_t *bytes, double value)
{
	double sum = 0;

	if (!(bytes[SFP_MONITORING] & SFP_NEEDS_CALIBRATION))
		return value;
	for (unsigned at = SFP_RX_POLYNOMIAL; at < SFP_BIAS_SCALE; at += sizeof(float)) {
		uint32_t bits = (uint32_t)word_at(bytes, at) << 16 | word_at(bytes, at + 2);
		float coefficient;
		memcpy(&coefficient, &bits, sizeof(coefficient));
		sum = sum * value + coefficient;
	}
	return sum;
}

static void decode_sfp(const uint8_t *bytes, unsigned size, struct optic *optic)
{
	copy_name(optic->vendor, bytes + SFP_VENDOR);
	copy_name(optic->part, bytes + SFP_PART);
	copy_name(optic->serial, bytes + SFP_SERIAL);
	if (!(bytes[SFP_CABLE] & SFP_IS_CABLE) && word_at(bytes, SFP_WAVELENGTH))
		optic->wavelength_nm = word_at(bytes, SFP_WAVELENGTH);
	if (size < SFP_END || !(bytes[SFP_MONITORING] & SFP_IS_MONITORED))
		return;
	optic->temperature_c =
		calibrate(bytes, (int16_t)word_at(bytes, SFP_TEMPERATURE), SFP_TEMPERATURE_SCALE) /
		256;
	optic->voltage_v = calibrate(bytes, word_at(bytes, SFP_VOLTAGE), SFP_VOLTAGE_SCALE) / 10000;
	optic->lanes[optic->n_lanes++] = (struct optic_lane){
		.bias_ma = calibrate(bytes, word_at(bytes, SFP_BIAS), SFP_BIAS_SCALE) / 500,
		.tx_dbm = to_dbm(calibrate(bytes, word_at(bytes, SFP_TX), SFP_TX_SCALE)),
		.rx_dbm = to_dbm(calibrate_rx(bytes, word_at(bytes, SFP_RX))),
	};
}

static void decode_qsfp(const uint8_t *bytes, struct optic *optic)
{
	copy_name(optic->vendor, bytes + QSFP_VENDOR);
	copy_name(optic->part, bytes + QSFP_PART);
	copy_name(optic->serial, bytes + QSFP_SERIAL);
	if (bytes[QSFP_TECHNOLOGY] >= QSFP_FIRST_COPPER)
		return;
	optic->wavelength_nm = word_at(bytes, QSFP_WAVELENGTH) / 20.0;
	optic->temperature_c = (int16_t)word_at(bytes, QSFP_TEMPERATURE) / 256.0;
	optic->voltage_v = word_at(bytes, QSFP_VOLTAGE) / 10000.0;
	for (unsigned at = 0; optic->n_lanes < OPTIC_MAX_LANES; at += 2)
		optic->lanes[optic->n_lanes++] = (struct optic_lane){
			.bias_ma = word_at(bytes, QSFP_BIAS + at) / 500.0,
			.tx_dbm = bytes[QSFP_MONITORING] & QSFP_MEASURES_TX
					  ? to_dbm(word_at(bytes, QSFP_TX + at))
					  : NAN,
			.rx_dbm = to_dbm(word_at(bytes, QSFP_RX + at)),
		};
}

bool optic_decode(const struct optic_eeprom *eeprom, struct optic *optic)
{
	uint8_t kind = eeprom->size >= QSFP_END ? eeprom->bytes[0] : 0;

	*optic = (struct optic){.wavelength_nm = NAN, .temperature_c = NAN, .voltage_v = NAN};
	if (kind == SFP) {
		optic->type = "SFP";
		decode_sfp(eeprom->bytes, eeprom->size, optic);
	} else if (kind == QSFP || kind == QSFP_PLUS || kind == QSFP28) {
		optic->type = "QSFP";
		decode_qsfp(eeprom->bytes, optic);
	}
	return optic->type != NULL;
}
