#include "api/routes/readers.h"

bool read_mrt(struct reading *reading, struct error *error)
{
	(void)reading;
	return error_invalid(error, "hopd does not read MRT yet");
}
