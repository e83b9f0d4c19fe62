#include "cli/problem/settings.h"

#include "cli/common/command.h"
#include "cli/problem/feature_groups.h"
#include "cli/problem/per_feature.h"
#include "io/dataset/new_targets.h"
#include "io/dataset/sides.h"
#include "io/dataset/targets.h"
#include "io/result/format.h"
#include "io/table/preview.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FIELD(name) offsetof(lg_problem_settings, name)

static const char *const MISSING_NAMES[] = {"error", "drop", "fill", NULL};

const lg_option lg_target_options[] = {
    {"target", "COLUMN,...", LG_OPTION_TEXT, FIELD(request.target),
     .help =
         "the columns to predict, by name or number from 1\n(default: the column or array named "
         "y)"},
    {"categorical", "COLUMN,...", LG_OPTION_NAMES, FIELD(request.categorical),
     .help =
         "columns whose values are levels, whatever they look\nlike (default: columns of words)"},
    {"reference", "COLUMN=LEVEL,...", LG_OPTION_NAMES, FIELD(request.references),
     .help = "levels that get no indicator; COLUMN alone names\nits first (default: only the first "
             "of two)"},
    {0},
};

const lg_option lg_side_options[] = {
    {"y", "FILE", LG_OPTION_TEXT, FIELD(request.y_path),
     .help = "take what to predict from another file: its columns,\nor those that --target names"},
    {"weights", "COLUMN", LG_OPTION_TEXT, FIELD(request.weights),
     .help = "row weights: a column, an array in a .npz DATA, or\n@FILE with the values"},
    {0},
};

const lg_option lg_reading_options[] = {
    {"covariates", "FILE", LG_OPTION_TEXT, FIELD(request.covariates), .once = true,
     .help = "more columns, matched by row name and unpenalised"},
    {"ignore", "COLUMN,...", LG_OPTION_NAMES, FIELD(request.ignore),
     .help = "columns to leave out"},
    {"missing", "error|drop|fill", LG_OPTION_CHOICE, FIELD(missing), .choices = MISSING_NAMES,
     .help = "refuse missing values (default), drop their rows, or\nfill them with a mean or the "
             "level NA, as the model\nthen does in new data"},
    {"encoding", "NAME", LG_OPTION_TEXT, FIELD(request.encoding),
     .help = "of text, such as windows-1252 (default UTF-8)"},
    {"transpose", NULL, LG_OPTION_ON, FIELD(request.transpose),
     .help = "DATA has a feature in each row"},
    {"names", "@FILE", LG_OPTION_NAMES, FIELD(request.names),
     .help = "a name for each column of DATA"},
    {0},
};

const lg_option lg_grid_options[] = {
    {"n-lambdas", "N", LG_OPTION_COUNT, FIELD(n_lambdas), .low = 1, .high = LASSOGRID_MAX_LAMBDAS,
     .help = "how many lambdas, evenly spaced in log, down from\nthe first that selects nothing "
             "(default 1000)"},
    {"min-ratio", "R", LG_OPTION_REAL, FIELD(options.min_ratio), .high = 1, .open = true,
     .help = "the last lambda over the first (default 1e-3, or\n1e-2 with fewer rows than "
             "features)"},
    {"lambdas", "V,V,...", LG_OPTION_NUMBERS, FIELD(lambdas), .high = INFINITY,
     .help = "your own grid, in any order; 0 is no penalty"},
    {"radii", "V,V,...", LG_OPTION_NUMBERS, FIELD(radii), .high = INFINITY,
     .help = "in place of lambdas, limits on the lasso's l1_norm"},
    {"max-nonzeros", "N", LG_OPTION_COUNT, FIELD(options.max_nonzeros),
     .high = LASSOGRID_MAX_DIMENSION, .help = "stop before the first lambda that selects more"},
    {0},
};

