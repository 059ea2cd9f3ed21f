/*
 * DPDK's headers ask for every intrinsic that the compiler knows, and reading them is a third of
 * the time that most files take to compile. Short of AVX, they use none beyond SSE4.2.
 */
#pragma once

#ifdef __AVX__
#include_next <x86intrin.h>
#else
#include <nmmintrin.h>
#endif
