/* Plots of a line for each feature: its coefficient, or how often it is selected. The multinomial
 * has one for each feature and class. Those pairs stand for the features here, class after class.
 * Coefficients that enter together have one line, which is their first feature's. */
#include "cli/plot/axes.h"
#include "cli/plot/merge.h"
#include "io/result/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RIGHT = LG_PLOT_WIDTH - 220,
    MOST_NAMED = 10,
    MOST_LINES = 250, /* of at most 12 bytes a point, which keeps the file under 1 MB */
    NAME_SPACING = 17,
    REMARK_SIZE = 200
};

/* Far enough apart in hue or lightness to tell, and dark enough for text. */
static const char *const COLOURS[MOST_NAMED] = {"#0072b2", "#d55e00", "#009e73", "#b8478f",
                                                "#b98200", "#2a9fd6", "#5b3a9b", "#7a4b22",
                                                "#6b8e00", "#c4162a"};
static const char UNNAMED[] = "#bbb", UNSELECTED[] = "#555";

typedef struct {
    lg_axes axes;
    lassogrid_solutions models; /* the result's, or their groups' */
    int64_t present;            /* features that are not 0 throughout */
    int lines, named, coloured;
    int64_t features[MOST_LINES];
    double values[MOST_LINES][LG_MOST_DRAWN];
    double lower[LG_MOST_DRAWN], upper[LG_MOST_DRAWN]; /* of the features with no line */
    double least, most;
} picture;

static int64_t count_features(const lassogrid_solutions *models) {
    return models->n_features * lg_outputs_of(models);
}

/* Steps through one model's entries. Start it with the first two fields. */
typedef struct {
    const lassogrid_solutions *models;
    int64_t row, visited, output, feature;
    double value;
} entry;

static bool next_entry(entry *e) {
    const lassogrid_solutions *m = e->models;
    const int64_t outputs = lg_outputs_of(m), *start = m->coef_start + e->row * outputs;
    const int64_t at = start[0] + e->visited++;
    if (at == start[outputs]) {
        return false;
    }
    while (at >= start[e->output + 1]) {
        e->output++;
    }
    e->feature = e->output * m->n_features + m->coef_feature[at];
    e->value = m->coef_value[at] * (m->feature_sd ? m->feature_sd[m->coef_feature[at]] : 1);
    return true;
}

/* `line_of` has each feature's line plus 1, or 0. */
static void fill_lines(picture *p, const double *line_of) {
    for (int k = 0; k < p->axes.count; k++) {
        for (entry e = {&p->models, .row = p->axes.rows[k]}; next_entry(&e);) {
            const int line = (int)line_of[e.feature];
            if (line > 0) {
                p->values[line - 1][k] = e.value;
            } else {
                p->lower[k] = fmin(p->lower[k], e.value);
                p->upper[k] = fmax(p->upper[k], e.value);
            }
            p->least = fmin(p->least, e.value);
            p->most = fmax(p->most, e.value);
        }
    }
}

/* Gives lines to the features with the highest scores, which it overwrites. */
static bool choose_lines(picture *p, double *scores, lassogrid_error *error) {
    const int64_t features = count_features(&p->models);
    lg_sorted_value *sorted = lg_sort_falling(scores, features, error);
    if (!sorted) {
        return false;
    }
    while (p->present < features && sorted[p->present].value > 0) {
        p->present++;
    }
    p->lines = (int)lg_imin(p->present, MOST_LINES);
    p->named = p->coloured = (int)lg_imin(p->lines, MOST_NAMED);
    memset(scores, 0, (size_t)features * sizeof *scores);
    for (int line = 0; line < p->lines; line++) {
        p->features[line] = sorted[line].index;
        scores[sorted[line].index] = line + 1;
    }
    free(sorted);
    fill_lines(p, scores);
    return true;
}

static const char *colour_of(const picture *p, int line) {
    return line < p->coloured ? COLOURS[line] : line < p->named ? UNSELECTED : UNNAMED;
}

/* Moves rising places apart as little as it can, by pooling neighbours that are too close. */
static void spread(double *places, int count) {
    for (int k = 0; k < count; k++) {
        places[k] -= k * NAME_SPACING;
        int first = k;
        double sum = places[k];
        while (first > 0 && places[first - 1] > sum / (k - first + 1)) {
            sum += places[--first];
        }
        for (int i = first; i <= k; i++) {
            places[i] = sum / (k - first + 1);
        }
    }
    const double lowest = LG_PLOT_BOTTOM - (count - 1) * NAME_SPACING;
    for (int k = 0; k < count; k++) {
        places[k] = fmin(fmax(places[k], LG_PLOT_TOP), lowest) + k * NAME_SPACING;
    }
}

