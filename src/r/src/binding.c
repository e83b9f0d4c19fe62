/* The one call from R to the library. R/problem.R has checked each vector's type and length. */
#define R_NO_REMAP
#include <R.h>
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <lassogrid.h>
#include <limits.h>
#include <setjmp.h>
#include <string.h>

/* ---- Arguments ---- */

static SEXP field(SEXP list, const char *name) {
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    for (R_xlen_t i = 0; i < Rf_xlength(list); i++) {
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0) {
            return VECTOR_ELT(list, i);
        }
    }
    return R_NilValue;
}

static const double *numbers(SEXP list, const char *name) {
    SEXP values = field(list, name);
    return Rf_isNull(values) ? NULL : REAL_RO(values);
}

static double number(SEXP list, const char *name, double otherwise) {
    SEXP value = field(list, name);
    return Rf_isNull(value) ? otherwise : Rf_asReal(value);
}

static const int64_t *labels(SEXP list, const char *name) {
    SEXP values = field(list, name);
    int64_t *wide = (int64_t *)R_alloc((size_t)Rf_xlength(values), sizeof *wide);
    for (R_xlen_t i = 0; i < Rf_xlength(values); i++) {
        wide[i] = INTEGER_ELT(values, i);
    }
    return wide;
}

/* Of a vector or matrix of doubles, or a dgCMatrix. */
static lassogrid_matrix view_of(SEXP matrix) {
    if (TYPEOF(matrix) == REALSXP) {
        return (lassogrid_matrix){.data = REAL_RO(matrix),
                                  .rows = Rf_nrows(matrix),
                                  .cols = Rf_ncols(matrix),
                                  .row_stride = 1,
                                  .col_stride = Rf_nrows(matrix)};
    }
    SEXP values = R_do_slot(matrix, Rf_install("x"));
    const int *shape = INTEGER_RO(R_do_slot(matrix, Rf_install("Dim")));
    return (lassogrid_matrix){.data = REAL_RO(values),
                              .rows = shape[0],
                              .cols = shape[1],
                              .layout = LASSOGRID_CSC,
                              .start = INTEGER_RO(R_do_slot(matrix, Rf_install("p"))),
                              .index = INTEGER_RO(R_do_slot(matrix, Rf_install("i"))),
                              .entries = Rf_xlength(values)};
}

static lassogrid_options options_of(SEXP list) {
    lassogrid_options options = lassogrid_default_options();
    options.lambdas = numbers(list, "lambdas");
    options.n_lambdas = Rf_xlength(field(list, "lambdas"));
    if (numbers(list, "max_nonzeros")) {
        options.max_nonzeros = (int64_t)*numbers(list, "max_nonzeros");
    }
    options.l1_ratio = number(list, "l1_ratio", options.l1_ratio);
    options.intercept = number(list, "intercept", options.intercept) != 0;
    options.standardize = number(list, "standardize", options.standardize) != 0;
    options.weights = numbers(list, "weights");
    options.penalty_factor = numbers(list, "penalty_factor");
    options.lower = numbers(list, "lower");
    options.upper = numbers(list, "upper");
    options.tol = number(list, "tol", options.tol);
    options.max_iter = (int64_t)number(list, "max_iter", (double)options.max_iter);
    options.device = CHAR(Rf_asChar(field(list, "device")));
    options.threads = (int)number(list, "threads", options.threads);
    options.family = (lassogrid_family)number(list, "family", options.family);
    options.n_classes = (int64_t)number(list, "n_classes", 0);
    options.offset = numbers(list, "offset");
    options.event = numbers(list, "event");
    options.start = numbers(list, "start");
    options.strata = labels(list, "strata");
    options.ties = (lassogrid_ties)number(list, "ties", options.ties);
    options.joint = number(list, "joint", options.joint) != 0;
    return options;
}

/* ---- Interrupts ---- */

/* R leaves by a long jump on an interrupt or a time limit, which must not cross the library. So the
 * jump is caught, the library is cancelled, and the jump goes on once it has returned. */
typedef struct {
    SEXP jump;
    SEXP progress; /* a function of `share`, or R's NULL */
    double share;  /* of the work that is done */
    bool is_caught;
    jmp_buf catcher;
} watch;

static SEXP visit_r(void *context) {
    const watch *w = context;
    R_CheckUserInterrupt();
    if (!Rf_isNull(w->progress)) {
        SEXP share = PROTECT(Rf_ScalarReal(w->share));
        Rf_eval(PROTECT(Rf_lang2(w->progress, share)), R_BaseEnv);
        UNPROTECT(2);
    }
    return R_NilValue;
}

static void catch_jump(void *context, Rboolean jumps) {
    watch *w = context;
    if (jumps) {
        w->is_caught = true;
        longjmp(w->catcher, 1);
    }
}

