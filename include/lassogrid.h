/* lassogrid: the lasso at thousands of penalties at once, each with a certificate.
 *
 * The library never prints, exits or installs a signal handler, and any number of threads may
 * call it at once. Rows and columns in messages count from 0.
 */
#ifndef LASSOGRID_H
#define LASSOGRID_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LASSOGRID_API __attribute__((visibility("default")))

/* Larger requests are refused with LASSOGRID_INVALID. */
#define LASSOGRID_MAX_LAMBDAS 10000000
#define LASSOGRID_MAX_DIMENSION 2000000000 /* rows, and columns, of X */
#define LASSOGRID_MAX_TARGETS 10000000     /* columns of y */
#define LASSOGRID_MAX_CLASSES 1000
#define LASSOGRID_MAX_OUTPUTS 100000 /* columns of y, with `joint` */
#define LASSOGRID_MAX_THREADS 4096
#define LASSOGRID_MAX_BLOCK 65536        /* features, and columns, in lassogrid_measure_rates */
#define LASSOGRID_LEAST_MEMORY (1 << 20) /* and so is a smaller `memory` */

/* Whether a call worked. An unconverged λ is not a failed call: see lassogrid_solutions. */
typedef enum {
    LASSOGRID_OK = 0,
    LASSOGRID_INVALID,   /* bad data or options */
    LASSOGRID_NO_MEMORY, /* on the host or the device */
    LASSOGRID_DEVICE,    /* the device is missing or failed */
    LASSOGRID_CANCELLED  /* by the progress callback */
} lassogrid_status;

typedef struct {
    lassogrid_status status;
    /* UTF-8; names the cause and the place. After LASSOGRID_OK it is empty, or says why "auto" left
     * a GPU for the CPU. */
    char message[508];
} lassogrid_error;

typedef enum {
    LASSOGRID_FLOAT64 = 0,
    LASSOGRID_FLOAT32,
    LASSOGRID_INT8,
    LASSOGRID_UINT8,
    /* Genotype calls as in a PLINK .bed, four to a byte from its low bits up. The codes 0, 2 and 3
     * stand for 2, 1 and 0 copies of the first allele, and 1 for a missing call. Only a dense X on
     * the host may have them; its row_stride is 1, and its col_stride a multiple of 4. */
    LASSOGRID_BED
} lassogrid_type;

typedef enum { LASSOGRID_DENSE = 0, LASSOGRID_CSC, LASSOGRID_CSR } lassogrid_layout;

/* The data is only read. In a dense matrix, element (i, j) is data[i * row_stride + j *
 * col_stride]; strides count elements and may be zero or negative. */
typedef struct {
    const void *data;
    lassogrid_type type;
    int64_t rows, cols;
    int64_t row_stride, col_stride;

    /* Only X may be sparse. Column j (CSC) or row j (CSR) is entries start[j] to start[j + 1] − 1
     * of data and index, in any order; entries at the same place add up. */
    lassogrid_layout layout;
    const void *start, *index;
    bool wide_indices; /* start and index hold int64_t, or else int32_t */
    int64_t entries;   /* the length of data and of index */

    struct lassogrid_store *store; /* NULL, except in an X from lassogrid_join */

    /* Where the data is: NULL for host memory, or "cuda:N" for a dense matrix on that GPU. It is
     * read after all the work that `stream`, a cudaStream_t, has been given before the call. Data
     * on a GPU settles the options' device. */
    const char *device;
    void *stream;

    /* Only for LASSOGRID_BED. */
    const double *fill;    /* by column, what a missing call counts as: see lassogrid_mean_calls */
    int64_t skipped_calls; /* from 0 to 3, that come before row 0 in each column's first byte */

    /* NULL, or the last columns of a dense X on the host, which `data` then lacks. They count in
     * `cols`: element (i, first_covariate + k) is covariates[i + k * covariate_stride]. */
    const double *covariates;
    int64_t first_covariate, covariate_stride;
} lassogrid_matrix;

/* Writes the mean of the calls that are not missing, for each column of calls in x, or NaN where
 * all are missing. It does not read x->fill, and does nothing if x has another type. */
LASSOGRID_API void lassogrid_mean_calls(const lassogrid_matrix *x, double *means);

