/* The lookup structures that a FIB can be built on. */
#pragma once

enum fib_kind { FIB_DXR, FIB_LPM, FIB_KINDS };

static const char *const fib_kind_names[FIB_KINDS] = {[FIB_DXR] = "dxr", [FIB_LPM] = "lpm"};
