#include "cli/apply/survival.h"

#include "io/dataset/sides.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Far above rounding, and below what changing a row does to all but huge data. */
static const double SAME_R2 = 1e-8;

static bool ask_for_training(const lg_applying_settings *settings, const lg_saved_result *result,
                             lg_data_request *request, lassogrid_error *error) {
    const lg_saved_data *saved = &result->data;
    const lg_data_request *given = &settings->problem.request;
    *request = (lg_data_request){
        .path = settings->training ? settings->training : saved->file,
        .y_path = saved->y_file,
        .covariates = saved->covariates_file,
        .weights = saved->weights,
        .weights_path = saved->weights_file,
        .names = given->names,
        .encoding = settings->training && given->encoding ? given->encoding : saved->encoding,
        .transpose = settings->training ? given->transpose : saved->is_transposed,
        .missing = result->encodings.means ? LG_MISSING_FILL
                   : saved->dropped_rows   ? LG_MISSING_DROP
                                           : LG_MISSING_ERROR,
        .threads = given->threads,
        .features = &result->features,
        .encodings = &result->encodings};
    /* Standard input or a pipe would not give the same again. */
    struct stat status;
    bool ok = settings->training ||
              (saved->file && stat(saved->file, &status) == 0 && S_ISREG(status.st_mode)) ||
              lg_refuse(error,
                        "--times needs the data that the model was fitted to%s%.200s%s; give it "
                        "with --training DATA",
                        saved->file ? ", but '" : "", saved->file ? saved->file : "",
                        saved->file ? "' is no file here" : "");
    for (lg_side side = 0; ok && side < LG_SIDES; side++) {
        const bool describes_new_rows = side == LG_OFFSET || side == LG_STRATA;
        if (!describes_new_rows || !lg_has_source(&result->encodings.response.sources[side])) {
            request->sides[side] = given->sides[side];
        }
        ok = lg_ask_for_side(request, side, true, error);
    }
    return ok;
}

static bool check_same_data(const lg_chosen_models *chosen, const lassogrid_solutions *model,
                            const lg_new_data *training, lassogrid_error *error) {
    const lg_saved_result *result = &chosen->result;
    const double *saved_r2 = result->columns[LG_SAVED_R2];
    const lassogrid_matrix *x = &training->data.x.view;
    double deviance = 0, r2 = 0;
    lassogrid_error cause = {0};
    return lg_check_call(lassogrid_assess(model, x, &training->y.view, &training->options,
                                          LASSOGRID_MEASURE_DEVIANCE, &deviance, &r2, &cause),
                         training, &cause, error) &&
           ((x->rows == result->data.rows && saved_r2 &&
             fabs(r2 - saved_r2[chosen->first]) <= SAME_R2) ||
            lg_refuse(error,
                      "--times needs the data that the model was fitted to, but %.200s has other "
                      "rows or values; give it with --training DATA",
                      lg_file_title(training->request.path)));
}

static bool find_centre(const lassogrid_solutions *model, const lg_new_data *training,
                        double *centre, lassogrid_error *error) {
    const lassogrid_matrix *x = &training->data.x.view;
    double *links = lg_allocate_zeroed(x->rows, 1, sizeof *links, error);
    lassogrid_error cause = {0};
    const bool ok = links && lg_check_call(lassogrid_respond(model, 0, x, &training->options, true,
                                                             links, &cause),
                                           training, &cause, error);
    for (int64_t i = 0; ok && i < x->rows; i++) {
        *centre += links[i] / (double)x->rows;
    }
    free(links);
    return ok;
}

static bool match_strata(const lg_strings *known, const lg_new_data *rows, lg_baseline *baseline,
                         lassogrid_error *error) {
    const lg_strings *own = &rows->data.stratum_names;
    lg_name_index index = {0};
    baseline->stratum_of = lg_allocate_zeroed(1, own->count, sizeof(int64_t), error);
    bool ok = baseline->stratum_of && lg_index_names(&index, known, error);
    for (int64_t k = 0; ok && k < own->count; k++) {
        ok = (baseline->stratum_of[k] = lg_find_name(&index, own->items[k])) >= 0 ||
             lg_refuse(error,
                       "%.100s: the model has no baseline for the stratum '%.60s', only for %s",
                       lg_file_title(rows->request.path), own->items[k], lg_list_names(known).text);
    }
    lg_name_index_free(&index);
    return ok;
}

bool lg_find_baseline(const lg_applying_settings *settings, const lg_chosen_models *chosen,
                      const lg_new_data *rows, lg_baseline *baseline, lassogrid_error *error) {
    const lg_numbers *times = &settings->times;
    *baseline = (lg_baseline){.n_times = times->count};
    lassogrid_solutions model = lg_one_model(chosen, chosen->first);
    lg_new_data training = {0};
    const lg_strings *strata = &training.data.stratum_names;
    bool ok = ask_for_training(settings, &chosen->result, &training.request, error) &&
              lg_read_new_data(&chosen->result, &training, error) &&
              check_same_data(chosen, &model, &training, error) &&
              find_centre(&model, &training, &baseline->centre, error) &&
              (!strata->count || match_strata(strata, rows, baseline, error)) &&
              (baseline->hazard = lg_allocate_zeroed(lg_imax(strata->count, 1), times->count,
                                                     sizeof(double), error));
    const double intercept = -baseline->centre;
    model.intercept = &intercept;
    lassogrid_error cause = {0};
    ok = ok && lg_check_call(lassogrid_hazard(&model, 0, &training.data.x.view, &training.y.view,
                                              &training.options, times->values, times->count,
                                              baseline->hazard, &cause),
                             &training, &cause, error);
    lg_new_data_free(&training);
    return ok;
}

void lg_baseline_free(const lg_baseline *baseline) {
    free(baseline->hazard);
    free(baseline->stratum_of);
}

double lg_survival(const lg_baseline *baseline, const lg_dataset *data, int64_t i, double link,
                   int64_t time) {
    const int64_t stratum = baseline->stratum_of ? baseline->stratum_of[data->strata[i]] : 0;
    const double hazard = baseline->hazard[stratum * baseline->n_times + time];
    return exp(-exp(log(hazard) + link - baseline->centre));
}