/* With r = y − b − Xw, weights v, penalty factors f, α = l1_ratio, and d_j column j's standard
 * deviation (1 when not standardising): */
typedef enum {
    /* Σ v r² / 2Σv + λ Σ f (α|dw| + ½(1 − α)(dw)²), as in glmnet and scikit-learn */
    LASSOGRID_LOSS_MEAN = 0,
    LASSOGRID_LOSS_SUM /* Σ v r² + λ Σ f (α|dw| + (1 − α)(dw)²) */
} lassogrid_loss;

/* With η = offset + b + Xw, the other families put a row's deviance in place of its r². */
typedef enum {
    LASSOGRID_GAUSSIAN = 0,
    LASSOGRID_BINOMIAL,    /* y is 0 or 1, or a proportion; η is the log-odds of 1 */
    LASSOGRID_POISSON,     /* y ≥ 0; η is the log of its mean */
    LASSOGRID_MULTINOMIAL, /* y is a class from 0, and each class has an η: an output */
    LASSOGRID_COX,         /* y is a time; η is the log of the relative risk, and b is 0 */
    LASSOGRID_FAMILY_COUNT
} lassogrid_family;

typedef enum { LASSOGRID_TIES_EFRON = 0, LASSOGRID_TIES_BRESLOW } lassogrid_ties;

typedef enum {
    LASSOGRID_SOLVER_AUTO = 0, /* exact answers, by the cheapest route */
    LASSOGRID_SOLVER_FISTA     /* FISTA alone, stopped at tol */
} lassogrid_solver;

/* Called on the caller's thread with the number of λ finished. Return false to cancel. */
typedef bool (*lassogrid_progress)(int64_t done, int64_t total, void *context);

#define LASSOGRID_FIRST_WORK 256

/* Saved work: the rows that a sweep has so far, or all that a task found: a target or a batch of
 * them, a fold or a resample. Later releases read these bytes too. */
typedef struct {
    int64_t key; /* those below LASSOGRID_FIRST_WORK are for plans, which hold no work */
    bool finished;
    void *bytes; /* from malloc; whoever receives them frees them */
    int64_t size;
} lassogrid_piece;

/* Where lassogrid_path, _cv and _stability keep their pieces, so that a later call can go on, and
 * how several processes share one call. All that use a ledger must have the same data and settings;
 * the device, the threads and the number of processes may differ. Process 0 gets the output, and
 * the others NULL. If one fails, cancel the others.
 *
 * The functions may be called from several threads at once. They cancel by giving false or −1. */
typedef struct {
    int process, processes;
    int64_t stretches; /* to cut each lassogrid_path grid into; 0 cuts it only where that pays */
    double interval;   /* seconds between saves within a sweep; infinity keeps nothing for later */
    void *context;
    /* The number of earlier calls with this round, by any process. Unused with one process. */
    int64_t (*claim)(void *context, int64_t round);
    /* An unfinished piece adds to the earlier ones with its key. */
    bool (*save)(void *context, lassogrid_piece piece);
    /* Says at once whether piece->key is finished. If that is as `finished` asks, it also gives the
     * bytes: the finished piece's, or any unfinished ones' joined in order. */
    bool (*load)(void *context, lassogrid_piece *piece, bool finished);
} lassogrid_ledger;

