/* Defaults, names, and what the devices are. */
#include "backend/select.h"
#include "base/host.h"

lassogrid_options lassogrid_default_options(void) {
    return (lassogrid_options){.n_lambdas = 1000,
                               .intercept = true,
                               .standardize = true,
                               .max_nonzeros = INT64_MAX,
                               .l1_ratio = 1,
                               .time_limit = 10,
                               .tol = 1e-6,
                               .max_iter = 100000};
}

lassogrid_resampling lassogrid_default_resampling(void) {
    return (lassogrid_resampling){
        .folds = 10, .resamples = 100, .threshold = 0.6, .false_selections = 1};
}

const char *lassogrid_phase_name(lassogrid_phase phase) {
    static const char *const NAMES[LASSOGRID_PHASE_COUNT] = {
        "start", "stage", "gram", "eliminate", "solve", "certify", "screen", "store"};
    return (unsigned)phase < LASSOGRID_PHASE_COUNT ? NAMES[phase] : NULL;
}

const char *lassogrid_method_name(lassogrid_method method) {
    static const char *const NAMES[LASSOGRID_METHOD_COUNT] = {
        "zero", "fista", "homotopy", "least_squares", "ridge", "newton", "separated", "descent"};
    return (unsigned)method < LASSOGRID_METHOD_COUNT ? NAMES[method] : NULL;
}

const char *lassogrid_family_name(lassogrid_family family) {
    static const char *const NAMES[LASSOGRID_FAMILY_COUNT] = {"gaussian", "binomial", "poisson",
                                                              "multinomial", "cox"};
    return (unsigned)family < LASSOGRID_FAMILY_COUNT ? NAMES[family] : NULL;
}

const char *lassogrid_measure_name(lassogrid_measure measure) {
    static const char *const NAMES[LASSOGRID_MEASURE_COUNT] = {"deviance", "mse", "mae",
                                                               "error",    "auc", "concordance"};
    return (unsigned)measure < LASSOGRID_MEASURE_COUNT ? NAMES[measure] : NULL;
}

lassogrid_status lassogrid_describe_device(const char *device, lassogrid_device_info *info,
                                           lassogrid_error *error) {
    lassogrid_error failure = {0};
    lg_device parsed;
    if (!info) {
        lg_record_failure(&failure, LASSOGRID_INVALID, "info is NULL");
    } else if (lg_parse_device(device, &parsed, &failure)) {
        lg_backend *backend = lg_open_backend(
            parsed, (lg_backend_config){.threads = lg_default_threads(), .error = &failure});
        if (backend) {
            *info = backend->info;
            backend->ops->close(backend);
        }
    }
    return lg_hand_back(&failure, error);
}

const char *lassogrid_version(void) { return LG_VERSION; }
