/* An optic's identity and light levels, from its EEPROM (SFF-8472 for SFP, SFF-8636 for QSFP). */
#pragma once

#include "base/clock.h"

enum { OPTIC_EEPROM_SIZE = 512, OPTIC_MAX_LANES = 4 };

/* Start from a zeroed one. */
struct optic_eeprom {
	uint8_t bytes[OPTIC_EEPROM_SIZE];
	unsigned size, position; /* size 0: the port has no optic that can be read */
};

/* Numbers that the optic does not report are NAN. */
struct optic {
	const char *type;
	char vendor[17], part[17], serial[17];
	double wavelength_nm, temperature_c, voltage_v;
	unsigned n_lanes;
	struct optic_lane {
		double bias_ma, tx_dbm, rx_dbm;
	} lanes[OPTIC_MAX_LANES];
};

/* A byte can take a millisecond, so this goes in slices. True when it is through. */
bool optic_read_step(struct optic_eeprom *eeprom, uint16_t port, const struct slice *slice);

/* False if it is neither kind. */
bool optic_decode(const struct optic_eeprom *eeprom, struct optic *optic);