/* Start from lassogrid_default_options(). */
typedef struct {
    const double *lambdas; /* n_lambdas values ≥ 0 in any order, or NULL for an automatic grid */
    int64_t n_lambdas;     /* default 1000 */
    double min_ratio;      /* the automatic grid's last λ over its first; 0 means 1e-3, or 1e-2
                              with fewer rows than columns */
    const double *radii;  /* in place of λ: n_lambdas bounds ≥ 0 on Σ f|dw|; needs l1_ratio 1 */
    int64_t max_nonzeros; /* the path stops before the first λ with more; default no limit */

    lassogrid_loss loss;
    double l1_ratio;              /* α: from 0 for ridge to 1, the default, for the lasso */
    bool intercept;               /* default true */
    bool standardize;             /* default true */
    bool relax;                   /* refit each support by least squares, within the bounds */
    const double *weights;        /* one ≥ 0 for each row, or NULL */
    const double *penalty_factor; /* one ≥ 0 for each column, or NULL; infinity excludes it */
    const double *lower, *upper;  /* lower ≤ 0 ≤ upper for each column; either may be NULL */

    int64_t max_size;  /* lassogrid_subset's largest; 0, the default, lets it choose */
    double time_limit; /* seconds that lassogrid_subset may spend on proofs; default 10 */

    double tol;       /* largest relative duality gap that counts as converged; default 1e-6 */
    int64_t max_iter; /* FISTA iterations for one λ; default 100,000 */
    lassogrid_solver solver;
    const char *device; /* "auto" (the default, also NULL), "cpu", "cuda" or "cuda:N" */
    int threads;        /* 0 means one for each processor that this process may use */
    int64_t memory;     /* bytes of host memory to keep within; 0, the default, is no limit. A dense
                           X over half of that, mapped with MAP_SHARED, is streamed in blocks. */
    lassogrid_progress progress;
    void *progress_context;
    const lassogrid_ledger *ledger; /* or NULL */
    int node_rank; /* "auto" and "cuda" take this GPU, modulo the number visible; default 0 */

    lassogrid_family family;
    int64_t n_classes;    /* for the multinomial; 0, the default, is the largest y plus 1 */
    const double *offset; /* one for each row and output, a row's side by side; or NULL */
    /* For Cox, by row. A row is at risk in (start, y], among the rows that share its stratum. */
    const double *event;   /* 1, or 0 if it is censored; NULL means all 1 */
    const double *start;   /* or NULL */
    const int64_t *strata; /* labels, or NULL */
    lassogrid_ties ties;

    /* A label for each column, or NULL. Columns that share one enter or leave together: group g
     * costs λ·f·√|g|·(α‖dw‖₂ + ½(1 − α)‖dw‖₂²). Its columns must have one penalty_factor, but for
     * any that infinity excludes. Bounds, radii and LASSOGRID_SOLVER_FISTA are refused. */
    const int64_t *feature_groups;
    /* The same for a feature's, or a group's, coefficients in all the outputs: the multinomial's
     * classes, or else y's columns. Those then give one result, whose loss is the sum of theirs,
     * and share one offset for each row. Not for Cox. */
    bool joint;

    /* A finite guess at the first λ's coefficient for each column, or NULL. The squared loss's
     * lasso and elastic net start there where that saves time. */
    const double *warm_start;
} lassogrid_options;

/* One entry per λ, in the order of the grid, less any that max_nonzeros cut. All of it is in the
 * data's own units. With `relax`, objective and gap are those of the fit that chose the support,
 * except that a refit which misses tol gives its own gap. */
typedef struct {
    int64_t n_lambdas, n_features;
    const double *lambdas; /* with radii, the λ that gives the same answer */
    const double *radii;   /* NULL unless the grid was of radii */
    const double *intercept;
    const double *l1_norm;   /* Σ f|dw|, or the groups' Σ f√|g|·‖dw‖₂ */
    const double *r2;        /* the share of the deviance of b and the offset that is explained */
    const double *objective; /* on the scale of options.loss; with radii, the loss alone */
    const double *gap;       /* bounds the duality gap over all features, over the objective */
    const int64_t
        *iterations;       /* FISTA iterations plus changes of support, or ridge's Krylov steps */
    const bool *converged; /* gap ≤ tol */

    /* The coefficients, in CSR: λ number i holds entries coef_start[i] to coef_start[i + 1] − 1,
     * by rising feature, none of them zero. */
    const int64_t *coef_start;
    const int32_t *coef_feature;
    const double *coef_value;

    const double
        *feature_sd; /* each column's weighted 1/n standard deviation, standardised or not */

    /* The multinomial's classes, the joint targets, or else 1; 0 counts as 1. `intercept` and
     * `coef_start` have a row for each λ and output: that of λ number i and output k is i·n_outputs
     * + k. */
    int64_t n_outputs;
} lassogrid_solutions;

typedef enum {
    LASSOGRID_PHASE_START = 0, /* opening the device */
    LASSOGRID_PHASE_STAGE,     /* column statistics and, on a GPU, the upload of X */
    LASSOGRID_PHASE_GRAM,
    LASSOGRID_PHASE_ELIMINATE,
    LASSOGRID_PHASE_SOLVE,
    LASSOGRID_PHASE_CERTIFY, /* gradients and gaps on the working set */
    LASSOGRID_PHASE_SCREEN,  /* the check of all other features */
    LASSOGRID_PHASE_STORE,
    LASSOGRID_PHASE_COUNT
} lassogrid_phase;

