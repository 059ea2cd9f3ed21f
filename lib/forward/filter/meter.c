#include "forward/filter/meter.h"

#include <stdlib.h>
#include <sys/param.h>

enum { REFILLS_PER_SECOND = 1000 };

struct meter *meter_create(const struct filter_rate *rate, unsigned n_threads, uint64_t hertz,
			   uint64_t now)
{
	struct meter *meter = aligned_alloc(
		_Alignof(struct meter), sizeof(*meter) + n_threads * sizeof(struct meter_share));

	if (!meter)
		return NULL;
	*meter = (struct meter){*rate, hertz, hertz / REFILLS_PER_SECOND, n_threads};
	/* A smaller bucket would overflow between refills, and so let less pass than the rate. */
	meter->rate.burst = MAX(rate->burst, 2 * rate->per_second / REFILLS_PER_SECOND);
	for (unsigned i = 0; i < n_threads; i++)
		meter->shares[i] =
			(struct meter_share){.refilled = now, .tokens = meter->rate.burst};
	return meter;
}

void meter_refill(struct meter *meter, unsigned thread, uint64_t now)
{
	struct meter_share *own = &meter->shares[thread];
	double seconds = (double)(now - own->refilled) / (double)meter->hertz;
	uint64_t elsewhere = 0;

	for (unsigned i = 0; i < meter->n_threads; i++)
		elsewhere += i == thread ? 0 : load_whole(&meter->shares[i].passed);
	own->tokens +=
		seconds * meter->rate.per_second - (double)(elsewhere - own->passed_elsewhere);
	own->tokens = MIN(own->tokens, meter->rate.burst);
	own->passed_elsewhere = elsewhere;
	own->refilled = now;
}