static void draw_name(const picture *p, double x, double y, const char *style, int64_t feature) {
    const lg_axes *axes = &p->axes;
    const lg_saved_result *result = axes->result;
    const int64_t features = result->models.n_features;
    const char *name =
        lg_group_name(&result->encodings.grouping, &result->features, feature % features);
    char rooms[2][LG_SHORT_NAME_SIZE], pair[2 * LG_SHORT_NAME_SIZE + 2];
    if (lg_outputs_of(&p->models) > 1) {
        const char *label = result->encodings.response.classes.items[feature / features];
        (void)snprintf(pair, sizeof pair, "%s: %s", lg_shorten(label, rooms[0]),
                       lg_shorten(name, rooms[1]));
        name = pair;
    }
    lg_svg_text(axes->stream, x, y, style, "%s", lg_shorten(name, rooms[0]));
}

static bool draw_names(const picture *p, lassogrid_error *error) {
    const lg_axes *axes = &p->axes;
    const double x = lg_axes_x(axes, axes->rows[axes->count - 1]);
    double ends[MOST_NAMED] = {0}, places[MOST_NAMED];
    for (int line = 0; line < p->named; line++) {
        ends[line] = p->values[line][axes->count - 1];
    }
    lg_sorted_value *order = lg_sort_falling(ends, p->named, error);
    if (!order) {
        return false;
    }
    for (int k = 0; k < p->named; k++) {
        places[k] = lg_place(&axes->y, order[k].value);
    }
    spread(places, p->named);
    fputs("<g stroke-width=\"1\">\n", axes->stream);
    for (int k = 0; k < p->named; k++) {
        const int line = (int)order[k].index;
        char style[32];
        (void)snprintf(style, sizeof style, "fill=\"%s\"", colour_of(p, line));
        lg_svg_line(axes->stream, x + 2, lg_place(&axes->y, order[k].value), x + 22, places[k],
                    colour_of(p, line), "1 2");
        draw_name(p, x + 26, places[k] + 4, style, p->features[line]);
    }
    fputs("</g>\n", axes->stream);
    free(order);
    return true;
}

static bool draw_lines(const picture *p, lassogrid_error *error) {
    if (p->present > p->lines) {
        lg_draw_band(&p->axes, p->lower, p->upper, "#777");
    }
    for (int line = p->lines; line-- > 0;) {
        lg_draw_series(&p->axes, p->values[line], colour_of(p, line), line < p->coloured ? 2 : 0.8);
    }
    const bool named = draw_names(p, error);
    lg_svg_end(p->axes.stream);
    return named;
}

/* Appends to the remark. */
static void mention_band(const picture *p, char remark[REMARK_SIZE]) {
    const size_t used = strlen(remark);
    if (p->present > p->lines) {
        (void)snprintf(remark + used, REMARK_SIZE - used, "; %lld minor ones are shaded",
                       (long long)(p->present - p->lines));
    }
}

/* Groups, or without them features. */
static long long count_units(const lg_saved_result *result) {
    const int64_t groups = result->encodings.grouping.count;
    return groups ? groups : result->models.n_features;
}

static bool draw_paths(picture *p, FILE *stream, const lg_saved_result *result, double *scores,
                       lassogrid_error *error) {
    const lassogrid_solutions *models = &p->models;
    lg_axes *axes = &p->axes;
    if (!lg_open_axes(axes, stream, result, RIGHT, 0, error)) {
        return false;
    }
    /* The features of the chosen model lead. Without one, those that are large for longest do. */
    const int64_t chosen = result->choices[LG_AT_MIN];
    for (int k = 0; k < axes->count; k++) {
        for (entry e = {models, .row = axes->rows[k]}; next_entry(&e);) {
            scores[e.feature] += fabs(e.value) * (e.row == chosen ? 1e9 : 1);
        }
    }
    if (!choose_lines(p, scores, error)) {
        return false;
    }
    const double margin = 0.04 * (p->most - p->least);
    axes->y =
        lg_make_scale(p->least - margin, p->most + margin, LG_PLOT_BOTTOM, LG_PLOT_TOP, false);
    const bool by_class = lg_outputs_of(models) > 1;
    char remark[REMARK_SIZE];
    (void)snprintf(remark, sizeof remark, "%lld of %lld %s%s%s enter%s", (long long)p->present,
                   count_units(result) * lg_outputs_of(models),
                   by_class ? "pairs of class and " : "", lg_unit_name(&result->encodings.grouping),
                   by_class ? "" : "s",
                   p->present == p->named ? ""
                   : chosen >= 0          ? "; the largest at min are named"
                                          : "; the largest on average are named");
    mention_band(p, remark);
    lg_draw_axes(axes, "Coefficient paths", remark,
                 lg_has_merged_lines(result) ? "Norm of the standardised coefficients"
                                             : "Coefficient × feature's standard deviation");
    return draw_lines(p, error);
}