const lg_option lg_model_options[] = {
    {"loss", "mean|sum", LG_OPTION_CHOICE, FIELD(options.loss), .choices = lg_loss_names,
     .help = "mean: RSS/2n + lambda |w|, as in glmnet and\nscikit-learn (default); sum: RSS + "
             "lambda |w|"},
    {"l1-ratio", "A", LG_OPTION_NUMBERS, FIELD(l1_ratios), .high = 1,
     .help = "1 is the lasso (default), 0 is ridge, and between\nthem is the elastic net; cv and "
             "--validation can\ncompare several"},
    {"no-intercept", NULL, LG_OPTION_OFF, FIELD(options.intercept), .help = "fit no intercept"},
    {"no-standardize", NULL, LG_OPTION_OFF, FIELD(options.standardize),
     .help = "penalise coefficients in the data's own units, not\nper standard deviation"},
    {"feature-groups", "VALUES", LG_OPTION_NAMES, FIELD(group_items),
     .help = "a label for each feature: those that share one enter\nor leave together; columns "
             "groups each text\ncolumn's indicators"},
    {"joint", NULL, LG_OPTION_ON, FIELD(options.joint),
     .help = "all targets, or all classes, share their features"},
    {"penalty-factor", "VALUES", LG_OPTION_NAMES, FIELD(feature_items[LG_PENALTY_FACTOR]),
     .help = "multiplies a feature's or a group's penalty (default\n1); 0 leaves it unpenalised "
             "and inf "
             "excludes it"},
    {"lower", "VALUES", LG_OPTION_NAMES, FIELD(feature_items[LG_LOWER]),
     .help = "bounds of at most 0 on coefficients (default -inf)"},
    {"upper", "VALUES", LG_OPTION_NAMES, FIELD(feature_items[LG_UPPER]),
     .help = "bounds of at least 0 on coefficients (default inf)"},
    {"relax", NULL, LG_OPTION_ON, FIELD(options.relax),
     .help = "refit the selected features with no penalty"},
    {0},
};

const lg_option lg_solver_options[] = {
    {"tol", "T", LG_OPTION_REAL, FIELD(options.tol), .high = 1, .open = true,
     .help = "the largest relative duality gap that counts as\nconverged (default 1e-6)"},
    {"max-iter", "N", LG_OPTION_COUNT, FIELD(options.max_iter), .low = 1, .high = 1e15,
     .help = "most FISTA iterations per lambda (default 100000)"},
    {"solver", "auto|fista", LG_OPTION_CHOICE, FIELD(options.solver), .choices = lg_solver_names,
     .help = "auto: exact answers by the cheapest route (default);\nfista: FISTA alone, stopped at "
             "--tol"},
    {"device", "DEVICE", LG_OPTION_TEXT, FIELD(options.device),
     .help = "auto (default), cpu, cuda or cuda:N"},
    {0},
};

const lg_option lg_thread_options[] = {
    {"threads", "N", LG_OPTION_COUNT, FIELD(threads), .high = LASSOGRID_MAX_THREADS,
     .help = "CPU threads (default 0: one per usable processor)"},
    {"memory", "SIZE", LG_OPTION_TEXT, FIELD(memory),
     .help =
         "memory to keep within, such as 500M or 8G; a .npy\nor .bed over half of it is streamed "
         "(default: none)"},
    {0},
};

static const lg_feature_rule FEATURE_RULES[LG_FEATURE_OPTIONS] = {
    [LG_PENALTY_FACTOR] = {"penalty-factor", 1, 0, INFINITY, "a number of at least 0, or inf",
                           .spares_covariates = true},
    [LG_LOWER] = {"lower", -INFINITY, -INFINITY, 0, .rule = "a number of at most 0, or -inf"},
    [LG_UPPER] = {"upper", INFINITY, 0, INFINITY, .rule = "a number of at least 0, or inf"},
};

lg_problem_settings lg_default_problem_settings(void) {
    return (lg_problem_settings){.options = lassogrid_default_options(), .ties = -1, .missing = -1};
}

