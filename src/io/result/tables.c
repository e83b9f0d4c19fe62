#include "io/result/tables.h"
#include "io/common/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_COLUMNS = 25 };

static char *add_real(char *at, double value) {
    at = lg_format_double(at, value);
    *at = ',';
    return at + 1;
}

static char *add_count(char *at, int64_t count) {
    at = lg_format_count(at, count);
    *at = ',';
    return at + 1;
}

/* Takes the place of the comma before `end`. */
static void end_line(FILE *stream, const char *line, char *end) {
    end[-1] = '\n';
    fwrite(line, 1, (size_t)(end - line), stream);
}

static bool has_criteria(const lg_result_part *part) {
    return part->criteria && part->criteria->aic;
}

/* How a part's rows are written among those of others. */
typedef struct {
    bool target, l1_ratio; /* these columns come first */
    bool criteria;         /* there are columns for them, though this part's may be empty */
} table_form;

static void write_label_names(FILE *stream, table_form form) {
    fprintf(stream, "%s%s", form.target ? "target," : "", form.l1_ratio ? "l1_ratio," : "");
}

static void write_labels(FILE *stream, const lg_result_part *part, table_form form, int64_t row) {
    if (form.target) {
        lg_write_text_cell(stream,
                           part->outcome->data->target.items[part->kept ? row : part->target]);
        fputc(',', stream);
    }
    if (form.l1_ratio) {
        fprintf(stream, "%s,", lg_exact(part->options.l1_ratio).text);
    }
}

/* How many features are stable at λ number i, or else how many a resample selects on average. */
static char *add_frequencies(char *at, const lg_result_part *part, bool count_stable, int64_t i) {
    const lassogrid_frequencies *f = part->frequencies;
    const lassogrid_resampling *resampling = part->outcome->resampling;
    double selections = 0;
    int64_t stable = 0;
    for (int64_t k = f->start[i]; k < f->start[i + 1]; k++) {
        selections += round(f->frequency[k] * (double)resampling->resamples);
        stable += f->frequency[k] >= resampling->threshold;
    }
    return count_stable ? add_count(at, stable)
                        : add_real(at, selections / (double)resampling->resamples);
}

/* A column of path.csv. For the last four kinds, the values are the models. */
typedef struct {
    const char *name;
    enum { REAL, COUNT, FLAG, EMPTY, NONZEROS, GROUPS, MEAN_NONZEROS, STABLE } kind;
    const void *values; /* NULL if the part has no such column */
} column;

static char *add_cell(char *at, const lg_result_part *part, const column *c, int64_t i) {
    const int64_t *counts = c->values;
    switch (c->kind) {
    case REAL:
        return add_real(at, ((const double *)c->values)[i]);
    case COUNT:
        return add_count(at, counts[i]);
    case FLAG:
        return add_count(at, ((const bool *)c->values)[i]);
    case EMPTY:
        return stpcpy(at, ",");
    case NONZEROS:
        return add_count(at, lg_count_selected(c->values, i));
    case GROUPS:
        return add_count(at, lg_count_selected_groups(c->values, lg_grouping_of(part), i));
    default:
        return add_frequencies(at, part, c->kind == STABLE, i);
    }
}

