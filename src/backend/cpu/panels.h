/* What the CPU's designs share: any part of Z can be staged as a dense panel. */
#ifndef LG_CPU_PANELS_H
#define LG_CPU_PANELS_H

#include "backend/cpu/cpu.h"
#include "backend/gram.h"

typedef struct lg_panel_design lg_panel_design;
struct lg_panel_design {
    lg_design base;
    lg_cpu *cpu;
    /* out = rows [first_row, first_row + out.rows) of Z[:, features[first_col ...]], on the calling
     * thread. NULL features means all. */
    void (*stage_panel)(const lg_panel_design *design, const int32_t *features, int64_t first_row,
                        int64_t first_col, lg_matrix out);
    const lassogrid_matrix *array; /* that it reads, or NULL */
    bool by_columns;               /* whether a column's values are neighbours in memory */
    double bytes;                  /* that the data takes; working memory is a share of this */

    /* The working set's staged columns, while they are a small part of X. These start zeroed. */
    lg_matrix kept;        /* its cols are those in use */
    int64_t kept_limit;    /* the most that there is room for */
    int32_t *kept_feature; /* by column of `kept` */
    int32_t *kept_at;      /* by feature, or −1 */

    double *rough; /* all of Z in 16 bits, or NULL so far */
};

/* The share of X's size that a copy in 16 bits may take, which rules out a large X in float32. */
#define LG_ROUGH_SHARE 0.3

/* The bytes that working memory may take, if it is to be this share of the data. */
double lg_affordable(const lg_panel_design *design, double share);
/* As the design's estimate. */
bool lg_panel_estimate(lg_design *design, lg_matrix residuals, lg_matrix gradients);

/* As the design's extend_gram; NULL features means all. */
void lg_panel_extend_gram(lg_design *design, const int32_t *features, int64_t known,
                          lg_matrix gram);
/* How to share out the last columns of a Gram matrix. The caller adds a way to read panels. */
lg_gram_sum lg_plan_gram(const lg_panel_design *design, lg_matrix sums);
void lg_free_kept_columns(lg_panel_design *design);

#endif
