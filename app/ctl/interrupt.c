#include "interrupt.h"

#include <stddef.h>

volatile sig_atomic_t interrupted;

static void on_interrupt(int signal_number)
{
	interrupted = signal_number;
}

void interrupt_catch(void)
{
	/* Without SA_RESTART, so that waiting ends. */
	sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
}