static void write_path(FILE *stream, const lg_result_part *part, table_form form, bool header) {
    const lassogrid_solutions m = lg_part_models(part);
    const lassogrid_subsets s = part->subsets ? *part->subsets : (lassogrid_subsets){0};
    const lassogrid_curve curve = part->curve ? *part->curve : (lassogrid_curve){0};
    const lassogrid_models kept = part->kept ? *part->kept : (lassogrid_models){0};
    const lassogrid_solutions *selections = part->frequencies ? &m : NULL;
    const void *blank = form.criteria ? "" : NULL;
    const bool judged = has_criteria(part);
    const column columns[MOST_COLUMNS] = {
        {"lambda", REAL, m.lambdas},
        {"size", COUNT, s.sizes},
        {"intercept", REAL, lg_outputs_of(&m) == 1 ? m.intercept : NULL},
        {"nonzeros", NONZEROS, selections ? NULL : &m},
        {"groups", GROUPS, selections || !lg_grouping_of(part)->count ? NULL : &m},
        {"l1_norm", REAL, m.l1_norm},
        {"rss", REAL, s.rss},
        {"r2", REAL, m.r2},
        {"objective", REAL, m.objective},
        {"gap", REAL, m.gap},
        {"iterations", COUNT, m.iterations},
        {"converged", FLAG, m.converged},
        {"proven", FLAG, s.proven},
        {"radius", REAL, m.radii},
        {"mean_nonzeros", MEAN_NONZEROS, selections},
        {"stable", STABLE, selections},
        {"cv_mean", REAL, part->kept ? kept.mean : curve.mean},
        {"cv_se", REAL, part->kept ? kept.se : curve.se},
        {"aic", judged ? REAL : EMPTY, judged ? part->criteria->aic : blank},
        {"bic", judged ? REAL : EMPTY, judged ? part->criteria->bic : blank},
        {"l1_ratio", REAL, kept.l1_ratio},
        {"lambda_max", REAL, kept.lambda_max},
        {"lambda_min", REAL, kept.lambda_min},
        {"lambda_1se", REAL, kept.lambda_1se},
        {"try_min_ratio", REAL, kept.try_min_ratio},
    };
    if (header) {
        write_label_names(stream, form);
    }
    for (int64_t i = header ? -1 : 0; i < m.n_lambdas; i++) {
        char line[MOST_COLUMNS * LG_NUMBER_SIZE], *at = line;
        for (const column *c = columns; c < columns + MOST_COLUMNS; c++) {
            if (c->values) {
                at = i < 0 ? stpcpy(stpcpy(at, c->name), ",") : add_cell(at, part, c, i);
            }
        }
        if (i >= 0) {
            write_labels(stream, part, form, i);
        }
        end_line(stream, line, at);
    }
}

bool lg_write_path_table(FILE *stream, const lg_result_part *part, lassogrid_error *error) {
    (void)error;
    write_path(stream, part, (table_form){.target = part->kept != NULL}, true);
    return true;
}

/* One column `stem`, or for several names a column STEM_NAME for each. */
static void write_headings(FILE *stream, const char *stem, const lg_strings *names, int64_t count) {
    char prefix[sizeof "predicted_min_"];
    (void)snprintf(prefix, sizeof prefix, "%s%s", stem, count > 1 ? "_" : "");
    for (int64_t k = 0; k < count; k++) {
        fputc(',', stream);
        lg_write_prefixed_cell(stream, prefix, count > 1 ? names->items[k] : "");
    }
}

static int64_t count_observed(const lg_outcome *outcome) {
    const lg_dataset *data = outcome->data;
    return !data->y.view.data ? 0 : lg_has_joint_targets(outcome) ? data->target.count : 1;
}

static void write_predicted_names(FILE *stream, const lg_result_part *part) {
    const lg_dataset *data = part->outcome->data;
    const lg_strings *names =
        lg_has_joint_targets(part->outcome) ? &data->target : &data->encodings.response.classes;
    write_headings(stream, "observed", &data->target, count_observed(part->outcome));
    write_headings(stream, "predicted_min", names, lg_outputs_of(part->path));
    write_headings(stream, "predicted_1se", names, lg_outputs_of(part->path));
}

static void write_predictions(FILE *stream, const lg_result_part *part, int64_t i) {
    const lg_dataset *data = part->outcome->data;
    const lg_strings *classes = &data->encodings.response.classes;
    const int64_t outputs = lg_outputs_of(part->path), targets = count_observed(part->outcome);
    for (int64_t k = 0; k < targets; k++) {
        const double observed = lg_matrix_element(&data->y.view, i, part->target + k);
        if (classes->count && !isnan(observed)) {
            fputc(',', stream);
            lg_write_text_cell(stream, classes->items[(int64_t)observed]);
        } else {
            lg_write_next_number(stream, observed);
        }
    }
    for (int64_t k = 0; k < 2 * outputs; k++) {
        const double *values =
            k < outputs ? part->curve->predicted_min : part->curve->predicted_1se;
        lg_write_next_number(stream, values[i * outputs + k % outputs]);
    }
}