typedef enum {
    LASSOGRID_METHOD_ZERO = 0, /* λ ≥ λmax */
    LASSOGRID_METHOD_FISTA,
    LASSOGRID_METHOD_HOMOTOPY,
    LASSOGRID_METHOD_LEAST_SQUARES, /* λ = 0 */
    LASSOGRID_METHOD_RIDGE,
    LASSOGRID_METHOD_NEWTON,    /* a sparse factor; the other families, and groups */
    LASSOGRID_METHOD_SEPARATED, /* where unpenalised coefficients grow without limit */
    LASSOGRID_METHOD_DESCENT,   /* iteration on X itself, where many features are active */
    LASSOGRID_METHOD_COUNT
} lassogrid_method;

/* How a sweep ran. */
typedef struct {
    char device[16];       /* "cpu" or "cuda:N" */
    char device_name[128]; /* the processor or the card */
    int threads;
    double lambda_max; /* the smallest λ that selects no penalised feature; infinite for ridge */
    int64_t unconverged;
    int64_t solved_by[LASSOGRID_METHOD_COUNT];
    double seconds[LASSOGRID_PHASE_COUNT];
    double transfer_seconds; /* the part of those spent moving data to and from a GPU */
    double flops;            /* in matrix products, factorisations and triangular solves */
} lassogrid_report;

typedef struct lassogrid_result lassogrid_result;

LASSOGRID_API lassogrid_options lassogrid_default_options(void);

/* Solves at every λ of the grid, for each column of y; options and error may be NULL. `result` has
 * room for y->cols results, or for one with `joint`. On success the caller owns each one; otherwise
 * *result is NULL. */
LASSOGRID_API lassogrid_status lassogrid_path(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                              const lassogrid_options *options,
                                              lassogrid_result **result, lassogrid_error *error);

/* Both views live as long as the result. */
LASSOGRID_API const lassogrid_solutions *lassogrid_result_solutions(const lassogrid_result *result);
LASSOGRID_API const lassogrid_report *lassogrid_result_report(const lassogrid_result *result);
LASSOGRID_API void lassogrid_result_free(lassogrid_result *result); /* accepts NULL */

/* Best subsets: one model for each size from 0, or for each λ. Coefficients are as above. */
typedef struct {
    int64_t n_models, n_features;
    const int64_t *sizes;  /* the most features allowed; with λ, the number chosen */
    const double *lambdas; /* NULL unless λ were given */
    const double *intercept;
    const double *rss; /* Σ v r² */
    const double *r2;
    const bool *proven; /* no other subset is better, to rounding */
    const int64_t *coef_start;
    const int32_t *coef_feature;
    const double *coef_value;
    const double *feature_sd;
} lassogrid_subsets;

/* Minimises the loss with ‖w‖₀ ≤ s for each s up to max_size or, given lambdas, the loss plus
 * λ‖w‖₀ over those sizes. y has one column. Of the options, it also uses loss, intercept, weights,
 * time_limit, threads and progress. It runs on the CPU, and refuses the options that change a
 * penalty or bound a coefficient. On success the caller owns *subsets; otherwise it is NULL. */
LASSOGRID_API lassogrid_status lassogrid_subset(const lassogrid_matrix *x,
                                                const lassogrid_matrix *y,
                                                const lassogrid_options *options,
                                                lassogrid_subsets **subsets,
                                                lassogrid_error *error);
LASSOGRID_API void lassogrid_subsets_free(lassogrid_subsets *subsets); /* accepts NULL */

/* ---- Choosing a model ---- */

#define LASSOGRID_MAX_RESAMPLES 1000000
#define LASSOGRID_MAX_L1_RATIOS 1000
#define LASSOGRID_MAX_FOLDS_KEPT 100 /* see lassogrid_curve.by_fold */

/* How rows judge a model, weighted as they are. The last two are better when larger. Over joint
 * targets the first three are summed, and the error and AUC are averaged. */
