#include "cli/plot/axes.h"
#include "io/result/tables.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ZERO_GAP = 50, /* pixels between the smallest positive λ and λ = 0 */
    MOST_TICKS = 16,
    COUNT_SPACING = 70, /* pixels between the counts of features along the top */
    NAME_END = 12,      /* characters kept at each end of a long name */
    LABEL_SIZE = 256
};

static const char MIDDLE[] = "text-anchor=\"middle\"";

/* ---- Axes ---- */

lg_scale lg_make_scale(double low, double high, double from, double to, bool log) {
    const double size = fmax(fabs(low), fabs(high));
    if (!isfinite(high - low) || size == 0) {
        return (lg_scale){-1, 1, from, to, false};
    }
    const double widening = high - low > 1e-5 * size ? 0 : 0.1 * size;
    return (lg_scale){low - widening, high + widening, from, to, log};
}

double lg_place(const lg_scale *scale, double value) {
    const double share = scale->log
                             ? (log(value) - log(scale->low)) / (log(scale->high) - log(scale->low))
                             : (value - scale->low) / (scale->high - scale->low);
    return scale->from + fmin(fmax(share, 0), 1) * (scale->to - scale->from);
}

static int add_tick(const lg_scale *scale, double value, double *ticks, int count) {
    const double slack = 1e-9 * fabs(value);
    if (count < MOST_TICKS && value >= scale->low - slack && value <= scale->high + slack) {
        ticks[count++] = value;
    }
    return count;
}

static int find_ticks(const lg_scale *scale, double least_step, double ticks[MOST_TICKS]) {
    const double decades = scale->log ? log10(scale->high) - log10(scale->low) : 0;
    int count = 0;
    if (decades >= 1) {
        const int stride = (int)ceil(decades / 9), first = (int)floor(log10(scale->low));
        for (int power = first; power <= first + (int)decades + 2; power += stride) {
            count = add_tick(scale, pow(10, power), ticks, count);
            if (decades < 3.5) {
                count = add_tick(scale, 2 * pow(10, power), ticks, count);
                count = add_tick(scale, 5 * pow(10, power), ticks, count);
            }
        }
        return count;
    }
    const double rough = fmax((scale->high - scale->low) / 9, least_step);
    const double unit = pow(10, floor(log10(rough))), times = rough / unit;
    const double step = unit * (times <= 1 ? 1 : times <= 2 ? 2 : times <= 5 ? 5 : 10);
    for (int k = 0; k < MOST_TICKS; k++) {
        count = add_tick(scale, (floor(scale->low / step) + k) * step, ticks, count);
    }
    return count;
}

/* ---- The rows that are drawn ---- */

static bool is_by_lambda(const lg_saved_result *result) {
    return result->kind != LG_SAVED_SUBSETS && strcmp(result->key, "lambda") == 0;
}

double lg_axes_x(const lg_axes *axes, int64_t row) {
    const double key = axes->keys[row];
    return axes->x.log && key == 0 ? axes->right : lg_place(&axes->x, key);
}

/* `order` is by falling key. */
static lg_scale scale_for(const lg_axes *axes, const lg_sorted_value *order, int64_t count) {
    int64_t positive = count;
    while (positive > 0 && order[positive - 1].value == 0) {
        positive--;
    }
    if (!is_by_lambda(axes->result) || positive == 0) {
        return lg_make_scale(order[count - 1].value, order[0].value, LG_PLOT_LEFT, axes->right,
                             false);
    }
    return lg_make_scale(order[positive - 1].value, order[0].value,
                         axes->right - (positive < count ? ZERO_GAP : 0), LG_PLOT_LEFT, true);
}

static bool is_chosen(const lg_saved_result *result, int64_t row) {
    bool chosen = false;
    for (lg_choice choice = 0; choice < LG_CHOICES; choice++) {
        chosen |= result->choices[choice] == row;
    }
    return chosen;
}

bool lg_open_axes(lg_axes *axes, FILE *stream, const lg_saved_result *result, double right,
                  double least_lambda, lassogrid_error *error) {
    const double *keys =
        result->columns[result->kind == LG_SAVED_SUBSETS ? LG_SAVED_SIZE : LG_SAVED_KEY];
    *axes = (lg_axes){.stream = stream, .result = result, .keys = keys, .right = right};
    int64_t count = result->models.n_lambdas;
    lg_sorted_value *order = lg_sort_falling(keys, count, error);
    if (!order) {
        return false;
    }
    while (count > 1 && order[count - 1].value < least_lambda) {
        count--;
    }
    axes->x = scale_for(axes, order, count);
    const double step = (right - LG_PLOT_LEFT) / LG_PLOT_STEPS;
    double last_step = -1;
    for (int64_t k = 0; k < count && axes->count < LG_MOST_DRAWN; k++) {
        const int64_t row = order[is_by_lambda(result) ? k : count - 1 - k].index;
        const double this_step = floor((lg_axes_x(axes, row) - LG_PLOT_LEFT) / step);
        if (this_step > last_step || k + 1 == count || is_chosen(result, row)) {
            axes->rows[axes->count++] = row;
            last_step = this_step;
        }
    }
    free(order);
    return true;
}

