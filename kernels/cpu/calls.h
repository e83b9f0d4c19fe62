/* The table's kernels of the same names: for columns of calls, and for those of any kind. */
#ifndef LG_CPU_CALLS_H
#define LG_CPU_CALLS_H

#include "base/elements.h"
#include "cpu/simd.h"

__typeof__(LG_ISA(lg_moments)) LG_ISA(lg_moments_of_calls), LG_ISA(lg_moments_of_any);
__typeof__(LG_ISA(lg_stage)) LG_ISA(lg_stage_calls), LG_ISA(lg_stage_any);
__typeof__(LG_ISA(lg_correlate)) LG_ISA(lg_correlate_calls), LG_ISA(lg_correlate_any);

#endif