bool lg_write_folds_table(FILE *stream, const lg_result_part *part, lassogrid_error *error) {
    (void)error;
    const lg_dataset *data = part->outcome->data;
    fputs("row,fold", stream);
    if (part->curve) {
        write_predicted_names(stream, part);
    }
    fputc('\n', stream);
    for (int64_t i = 0, row = 0; i < part->held.rows; i++, row++) {
        while (data->dropped && data->dropped[row]) {
            row++;
        }
        const bool is_labelled = data->labels && part->outcome->resampling->fold_labels;
        char line[2 * LG_NUMBER_SIZE], *at = add_count(line, row + 1);
        at = is_labelled ? at : lg_format_count(at, part->held.fold[i] + 1);
        fwrite_unlocked(line, 1, (size_t)(at - line), stream);
        if (is_labelled) {
            lg_write_text_cell(stream, data->label_names.items[data->labels[i]]);
        }
        if (part->curve) {
            write_predictions(stream, part, i);
        }
        putc_unlocked('\n', stream);
    }
    return true;
}

static int by_falling_value(const void *left, const void *right) {
    const lg_sorted_value *a = left, *b = right;
    return a->value != b->value ? (a->value < b->value) - (a->value > b->value)
                                : (a->index > b->index) - (a->index < b->index);
}

lg_sorted_value *lg_sort_falling(const double *values, int64_t count, lassogrid_error *error) {
    lg_sorted_value *sorted = lg_allocate_zeroed(1, count, sizeof *sorted, error);
    if (sorted) {
        for (int64_t j = 0; j < count; j++) {
            sorted[j] = (lg_sorted_value){values[j], j};
        }
        qsort(sorted, (size_t)count, sizeof *sorted, by_falling_value);
    }
    return sorted;
}

lg_sorted_value *lg_list_stable(const lg_result_part *part, int64_t *count,
                                lassogrid_error *error) {
    const lassogrid_frequencies *f = part->frequencies;
    lg_sorted_value *sorted = lg_sort_falling(f->max_frequency, f->n_features, error);
    bool *listed = sorted ? lg_allocate_zeroed(1, f->n_features, sizeof *listed, error) : NULL;
    *count = 0;
    if (!listed) {
        free(sorted);
        return NULL;
    }
    for (int64_t k = 0; k < f->n_selected; k++) {
        const int64_t head = lg_head_of(lg_grouping_of(part), sorted[k].index);
        if (!listed[head]) {
            listed[head] = true;
            sorted[(*count)++] = (lg_sorted_value){sorted[k].value, head};
        }
    }
    free(listed);
    return sorted;
}

static bool write_stability(FILE *stream, const lg_result_part *part, table_form form, bool header,
                            lassogrid_error *error) {
    const lassogrid_frequencies *f = part->frequencies;
    const lg_strings *features = &part->outcome->data->features;
    const lg_grouping *grouping = lg_grouping_of(part);
    lg_sorted_value *sorted = lg_sort_falling(f->max_frequency, f->n_features, error);
    if (!sorted) {
        return false;
    }
    if (header) {
        write_label_names(stream, form);
        fprintf(stream, "feature,frequency,selected%s\n", grouping->count ? ",group" : "");
    }
    for (int64_t k = 0; k < f->n_features; k++) {
        write_labels(stream, part, form, k);
        lg_write_text_cell(stream, features->items[sorted[k].index]);
        fprintf(stream, ",%s,%d", lg_exact(sorted[k].value).text, k < f->n_selected);
        if (grouping->count) {
            fputc(',', stream);
            lg_write_text_cell(stream, lg_group_name(grouping, features, sorted[k].index));
        }
        fputc('\n', stream);
    }
    free(sorted);
    return true;
}

bool lg_write_stability_table(FILE *stream, const lg_result_part *part, lassogrid_error *error) {
    return write_stability(stream, part, (table_form){0}, true, error);
}

bool lg_write_all_parts(FILE *stream, const lg_outcome *outcome, lassogrid_error *error) {
    table_form form = {lg_count_separate(outcome) > 1 || outcome->kept, lg_count_mixes(outcome) > 1,
                       false};
    const int64_t parts = lg_count_parts(outcome);
    for (int64_t k = 0; outcome->criteria && k < parts; k++) {
        form.criteria |= outcome->criteria[k].aic != NULL;
    }
    bool ok = true;
    for (int64_t k = 0; ok && k < parts; k++) {
        const lg_result_part part = lg_outcome_part(outcome, k);
        if (part.frequencies) {
            ok = write_stability(stream, &part, form, k == 0, error);
        } else {
            write_path(stream, &part, form, k == 0);
        }
    }
    return ok;
}