/* The library calls this on R's thread only. */
static bool keep_going(int64_t done, int64_t total, void *context) {
    watch *w = context;
    w->share = total > 0 ? (double)done / (double)total : 0;
    if (w->is_caught || setjmp(w->catcher)) {
        return false;
    }
    R_UnwindProtect(visit_r, w, catch_jump, w, w->jump);
    return true;
}

/* ---- Results ---- */

typedef struct {
    lassogrid_result *path;           /* or else */
    lassogrid_validation *validation; /* or neither, on failure */
    lassogrid_error error;
    watch watch;
} outcome;

static SEXP copy_of(const double *values, int64_t count) {
    SEXP copy = Rf_allocVector(REALSXP, count);
    if (count > 0) {
        memcpy(REAL(copy), values, (size_t)count * sizeof *values);
    }
    return copy;
}

/* Gives the next element of a list whose names are set. */
static SEXP append(SEXP list, int *count, SEXP value) {
    return SET_VECTOR_ELT(list, (*count)++, value);
}

static SEXP present(void *context) {
    const outcome *o = context;
    if (o->watch.is_caught) {
        R_ContinueUnwind(o->watch.jump);
    }
    const char *names[] = {"message",   "device", "lambda_max",  "separated", "intercept", "r2",
                           "objective", "gap",    "iterations",  "start",     "feature",   "value",
                           "mean",      "se",     "unconverged", ""};
    SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
    int at = 0;
    append(list, &at, Rf_ScalarString(Rf_mkCharCE(o->error.message, CE_UTF8)));
    if (o->error.status != LASSOGRID_OK) {
        UNPROTECT(1);
        return list;
    }
    const lassogrid_curve *curve = o->validation ? o->validation->curves : NULL;
    const lassogrid_result *result = curve ? curve->path : o->path;
    const lassogrid_solutions *path = lassogrid_result_solutions(result);
    const lassogrid_report *report = lassogrid_result_report(result);
    const int64_t count = path->n_lambdas,
                  models = count * (path->n_outputs > 1 ? path->n_outputs : 1),
                  entries = path->coef_start[models];
    if (entries > INT_MAX) {
        Rf_error("the path has more coefficients than a dgCMatrix can hold; use fewer lambda");
    }
    append(list, &at, Rf_mkString(report->device));
    append(list, &at, Rf_ScalarReal(report->lambda_max));
    append(list, &at, Rf_ScalarLogical(report->solved_by[LASSOGRID_METHOD_SEPARATED] > 0));
    append(list, &at, copy_of(path->intercept, models));
    append(list, &at, copy_of(path->r2, count));
    append(list, &at, copy_of(path->objective, count));
    append(list, &at, copy_of(path->gap, count));
    double *iterations = REAL(append(list, &at, Rf_allocVector(REALSXP, count)));
    for (int64_t i = 0; i < count; i++) {
        iterations[i] = (double)path->iterations[i];
    }
    int *start = INTEGER(append(list, &at, Rf_allocVector(INTSXP, models + 1)));
    for (int64_t i = 0; i <= models; i++) {
        start[i] = (int)path->coef_start[i];
    }
    int *feature = INTEGER(append(list, &at, Rf_allocVector(INTSXP, entries)));
    for (int64_t i = 0; i < entries; i++) {
        feature[i] = path->coef_feature[i];
    }
    append(list, &at, copy_of(path->coef_value, entries));
    if (curve) {
        append(list, &at, copy_of(curve->mean, count));
        append(list, &at, copy_of(curve->se, count));
        append(list, &at, Rf_ScalarReal((double)curve->unconverged));
    }
    UNPROTECT(1);
    return list;
}

static void release(void *context) {
    const outcome *o = context;
    lassogrid_result_free(o->path);
    lassogrid_validation_free(o->validation);
}

/* Cross-validates if the settings have fold_labels. A failure gives only its message. */
static SEXP solve(SEXP x, SEXP y, SEXP settings) {
    const lassogrid_matrix features = view_of(x), targets = view_of(y);
    lassogrid_options options = options_of(settings);
    lassogrid_resampling resampling = lassogrid_default_resampling();
    resampling.fold_labels = labels(settings, "fold_labels");
    resampling.measure = (lassogrid_measure)number(settings, "measure", resampling.measure);

    outcome o = {.watch = {PROTECT(R_MakeUnwindCont()), field(settings, "progress")}};
    options.progress = keep_going;
    options.progress_context = &o.watch;
    o.error.status =
        resampling.fold_labels
            ? lassogrid_cv(&features, &targets, &options, &resampling, &o.validation, &o.error)
            : lassogrid_path(&features, &targets, &options, &o.path, &o.error);
    SEXP list = R_ExecWithCleanup(present, &o, release, &o);
    UNPROTECT(1);
    return list;
}

void R_init_lassogrid(DllInfo *module) {
    static const R_CallMethodDef calls[] = {{"solve", (DL_FUNC)(void (*)(void))solve, 3}, {0}};
    R_registerRoutines(module, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(module, FALSE);
}
