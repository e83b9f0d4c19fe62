#include "cpu/calls.h"

const lg_kernels LG_ISA(lg_kernels) = {
    .name = LG_ISA_NAME,
    .lanes = LANES,
    .panel_width = TILE_ROWS,
    .product = LG_ISA(lg_product),
    .inner = LG_ISA(lg_inner),
    .solve = LG_ISA(lg_solve),
    .fold = LG_ISA(lg_fold),
    .shifts = LG_ISA(lg_shifts),
    .moments = LG_ISA(lg_moments_of_any),
    .stage = LG_ISA(lg_stage_any),
    .correlate = LG_ISA(lg_correlate_any),
    .round = LG_ISA(lg_round),
    .add_rough = LG_ISA(lg_add_rough),
    .interleave = LG_ISA(lg_interleave),
    .deinterleave = LG_ISA(lg_deinterleave),
    .gather = LG_ISA(lg_gather),
    .scatter = LG_ISA(lg_scatter),
    .fista_step = LG_ISA(lg_fista_step),
    .measure = LG_ISA(lg_measure),
    .screen = LG_ISA(lg_screen),
};