/* ---- Drawing ---- */

static bool starts_character(char byte) { return ((unsigned char)byte & 0xC0) != 0x80; }

const char *lg_shorten(const char *name, char room[LG_SHORT_NAME_SIZE]) {
    const char *head_end = name, *tail = name + strlen(name);
    int64_t characters = 0;
    for (const char *at = name; *at; at++) {
        characters += starts_character(*at);
        head_end = characters <= NAME_END ? at + 1 : head_end;
    }
    if (characters <= 2 * NAME_END + 2) {
        return name;
    }
    for (int kept = 0; kept < NAME_END;) {
        kept += starts_character(*--tail);
    }
    (void)snprintf(room, LG_SHORT_NAME_SIZE, "%.*s…%s", (int)(head_end - name), name, tail);
    return room;
}

static void draw_x_tick(const lg_axes *axes, double x, double value) {
    lg_svg_line(axes->stream, x, LG_PLOT_TOP, x, LG_PLOT_BOTTOM, "#eee", "none");
    lg_svg_text(axes->stream, x, LG_PLOT_BOTTOM + 20, MIDDLE, "%.7g", value);
}

static void draw_ticks(const lg_axes *axes, const char *y_label) {
    FILE *stream = axes->stream;
    const bool sizes = axes->result->kind == LG_SAVED_SUBSETS;
    double ticks[MOST_TICKS];
    fputs("<g stroke-width=\"1\">\n", stream);
    for (int k = find_ticks(&axes->x, sizes, ticks); k-- > 0;) {
        if (ticks[k] >= 0) {
            draw_x_tick(axes, lg_place(&axes->x, ticks[k]), ticks[k]);
        }
    }
    if (axes->x.log && axes->keys[axes->rows[axes->count - 1]] == 0) {
        draw_x_tick(axes, axes->right, 0);
    }
    for (int k = find_ticks(&axes->y, 0, ticks); k-- > 0;) {
        const double y = lg_place(&axes->y, ticks[k]);
        lg_svg_line(stream, LG_PLOT_LEFT, y, axes->right, y, "#eee", "none");
        lg_svg_text(stream, LG_PLOT_LEFT - 8, y + 4, "text-anchor=\"end\"", "%.7g", ticks[k]);
    }
    fputs("</g>\n", stream);
    lg_svg_text(stream, 0.5 * (LG_PLOT_LEFT + axes->right), LG_PLOT_BOTTOM + 44, MIDDLE, "%s",
                sizes                         ? "Number of features"
                : !is_by_lambda(axes->result) ? "Radius"
                : axes->x.log                 ? "λ, on a falling log scale"
                                              : "λ");
    lg_svg_text(stream, -0.5 * (LG_PLOT_TOP + LG_PLOT_BOTTOM), 20,
                "text-anchor=\"middle\" transform=\"rotate(-90)\"", "%s", y_label);
}

static void draw_counts(const lg_axes *axes) {
    static const char STYLE[] = "text-anchor=\"middle\" font-size=\"11\" fill=\"#555\"";
    const lg_grouping *grouping = &axes->result->encodings.grouping;
    lg_svg_text(axes->stream, LG_PLOT_LEFT - 46, LG_PLOT_TOP - 8, STYLE, "%ss",
                lg_unit_name(grouping));
    double next = INFINITY;
    for (int k = axes->count; k-- > 0;) {
        const double x = lg_axes_x(axes, axes->rows[k]);
        if (k == 0 ? x <= next + 0.5 * COUNT_SPACING
                   : x <= next && x >= LG_PLOT_LEFT + 0.5 * COUNT_SPACING) {
            lg_svg_text(axes->stream, x, LG_PLOT_TOP - 8, STYLE, "%lld",
                        (long long)lg_count_selected_groups(&axes->result->models, grouping,
                                                            axes->rows[k]));
            next = x - COUNT_SPACING;
        }
    }
}