typedef enum {
    /* Its mean; for the Gaussian, the squared error. lassogrid_cv keeps each probability in it
     * between 1e-5 and 1 − 1e-5, as glmnet does. */
    LASSOGRID_MEASURE_DEVIANCE = 0,
    /* Of the mean, or summed over the classes' probabilities, of which the binomial has two. Not
     * for Cox. */
    LASSOGRID_MEASURE_MSE,
    LASSOGRID_MEASURE_MAE,         /* likewise */
    LASSOGRID_MEASURE_ERROR,       /* the share misclassified; a tie goes to the first class */
    LASSOGRID_MEASURE_AUC,         /* for the binomial */
    LASSOGRID_MEASURE_CONCORDANCE, /* Harrell's, within strata, for Cox */
    LASSOGRID_MEASURE_COUNT
} lassogrid_measure;

typedef enum { LASSOGRID_UNUSED = 0, LASSOGRID_TRAINS, LASSOGRID_TESTS } lassogrid_use;

/* Start from lassogrid_default_resampling(). The same seed gives the same folds and resamples on
 * any device and with any number of threads. */
typedef struct {
    uint64_t seed;
    const int64_t *groups; /* a label for each row, or NULL; rows that share one stay together */

    int64_t folds;              /* default 10, or one for each row or group if those are fewer */
    const int64_t *fold_labels; /* in place of that: rows that share a label are one fold */
    const double *l1_ratios;    /* in place of options.l1_ratio: a curve for each; or NULL */
    int64_t n_l1_ratios;
    /* In place of folds: data that is held out. Both are NULL, or neither. */
    const lassogrid_matrix *validation_x, *validation_y;

    int64_t resamples;       /* for stability selection; default 100 */
    double threshold;        /* the frequency that selects a feature; default 0.6 */
    double false_selections; /* the most to expect; default 1 */

    /* With LASSOGRID_LOSS_SUM, a fold takes λ as it is, as in scikit-learn's RidgeCV, and not times
     * its share of the weight. */
    bool same_lambda;

    lassogrid_measure measure;
    /* For the validation data, where the options have these for the training data. */
    const double *validation_offset, *validation_event, *validation_start;
    const int64_t *validation_strata;

    /* For rows in the order of time: each fold is predicted from the rows before it. The rows or
     * groups are cut into folds + 1 runs, of which the first takes any remainder; or the runs are
     * those of fold_labels. The first run is never held out. */
    bool forward;
    /* In place of folds: for each of `folds` splits in turn, a lassogrid_use for each row. */
    const uint8_t *splits;

    /* NULL, or room for targets × λ × rows values. Where ridge leaves out one row at a time by its
     * closed form, at given λ, this process writes y less the prediction for the rows of positive
     * weight. Otherwise it is left as it is. */
    double *left_out_residuals;
} lassogrid_resampling;

LASSOGRID_API lassogrid_resampling lassogrid_default_resampling(void);

/* The error along one path. `mean` and `se` have an entry for each of the path's λ. */
typedef struct {
    const lassogrid_result *path; /* on all the rows; an automatic grid may have grown */
    double l1_ratio;
    const double *mean; /* resampling.measure on held-out rows */
    const double *se;   /* its standard error, between folds or between the validation rows */
    int64_t at_min;     /* the row of the least error, or the largest AUC or concordance */
    int64_t at_1se;     /* of the largest λ whose error is within one se of that */
    /* As lassogrid_respond gives them: n_outputs for each held-out row, side by side. Relative
     * risks are not refused here, even if all are out of range. NaN for a row whose fold is −1. */
    const double *predicted_min, *predicted_1se;
    int64_t decades_added; /* to an automatic grid, to find the minimum */
    /* If the minimum is at an end of the grid and still falling: a min_ratio to try, or infinity
     * if it needs larger λ. Otherwise 0. */
    double try_min_ratio;
    int64_t unconverged; /* λ, over all the folds */
    /* Each fold's own error at every λ, fold after fold; NULL with none or too many to keep. */
    const double *by_fold;
} lassogrid_curve;