static bool is_device(const char *device) {
    static const char numbered[] = "cuda:";
    if (strncmp(device, numbered, strlen(numbered)) == 0) {
        const char *number = device + strlen(numbered);
        return *number && number[strspn(number, "0123456789")] == '\0';
    }
    return strcmp(device, "auto") == 0 || strcmp(device, "cpu") == 0 || strcmp(device, "cuda") == 0;
}

/* Values come as a row of numbers somewhere in the file, or in binary. */
static bool holds_names(const lg_strings *items, int64_t most) {
    bool names = items->count >= 1 && items->count <= most;
    for (int64_t k = 0; names && items->count > 1 && k < items->count; k++) {
        const char *item = items->items[k];
        double value = 0;
        const bool row = strpbrk(item, ",;| \t") && !item[strspn(item, "0123456789+-.,;|eE \t")];
        names =
            lg_is_utf8(item) && !row && lg_cell_guess(lg_cell_of(item), &value) != LG_CELL_NUMBER;
    }
    return names;
}

/* In @FILE, the file holds either the names of up to `most` columns, or their values. */
static bool resolve_columns(const char **column, const char **path, int64_t most, lg_strings *names,
                            lassogrid_error *error) {
    if (!*column || !lg_parse_list_unless_binary(*column, names, error)) {
        return !*column;
    }
    if (**column == '@' && !holds_names(names, most)) {
        *path = *column + 1;
        *column = NULL;
        lg_strings_free(names);
    } else if (names->count == 1) {
        *column = names->items[0];
    }
    return true;
}

static bool finish_request(lg_problem_settings *settings, lassogrid_error *error) {
    lg_data_request *request = &settings->request;
    const char *y_path = request->y_path;
    request->missing = settings->missing < 0 ? LG_MISSING_ERROR : (lg_missing)settings->missing;
    request->threads = (int)settings->threads;
    request->memory = settings->options.memory;
    request->no_intercept = !settings->options.intercept;
    for (lg_side side = 0; side < LG_SIDES; side++) {
        lg_side_source *source = &request->sides[side];
        const char *text = settings->sides[side], *path = NULL;
        if (!resolve_columns(&text, &path, side == LG_OFFSET ? LASSOGRID_MAX_CLASSES : 1,
                             &source->columns, error)) {
            return false;
        }
        source->path = (char *)path;
        if (text &&
            (source->columns.count == 0 || (side != LG_OFFSET && source->columns.count > 1))) {
            return lg_refuse(error, "--%s: '%.80s' is not one column", lg_side_names[side], text);
        }
    }
    return resolve_columns(&request->target, &request->y_path, LASSOGRID_MAX_TARGETS,
                           &request->targets, error) &&
           (!y_path || y_path == request->y_path ||
            lg_refuse(error, "--target @FILE holds values, so it cannot go with --y")) &&
           resolve_columns(&request->weights, &request->weights_path, 1, &settings->weights_file,
                           error) &&
           resolve_columns(&request->labels, &request->labels_path, 1, &settings->labels_file,
                           error);
}

static bool finish_grid(lg_problem_settings *settings, lassogrid_error *error) {
    lassogrid_options *options = &settings->options;
    const int64_t given = settings->lambdas.count + settings->radii.count;
    if (settings->lambdas.count && settings->radii.count) {
        return lg_refuse(error, "give --lambdas or --radii, not both");
    }
    if (given && (settings->n_lambdas || options->min_ratio > 0)) {
        return lg_refuse(error,
                         "--%s is the whole grid, so it cannot go with --n-lambdas or --min-ratio",
                         settings->radii.count ? "radii" : "lambdas");
    }
    if (settings->radii.count && (options->l1_ratio != 1 || settings->l1_ratios.count > 1)) {
        return lg_refuse(error, "--radii is for the lasso, where --l1-ratio is 1");
    }
    options->lambdas = settings->lambdas.values;
    options->radii = settings->radii.values;
    if (given || settings->n_lambdas) {
        options->n_lambdas = given + settings->n_lambdas;
    }
    return true;
}