/* Those of held-out data if there are any, and otherwise AIC's and BIC's. */
static void draw_choices(const lg_axes *axes) {
    enum { Y = 72, SPACING = 330 };
    static const char *const DASHES[] = {"7 4", "2 3"};
    const lg_saved_result *result = axes->result;
    const lg_grouping *grouping = &result->encodings.grouping;
    const lg_choice first = result->choices[LG_AT_MIN] >= 0 ? LG_AT_MIN : LG_AT_AIC;
    fputs("<g stroke-width=\"1.3\">\n", axes->stream);
    for (int k = 0; k < 2 && result->choices[first + k] >= 0; k++) {
        const int64_t row = result->choices[first + k];
        const long long selected = lg_count_selected_groups(&result->models, grouping, row);
        const double x = lg_axes_x(axes, row), key_x = LG_PLOT_LEFT + k * SPACING;
        char label[LABEL_SIZE];
        const int used = snprintf(label, sizeof label, "%s: %lld %s%s", lg_choice_names[first + k],
                                  selected, lg_unit_name(grouping), lg_plural(selected));
        if (result->kind != LG_SAVED_SUBSETS) {
            (void)snprintf(label + used, sizeof label - (size_t)used, ", at %s %.4g",
                           is_by_lambda(result) ? "λ =" : "radius", axes->keys[row]);
        }
        lg_svg_line(axes->stream, x, LG_PLOT_TOP, x, LG_PLOT_BOTTOM, "#333", DASHES[k]);
        lg_svg_line(axes->stream, key_x, Y, key_x + 29, Y, "#333", DASHES[k]);
        lg_svg_text(axes->stream, key_x + 38, Y + 4, "", "%s", label);
    }
    fputs("</g>\n", axes->stream);
}

void lg_draw_axes(const lg_axes *axes, const char *title, const char *remark, const char *y_label) {
    const lg_saved_result *result = axes->result;
    const lg_response *response = &result->encodings.response;
    const bool has_positive = response->family == LASSOGRID_BINOMIAL && response->classes.count;
    char heading[LABEL_SIZE + LG_SHORT_NAME_SIZE], name[LG_SHORT_NAME_SIZE],
        positive[LG_SHORT_NAME_SIZE];
    (void)snprintf(name, sizeof name, "%lld joint targets", (long long)result->targets.count);
    const int used =
        snprintf(heading, sizeof heading, "%s for %s%s%s", title,
                 lg_outputs_are_targets(result) ? name : lg_shorten(result->targets.items[0], name),
                 has_positive ? " = " : "",
                 has_positive ? lg_shorten(response->classes.items[1], positive) : "");
    if (result->kind != LG_SAVED_SUBSETS && result->l1_ratio != 1) {
        (void)snprintf(heading + used, sizeof heading - (size_t)used, ", with l1_ratio %g",
                       result->l1_ratio);
    }
    lg_svg_begin(axes->stream, LG_PLOT_WIDTH, LG_PLOT_HEIGHT);
    lg_svg_text(axes->stream, LG_PLOT_LEFT, 28, "font-size=\"16\" font-weight=\"bold\"", "%s",
                heading);
    lg_svg_text(axes->stream, LG_PLOT_LEFT, 49, "font-size=\"12\" fill=\"#555\"", "%s", remark);
    draw_ticks(axes, y_label);
    if (result->kind == LG_SAVED_PATH) {
        draw_counts(axes);
    }
    draw_choices(axes);
}

static lg_pixel pixel_of(const lg_axes *axes, int k, const double *values) {
    return (lg_pixel){lg_axes_x(axes, axes->rows[k]), lg_place(&axes->y, values[k])};
}

void lg_draw_band(const lg_axes *axes, const double *lower, const double *upper,
                  const char *colour) {
    lg_pixel points[2 * LG_MOST_DRAWN] = {{0}};
    for (int k = 0; k < axes->count; k++) {
        points[k] = pixel_of(axes, k, upper);
        points[2 * axes->count - 1 - k] = pixel_of(axes, k, lower);
    }
    char style[LABEL_SIZE];
    (void)snprintf(style, sizeof style, "fill=\"%s\" stroke=\"%s\" opacity=\"0.2\"", colour,
                   axes->count == 1 ? colour : "none");
    lg_svg_polyline(axes->stream, points, 2 * axes->count, style);
}

void lg_draw_series(const lg_axes *axes, const double *values, const char *colour, double width) {
    lg_pixel points[LG_MOST_DRAWN] = {{0}};
    for (int k = 0; k < axes->count; k++) {
        points[k] = pixel_of(axes, k, values);
    }
    char style[LABEL_SIZE];
    (void)snprintf(style, sizeof style,
                   "fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" stroke-linejoin=\"round\"",
                   colour, width);
    lg_svg_polyline(axes->stream, points, axes->count, style);
}