typedef struct {
    int64_t n_curves;
    const lassogrid_curve *curves; /* one for each l1_ratio */
    int64_t best;                  /* the curve that is best at its at_min */
    int64_t n_rows;                /* held out: X's, or validation_x's */
    int64_t n_folds;
    /* Each row's, from 0; NULL with validation data. It is −1 for a row that is never held out, and
     * for every row if splits hold any out twice. */
    const int32_t *fold;
} lassogrid_validation;

/* Cross-validates the path of each column of y, on the same folds. Each fold is centred and scaled
 * by its own training rows. Folds that it deals are stratified by class, by event, or by whether a
 * count is 0, unless y has separate targets. options, resampling and error may be NULL.
 * `validation` has room for y->cols results, or for one with `joint`. On success the caller owns
 * each one; otherwise *validation is NULL. */
LASSOGRID_API lassogrid_status lassogrid_cv(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                            const lassogrid_options *options,
                                            const lassogrid_resampling *resampling,
                                            lassogrid_validation **validation,
                                            lassogrid_error *error);
LASSOGRID_API void lassogrid_validation_free(lassogrid_validation *validation); /* accepts NULL */

/* Which of a target's models to keep. */
typedef enum {
    LASSOGRID_KEEP_ONLY = 0, /* the grid has one λ */
    LASSOGRID_KEEP_AIC,
    LASSOGRID_KEEP_BIC,
    /* The next three cross-validate, or use the validation data. */
    LASSOGRID_KEEP_MIN,
    LASSOGRID_KEEP_1SE,
    /* One λ for all targets, that with the least sum of their errors; the first, if several tie. It
     * needs options.lambdas, and takes no l1_ratios or max_nonzeros. */
    LASSOGRID_KEEP_POOLED,
    /* Holds no rows out: options.lambdas has one λ for each target, in their order. */
    LASSOGRID_KEEP_EACH
} lassogrid_choice;

/* One model for each target. Arrays are by target. */
typedef struct {
    /* Row t is target t's model, so lassogrid_predict gives rows × targets from its solutions. The
     * report is of the whole call, with the largest lambda_max. */
    const lassogrid_result *models;
    const double *lambda_max, *l1_ratio;

    /* NULL, or 0, unless rows were held out. With several l1_ratios, these are of the target's
     * best. With radii, the two choices are radii. */
    const double *mean, *se; /* of the kept model, as in lassogrid_curve */
    const double *lambda_min, *lambda_1se, *try_min_ratio;
    int64_t unconverged; /* λ, over all the folds and targets */
    int64_t n_rows, n_folds;
    const int32_t *fold;
} lassogrid_models;

/* As lassogrid_path or lassogrid_cv, but keeps only the chosen model of each column of y. y is read
 * in blocks, so it may be a mapped file that is larger than memory, unless there is an offset. It
 * is for the Gaussian family and the squared error, with no feature_groups or joint. options,
 * resampling and error may be NULL. On success the caller owns *models; otherwise it is NULL. */
LASSOGRID_API lassogrid_status lassogrid_keep(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                              const lassogrid_options *options,
                                              const lassogrid_resampling *resampling,
                                              lassogrid_choice choice, lassogrid_models **models,
                                              lassogrid_error *error);
LASSOGRID_API void lassogrid_models_free(lassogrid_models *models); /* accepts NULL */

/* How often each feature is selected on half of the rows. With feature_groups, a feature has its
 * group's frequency, or 0 if its penalty_factor excludes it. */
typedef struct {
    int64_t n_lambdas, n_features;
    const double *lambdas; /* falling */
    /* The share of resamples that select each feature at each λ, for any output, in CSR as
     * coefficients are. */
    const int64_t *start;
    const int32_t *feature;
    const double *frequency;
    const double *max_frequency; /* by feature, over λ */
    int64_t n_selected;
    const int32_t *selected; /* those whose max_frequency reaches the threshold, rising */
    int64_t entrants;        /* the most features, or groups, that one resample may bring in */
    int64_t unconverged;     /* λ, over all the resamples */
} lassogrid_frequencies;

/* Stability selection. A resample stops before the λ where more than `entrants` penalised features
 * have entered, and keeps its last selection from there on. With feature_groups, those and
 * false_selections count groups. The arguments are as for lassogrid_cv, but y has one column unless
 * they are joint, and it refuses ridge, radii, fold_labels, l1_ratios and validation data. */