static bool finish_mixes(lg_problem_settings *settings, lassogrid_error *error) {
    const lg_numbers *ratios = &settings->l1_ratios;
    if (ratios->count > 1 && !settings->compares_mixes) {
        return lg_refuse(
            error, "--l1-ratio takes one value here; cv and fit --validation compare several");
    }
    if (ratios->count > LASSOGRID_MAX_L1_RATIOS) {
        return lg_refuse(error, "--l1-ratio takes at most %d values", LASSOGRID_MAX_L1_RATIOS);
    }
    for (int64_t k = 0; k < ratios->count; k++) {
        for (int64_t earlier = 0; earlier < k; earlier++) {
            if (ratios->values[earlier] == ratios->values[k]) {
                return lg_refuse(error, "--l1-ratio has %g twice", ratios->values[k]);
            }
        }
    }
    settings->options.l1_ratio = ratios->count ? ratios->values[0] : settings->options.l1_ratio;
    return true;
}

/* A number, then perhaps K, M, G or T for a power of 1024, then perhaps B or iB. */
static bool parse_memory(const char *text, int64_t *bytes, lassogrid_error *error) {
    static const char units[] = "KMGT";
    char *rest = NULL;
    double value = strtod(text, &rest);
    const bool has_number = rest != text;
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    value = unit ? ldexp(value, 10 * (int)(unit - units + 1)) : value;
    rest += unit ? 1 + (toupper((unsigned char)rest[1]) == 'I') : 0;
    if (!has_number || (*rest && strcasecmp(rest, "B") != 0) ||
        !(value == 0 || (value >= LASSOGRID_LEAST_MEMORY && value < 0x1p62))) {
        return lg_refuse(
            error, "--memory: '%.80s' is not a size of at least 1M, such as 500M or 8G", text);
    }
    *bytes = (int64_t)value;
    return true;
}

static bool check_owner(const char *name, bool is_given, lassogrid_family owner,
                        lassogrid_family family, lassogrid_error *error) {
    return !is_given || family == owner ||
           lg_refuse(error, "--%s is for --family %s, not %s", name, lg_family_names[owner],
                     lg_family_names[family]);
}

static bool finish_family(lg_problem_settings *settings, lassogrid_error *error) {
    const lassogrid_family family = settings->request.family = settings->options.family;
    settings->options.ties =
        settings->ties < 0 ? settings->options.ties : (lassogrid_ties)settings->ties;
    bool ok = check_owner("positive-class", settings->request.positive_class, LASSOGRID_BINOMIAL,
                          family, error) &&
              check_owner("ties", settings->ties >= 0, LASSOGRID_COX, family, error);
    for (lg_side side = LG_EVENT; ok && side < LG_SIDES; side++) {
        ok = check_owner(lg_side_names[side], settings->sides[side], LASSOGRID_COX, family, error);
    }
    ok = ok &&
         (family != LASSOGRID_COX || !settings->options.joint ||
          lg_refuse(error,
                    "--joint is for several targets or classes, and --family cox has neither"));
    /* Left out by mistake, the events would be a feature and no row censored. */
    return ok && (family != LASSOGRID_COX || settings->sides[LG_EVENT] || !settings->request.path ||
                  lg_refuse(error, "--family cox needs --event COLUMN, with 1 for an event and 0 "
                                   "for a censored time; the target is the time"));
}

bool lg_check_beside_groups(const lg_problem_settings *settings, const char *option,
                            lassogrid_error *error) {
    const char *other = settings->feature_items[LG_LOWER].count              ? "--lower"
                        : settings->feature_items[LG_UPPER].count            ? "--upper"
                        : settings->radii.count                              ? "--radii"
                        : settings->keep_text                                ? "--keep"
                        : settings->options.solver == LASSOGRID_SOLVER_FISTA ? "--solver fista"
                                                                             : NULL;
    return !option || !other || lg_refuse(error, "%s cannot go with %s", other, option);
}

