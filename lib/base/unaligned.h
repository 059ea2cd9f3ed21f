/* For loads from any address. On x86 and aarch64, DPDK's unaligned_uint32_t is plain uint32_t. */
#pragma once

#include <stdint.h>

typedef uint16_t unaligned_u16 __attribute__((aligned(1)));
typedef uint32_t unaligned_u32 __attribute__((aligned(1)));