LASSOGRID_API lassogrid_status lassogrid_stability(const lassogrid_matrix *x,
                                                   const lassogrid_matrix *y,
                                                   const lassogrid_options *options,
                                                   const lassogrid_resampling *resampling,
                                                   lassogrid_frequencies **frequencies,
                                                   lassogrid_error *error);
LASSOGRID_API void
lassogrid_frequencies_free(lassogrid_frequencies *frequencies); /* accepts NULL */

/* These five read only n_lambdas, n_features, n_outputs, intercept and the coefficients of
 * `solutions`, so the caller may fill one in. `threads` is as in lassogrid_options. */

#define LASSOGRID_EVERY_LAMBDA INT64_MAX

/* Writes b + Xw at λ number `row` for each row of x: n_outputs values, side by side. If `row` is
 * LASSOGRID_EVERY_LAMBDA, each row of x gets those of one λ after another. */
LASSOGRID_API lassogrid_status lassogrid_predict(const lassogrid_solutions *solutions, int64_t row,
                                                 const lassogrid_matrix *x, int threads,
                                                 double *predictions, lassogrid_error *error);
/* Writes each λ's mean squared error on x and y, and its R² against y's own mean; for a constant y
 * that is 1 if the error is 0, and else 0. weights may be NULL. It is lassogrid_assess for the
 * Gaussian family, and takes several columns of y as joint targets. */
LASSOGRID_API lassogrid_status lassogrid_score(const lassogrid_solutions *solutions,
                                               const lassogrid_matrix *x, const lassogrid_matrix *y,
                                               const double *weights, int threads, double *mse,
                                               double *r2, lassogrid_error *error);

/* The next three read family, offset, event, start, strata, ties, weights, joint and threads from
 * `options`, which describe the rows of this x. NULL options are the defaults. Solutions for joint
 * targets need `joint`, and a y with n_outputs columns. */

/* As lassogrid_predict, but adds the offset and, unless `link`, gives the mean, the probabilities
 * or the relative risk. A risk out of a double's range comes out below DBL_MIN or as DBL_MAX, and
 * the call is refused if all do. */
LASSOGRID_API lassogrid_status lassogrid_respond(const lassogrid_solutions *solutions, int64_t row,
                                                 const lassogrid_matrix *x,
                                                 const lassogrid_options *options, bool link,
                                                 double *predictions, lassogrid_error *error);

/* Writes each λ's measure on x and y. Unless it is NULL, r2 receives the share that is explained of
 * the deviance of the offset and these rows' own best intercept. For joint targets both deviances
 * are sums. */
LASSOGRID_API lassogrid_status lassogrid_assess(const lassogrid_solutions *solutions,
                                                const lassogrid_matrix *x,
                                                const lassogrid_matrix *y,
                                                const lassogrid_options *options,
                                                lassogrid_measure measure, double *values,
                                                double *r2, lassogrid_error *error);

/* For one row of a Cox path and the data that it was fitted to: writes the cumulative baseline
 * hazard at each time, for each stratum by rising label (strata × n_times). A new row's survival is
 * exp(−hazard × its relative risk). */
LASSOGRID_API lassogrid_status lassogrid_hazard(const lassogrid_solutions *solutions, int64_t row,
                                                const lassogrid_matrix *x,
                                                const lassogrid_matrix *y,
                                                const lassogrid_options *options,
                                                const double *times, int64_t n_times,
                                                double *hazard, lassogrid_error *error);

/* Writes AIC and BIC for each λ of a path that came from these x, y and options, and the noise
 * variance that they use: that of least squares on all features. Where that leaves no degrees of
 * freedom or no noise, or their rank cannot be found, it refuses with LASSOGRID_INVALID.
 *
 * For the other families AIC is the summed deviance plus 2·df, and the noise variance is 1. It
 * refuses feature_groups and joint. */
LASSOGRID_API lassogrid_status lassogrid_criteria(const lassogrid_matrix *x,
                                                  const lassogrid_matrix *y,
                                                  const lassogrid_options *options,
                                                  const lassogrid_solutions *solutions, double *aic,
                                                  double *bic, double *noise_variance,
                                                  lassogrid_error *error);

/* ---- Data too large for one node ---- */