static bool same_as_last(const lassogrid_solutions *m, int64_t row) {
    const int64_t first = m->coef_start[row], last = m->coef_start[m->n_lambdas - 1];
    const int64_t length = m->coef_start[row + 1] - first;
    bool same = length == m->coef_start[m->n_lambdas] - last;
    for (int64_t k = 0; same && k < length; k++) {
        same = m->coef_feature[first + k] == m->coef_feature[last + k] &&
               m->coef_value[first + k] == m->coef_value[last + k];
    }
    return same;
}

/* Once every resample has let in all that it may, the lines are flat to the end of the grid. This
 * is the λ that shows a little of that. */
static double last_lambda_of_note(const lg_saved_result *result) {
    const int64_t last = result->models.n_lambdas - 1;
    int64_t row = last;
    while (row > 0 && same_as_last(&result->models, row - 1)) {
        row--;
    }
    return result->columns[LG_SAVED_KEY][lg_imin(row + 1 + row / 20, last)];
}

static bool draw_stability(picture *p, FILE *stream, const lg_saved_result *result, double *scores,
                           lassogrid_error *error) {
    const lassogrid_solutions *models = &p->models;
    lg_axes *axes = &p->axes;
    for (int64_t at = 0; at < models->coef_start[models->n_lambdas]; at++) {
        double *score = &scores[models->coef_feature[at]];
        *score = fmax(*score, models->coef_value[at]);
    }
    int64_t selected = 0;
    for (int64_t j = 0; j < models->n_features; j++) {
        selected += scores[j] >= result->threshold;
    }
    if (!lg_open_axes(axes, stream, result, RIGHT, last_lambda_of_note(result), error) ||
        !choose_lines(p, scores, error)) {
        return false;
    }
    p->coloured = (int)lg_imin(p->named, selected);
    axes->y = lg_make_scale(-0.02, 1.02, LG_PLOT_BOTTOM, LG_PLOT_TOP, false);
    const char *unit = lg_unit_name(&result->encodings.grouping);
    char remark[REMARK_SIZE], label[REMARK_SIZE];
    (void)snprintf(label, sizeof label, "Share of half-samples that select the %s", unit);
    (void)snprintf(remark, sizeof remark,
                   "%lld of %lld %ss reach %g, over %lld halves that each let in up to %lld",
                   (long long)selected, count_units(result), unit, result->threshold,
                   (long long)result->resamples, (long long)result->entrants);
    mention_band(p, remark);
    lg_draw_axes(axes, "Stability paths", remark, label);
    const double y = lg_place(&axes->y, result->threshold);
    lg_svg_line(stream, LG_PLOT_LEFT, y, RIGHT, y, "#333", "7 4");
    return draw_lines(p, error);
}

typedef bool (*drawing)(picture *, FILE *, const lg_saved_result *, double *, lassogrid_error *);

static bool plot(drawing draw, FILE *stream, const lg_saved_result *result,
                 lassogrid_error *error) {
    const bool merges = lg_has_merged_lines(result);
    lassogrid_solutions merged = {0};
    const lassogrid_solutions *models = merges ? &merged : &result->models;
    picture *p = !merges || lg_merge_groups(result, &merged, error)
                     ? lg_allocate_zeroed(1, 1, sizeof *p, error)
                     : NULL;
    double *scores =
        p ? lg_allocate_zeroed(1, count_features(models), sizeof *scores, error) : NULL;
    if (p) {
        p->models = *models;
    }
    const bool ok = scores && draw(p, stream, result, scores, error);
    free(scores);
    free(p);
    lg_free_merged(&merged);
    return ok;
}

bool lg_plot_paths(FILE *stream, const lg_saved_result *result, lassogrid_error *error) {
    return plot(draw_paths, stream, result, error);
}

bool lg_plot_stability(FILE *stream, const lg_saved_result *result, lassogrid_error *error) {
    return plot(draw_stability, stream, result, error);
}