bool lg_finish_problem_settings(lg_problem_settings *settings, lassogrid_error *error) {
    lassogrid_options *options = &settings->options;
    bool ok = !options->device || is_device(options->device) ||
              lg_refuse(error, "--device: '%s' is not auto, cpu, cuda or cuda:N", options->device);
    for (int k = 0; ok && k < LG_FEATURE_OPTIONS; k++) {
        ok = lg_check_feature_values(&FEATURE_RULES[k], &settings->feature_items[k], error);
    }
    options->threads = (int)settings->threads;
    ok = ok && (!settings->memory || parse_memory(settings->memory, &options->memory, error));
    return ok && lg_check_beside_groups(settings, lg_grouping_option(settings), error) &&
           finish_mixes(settings, error) && finish_grid(settings, error) &&
           (settings->has_model || finish_family(settings, error)) &&
           finish_request(settings, error);
}

bool lg_bind_data(lg_problem_settings *settings, lg_dataset *data, lassogrid_error *error) {
    bool ok =
        !settings->group_items.count || lg_group_features(&settings->group_items, data, error);
    for (int k = 0; ok && k < LG_FEATURE_OPTIONS; k++) {
        ok = !(settings->feature_items[k].count ||
               (FEATURE_RULES[k].spares_covariates && data->encodings.covariates)) ||
             lg_resolve_feature_values(&FEATURE_RULES[k], &settings->feature_items[k], data,
                                       &settings->feature_values[k], error);
    }
    lassogrid_options *options = &settings->options;
    lg_describe_rows(data, &data->encodings.response, options);
    if (options->joint && data->target.count == 1 && options->family != LASSOGRID_MULTINOMIAL) {
        lg_note("--joint changes nothing, since '%s' is the only target", data->target.items[0]);
        options->joint = false;
    }
    options->feature_groups = data->encodings.grouping.head;
    options->penalty_factor = settings->feature_values[LG_PENALTY_FACTOR];
    options->lower = settings->feature_values[LG_LOWER];
    options->upper = settings->feature_values[LG_UPPER];
    return ok && lg_check_target_is_no_feature(&data->x, &data->features, options->penalty_factor,
                                               data->encodings.means, &data->y.view, &data->target,
                                               error);
}

void lg_free_problem_settings(lg_problem_settings *settings) {
    lg_strings_free(&settings->request.targets);
    for (lg_side side = 0; side < LG_SIDES; side++) {
        lg_strings_free(&settings->request.sides[side].columns);
    }
    lg_strings_free(&settings->weights_file);
    lg_strings_free(&settings->labels_file);
    for (int k = 0; k < LG_FEATURE_OPTIONS; k++) {
        free(settings->feature_values[k]);
    }
}

static void show_notes(const lg_dataset *data, int64_t first) {
    for (int64_t k = first; k < data->notes.count; k++) {
        lg_note("%s", data->notes.items[k]);
    }
}

bool lg_read_data(const lg_data_request *request, lg_dataset *data, lassogrid_error *error) {
    const bool read = lg_dataset_read(request, data, error);
    show_notes(data, 0);
    for (int64_t k = 0; k < data->faults.lines.count; k++) {
        fprintf(stderr, "lassogrid: %s\n", data->faults.lines.items[k]);
    }
    return read;
}

bool lg_find_targets(const lg_data_request *request, lg_dataset *data, const lg_strings *wanted,
                     lg_held_matrix *y, lassogrid_error *error) {
    const int64_t shown = data->notes.count;
    const bool ok = lg_match_targets(request, data, wanted, y, error);
    show_notes(data, shown);
    return ok;
}