/* How ranks reach each other, as over an MPI communicator. Each function returns when its data may
 * be reused, and cannot fail. They are called one at a time, but from any of a call's threads. */
typedef struct {
    int rank, count;
    void *context;
    void (*broadcast)(void *context, void *data, int64_t bytes); /* from rank 0 */
    void (*sum)(void *context, double *values, int64_t count);   /* into rank 0's, in place */
    /* One end of these is always rank 0. */
    void (*send)(void *context, int to, const void *data, int64_t bytes);
    void (*receive)(void *context, int from, void *data, int64_t bytes);
} lassogrid_ranks;

typedef enum { LASSOGRID_BY_ROWS = 0, LASSOGRID_BY_COLUMNS } lassogrid_split;

/* Makes one X of the ranks' dense shares, in rank order; a share may have no rows, or no columns.
 * Every rank calls it, and if that fails, it fails on all with the same error.
 *
 * Rank 0 returns with *whole, an X for any calls but lassogrid_subset, one at a time, with all of y
 * and of the options. The other ranks serve those calls until rank 0 dismisses them, and may pass
 * NULL for `whole`. Of their own options they use device, threads, memory and progress. A failure
 * or cancellation on one of them fails rank 0's call, and any later one that sweeps. */
LASSOGRID_API lassogrid_status lassogrid_join(const lassogrid_matrix *share, lassogrid_split split,
                                              const lassogrid_ranks *ranks,
                                              const lassogrid_options *options,
                                              lassogrid_matrix *whole, lassogrid_error *error);
/* Accepts NULL, and an X that is not split. Rank 0's share must last until then. */
LASSOGRID_API void lassogrid_dismiss(lassogrid_matrix *whole);

/* ---- About the library ---- */

/* Lower-case names, such as "stage" and "least_squares"; NULL when out of range. */
LASSOGRID_API const char *lassogrid_phase_name(lassogrid_phase phase);
LASSOGRID_API const char *lassogrid_method_name(lassogrid_method method);
LASSOGRID_API const char *lassogrid_family_name(lassogrid_family family);
LASSOGRID_API const char *lassogrid_measure_name(lassogrid_measure measure);

typedef struct {
    char device[16];     /* "cpu" or "cuda:N" */
    char name[128];      /* the processor or the card */
    char libraries[256]; /* the BLAS and the kernels in use */
    int threads;         /* host threads used by default */
    int64_t memory;      /* bytes */
} lassogrid_device_info;

/* Describes "cpu", "cuda" or "cuda:N", or says why it cannot be used. */
LASSOGRID_API lassogrid_status lassogrid_describe_device(const char *device,
                                                         lassogrid_device_info *info,
                                                         lassogrid_error *error);

/* The baseline for benchmarks: as lassogrid_path, with the same certificate, but by plain batched
 * FISTA on all features from zero, for the lasso with no bounds or unpenalised features.
 * options.solver is not used. It can be slower by orders of magnitude, so cap its time with the
 * progress callback. */
LASSOGRID_API lassogrid_status lassogrid_plain_path(const lassogrid_matrix *x,
                                                    const lassogrid_matrix *y,
                                                    const lassogrid_options *options,
                                                    lassogrid_result **result,
                                                    lassogrid_error *error);

typedef struct {
    double gemm_flops;        /* per second, in a matrix product of the block's shape */
    double iteration_seconds; /* one FISTA iteration: a product of that shape, and the step */
} lassogrid_rates;

/* Times "cpu", "cuda" or "cuda:N", warm, on a features × features Gram matrix and `columns` λ.
 * That takes at least 0.2 s. `threads` is as in lassogrid_options. */
LASSOGRID_API lassogrid_status lassogrid_measure_rates(const char *device, int threads,
                                                       int64_t features, int64_t columns,
                                                       lassogrid_rates *rates,
                                                       lassogrid_error *error);

/* Whether "auto" would start a GPU for this lassogrid_path call, in a process that has not used
 * one. After that it takes the GPU for smaller jobs too. False if the arguments are not valid. */
LASSOGRID_API bool lassogrid_starts_gpu(const lassogrid_matrix *x, const lassogrid_matrix *y,
                                        const lassogrid_options *options);

LASSOGRID_API const char *lassogrid_version(void);

#ifdef __cplusplus
}
#endif

#endif
