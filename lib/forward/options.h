/* The operator's choices about forwarding. Needs no DPDK. */
#pragma once

#include <stdbool.h>

enum simd { SIMD_AUTO, SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512, SIMD_KINDS };

static const char *const simd_names[SIMD_KINDS] = {
	[SIMD_AUTO] = "auto",
	[SIMD_BASELINE] = "baseline",
	[SIMD_AVX2] = "avx2",
	[SIMD_AVX512] = "avx512",
};

enum flow_hash { FLOW_HASH_L4, FLOW_HASH_L3, FLOW_HASH_KINDS };

static const char *const flow_hash_names[FLOW_HASH_KINDS] = {
	[FLOW_HASH_L4] = "l4",
	[FLOW_HASH_L3] = "l3",
};

enum { REVERSE_PATH_OFF, REVERSE_PATH_LOOSE, REVERSE_PATH_STRICT, REVERSE_PATH_MODES };

static const char *const reverse_path_names[REVERSE_PATH_MODES] = {
	[REVERSE_PATH_OFF] = "off",
	[REVERSE_PATH_LOOSE] = "loose",
	[REVERSE_PATH_STRICT] = "strict",
};

struct reverse_path_check {
	unsigned char mode;
	bool takes_default; /* a default route counts as a way back */
};

/* Whether this processor runs that build of the stages. Matches the flags in meson.build. */
static inline bool simd_is_supported(enum simd simd)
{
#ifdef __x86_64__
	bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
		    __builtin_cpu_supports("bmi2");

	if (simd == SIMD_AVX2)
		return avx2;
	if (simd == SIMD_AVX512)
		return avx2 && __builtin_cpu_supports("avx512f") &&
		       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
		       __builtin_cpu_supports("avx512vl");
#endif
	return simd == SIMD_AUTO || simd == SIMD_BASELINE;
}
