/* Models go in runs, whose coefficients are spread into a dense table. Its features are ordered as
 * they first appear, so along a path a group of models needs only the leading ones.
 *
 * Within this file each output counts as a model, and a run holds all of a λ's or none. */
#include "selection/prediction.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"
#include "design/gpu.h"

#include <stdlib.h>
#include <string.h>

enum {
    GROUP = 64,             /* models in one product */
    TABLE_VALUES = 1 << 21, /* a run ends once its table is this large */
    PANEL_VALUES = 1 << 20, /* and a thread reads about so much of X at once, */
    FEWEST_ROWS = 16,       /* within these limits */
    MOST_ROWS = 128,
    ROWS_PER_POLL = 16 * MOST_ROWS,
    DEVICE_VALUES = 1 << 24, /* of X and of the fits, on a device at once, within ... */
    DEVICE_PARTS = 64,       /* ... one for each so many bytes that it has left */
    FETCHED_VALUES = 1 << 20,
    MOST_SUMMED_OUTPUTS = 256 /* on a device, where each column of y adds to the products */
};

typedef struct {
    const lg_prediction *request;
    int64_t outputs;
    bool by_blocks;           /* of X, or else by its entries */
    lg_range models;          /* of the run */
    int64_t used;             /* features */
    int32_t *depth;           /* how many of them each group needs */
    int32_t *features, *slot; /* slot is by feature: its place in `features`, or −1 */
    lg_matrix table;          /* models × features */
    lg_range rows;            /* places in the sample, for this round */
    int64_t block;            /* rows at once */
    double *scratch;          /* a share for each part */
    int64_t share;

    const lassogrid_matrix *resident; /* X on the request's back end, or NULL */
    lg_pool pool;
    lg_buffer table_room, panel_room, fit_room, host_room;
} run;

static void list_features(run *r, int64_t first, int64_t end) {
    const lassogrid_solutions *s = r->request->solutions;
    for (int64_t i = 0; i < r->used; i++) {
        r->slot[r->features[i]] = -1;
    }
    r->models = (lg_range){first, 0};
    r->used = 0;
    end = lg_imin(end, first + lg_imax(LG_MOST_FITS / r->outputs, 1) * r->outputs);
    for (int group = 0;
         first < end && (r->used * r->models.count < TABLE_VALUES || r->models.count < r->outputs);
         group++) {
        const int64_t count = lg_imin(GROUP, end - first);
        for (int64_t at = s->coef_start[first]; at < s->coef_start[first + count]; at++) {
            const int32_t feature = s->coef_feature[at];
            if (r->slot[feature] < 0) {
                r->slot[feature] = (int32_t)r->used;
                r->features[r->used++] = feature;
            }
        }
        r->depth[group] = (int32_t)r->used;
        r->models.count += count;
        first += count;
    }
    r->models.count -= r->models.count % r->outputs;
}

static void fill_table(const run *r) {
    const lassogrid_solutions *s = r->request->solutions;
    memset(r->table.data, 0, (size_t)(r->table.ld * r->used) * sizeof(double));
    for (int64_t model = 0; model < r->models.count; model++) {
        const int64_t *start = s->coef_start + r->models.first + model;
        for (int64_t at = start[0]; at < start[1]; at++) {
            lg_column(r->table, r->slot[s->coef_feature[at]])[model] += s->coef_value[at];
        }
    }
}

/* `fits` is models × rows, and leaves out the intercepts. */
static void fit_block(const run *r, int64_t first, lg_matrix fits, double *room) {
    const lg_matrix panel = {room, fits.cols, r->used, r->block | 8};
    lg_read_sample(&r->request->sample, first, r->features, panel);
    for (int64_t model = 0; model < fits.rows; model += GROUP) {
        const int64_t count = lg_imin(GROUP, fits.rows - model), depth = r->depth[model / GROUP];
        lg_host_add_product(lg_rows(fits, model, count), 1,
                            lg_part(r->table, model, 0, count, depth), LG_SECOND,
                            lg_columns(panel, 0, depth));
    }
}

LG_INLINE void square_joint_errors(const run *r, int64_t row, const double *fit, int64_t lambdas,
                                   double *restrict losses) {
    const int64_t outputs = r->outputs;
    memset(losses, 0, (size_t)lambdas * sizeof *losses);
    for (int64_t k = 0; k < outputs; k++) {
        const double y = lg_element(r->request->y, row, k), unit = r->request->unit;
        for (int64_t i = 0; i < lambdas; i++) {
            const double error = unit * (y - fit[i * outputs + k]);
            losses[i] += error * error;
        }
    }
}

/* `sums` has a column for squares and one for fourth powers. */
LG_VECTORISED static void use_fit(const run *r, int64_t place, double *restrict fit,
                                  lg_matrix sums) {
    const lg_prediction *p = r->request;
    const int64_t row = lg_sample_row(&p->sample, place), count = r->models.count;
    const int64_t before = r->models.first - p->models.first;
    const double *intercept = p->solutions->intercept + r->models.first;
    for (int64_t model = 0; model < count; model++) {
        fit[model] += intercept[model];
    }
    if (p->predictions) {
        memcpy(p->predictions + row * p->models.count + before, fit, (size_t)count * sizeof *fit);
    }
    for (int64_t model = 0; p->by_place.data && model < count; model++) {
        lg_column(p->by_place, before + model)[place] = fit[model];
    }
    const double weight = p->squares ? (p->weights ? p->weights[row] : 1) / p->mass : 0;
    double *restrict squares = sums.data, *restrict fourths = lg_column(sums, 1);
    if (weight > 0 && (p->loss || r->outputs > 1)) {
        const int64_t lambdas = count / r->outputs;
        double losses[LG_MOST_FITS];
        if (p->loss) {
            p->loss(p->context, row, fit, lambdas, losses);
        } else {
            square_joint_errors(r, row, fit, lambdas, losses);
        }
        for (int64_t i = 0; i < lambdas; i++) {
            squares[i] += weight * losses[i];
            fourths[i] += weight * losses[i] * losses[i];
        }
    } else if (weight > 0) {
        const double y = lg_element(p->y, row, 0), unit = p->unit;
        for (int64_t model = 0; model < count; model++) {
            const double error = unit * (y - fit[model]);
            squares[model] += weight * (error * error);
            fourths[model] += weight * (error * error) * (error * error);
        }
    }
}

/* A part's scratch holds its sums, its fits and its panel of X. */
static lg_matrix sums_of(const run *r, int part) {
    return (lg_matrix){r->scratch + part * r->share, r->models.count, 2, r->table.ld};
}

static void predict_part(void *job, int part, int parts) {
    const run *r = job;
    const lg_sample *sample = &r->request->sample;
    const lg_range mine = lg_share(r->rows.count, 1, part, parts);
    const lg_matrix sums = sums_of(r, part);
    for (int64_t done = 0; done < mine.count; done += r->block) {
        const int64_t first = r->rows.first + mine.first + done;
        const lg_matrix fits = lg_columns(sums, 2, lg_imin(r->block, mine.count - done));
        memset(fits.data, 0, (size_t)(fits.ld * fits.cols) * sizeof(double));
        if (r->by_blocks) {
            fit_block(r, first, fits, lg_column(fits, r->block));
        } else {
            lg_multiply_sample(sample, first, r->slot, r->table, fits);
        }
        for (int64_t i = 0; i < fits.cols; i++) {
            use_fit(r, first + i, lg_column(fits, i), sums);
        }
    }
}

bool lg_repeats_the_last(const lassogrid_solutions *s, int64_t lambda) {
    const int64_t outputs = lg_outputs_of(s), row = lambda * outputs;
    const int64_t last = s->coef_start[row - outputs], at = s->coef_start[row];
    bool same = true;
    for (int64_t k = row; same && k < row + outputs; k++) {
        same = s->intercept[k] == s->intercept[k - outputs] &&
               s->coef_start[k + 1] - at == s->coef_start[k + 1 - outputs] - last;
    }
    for (int64_t i = 0; same && i < at - last; i++) {
        same = s->coef_value[at + i] == s->coef_value[last + i] &&
               s->coef_feature[at + i] == s->coef_feature[last + i];
    }
    return same;
}

static void add_up(const run *r, int team, int power, double *totals) {
    const lg_prediction *p = r->request;
    for (int64_t i = 0; i < r->models.count / r->outputs; i++) {
        const int64_t row = r->models.first + i * r->outputs;
        const int64_t at = (row - p->models.first) / r->outputs;
        double total = 0;
        for (int part = 0; part < team; part++) {
            total += lg_column(sums_of(r, part), power)[i];
        }
        totals[at] =
            at > 0 && lg_repeats_the_last(p->solutions, row / r->outputs) ? totals[at - 1] : total;
    }
}

static void add_up_powers(const run *r, int team) {
    const lg_prediction *p = r->request;
    if (p->squares) {
        add_up(r, team, 0, p->squares);
    }
    if (p->fourths) {
        add_up(r, team, 1, p->fourths);
    }
}

static bool predict_rows(run *r, int team) {
    const lg_prediction *p = r->request;
    const lg_backend_config *config = p->config;
    for (int part = 0; part < team; part++) {
        memset(sums_of(r, part).data, 0, 2 * (size_t)r->table.ld * sizeof(double));
    }
    const int64_t rows = p->sample.count, round = (int64_t)ROWS_PER_POLL * team;
    for (int64_t first = 0; first < rows && config->error->status == LASSOGRID_OK; first += round) {
        r->rows = (lg_range){first, lg_imin(round, rows - first)};
        lg_run(team, predict_part, r);
        lg_goes_on(config);
    }
    add_up_powers(r, team);
    return config->error->status == LASSOGRID_OK;
}

/* ---- On a device ---- */

/* Returns the table, with a column for each model. Its last rows hold the intercept and −1, to
 * meet a column of ones and the model's own among so many columns of y. */
static lg_matrix upload_table(run *r, int64_t targets) {
    const lassogrid_solutions *s = r->request->solutions;
    const int64_t rows = r->used + 1 + targets;
    const lg_matrix table = lg_device_room(&r->pool, &r->table_room, rows, r->models.count);
    double *values = lg_host_room(&r->pool, &r->host_room, rows * table.cols, sizeof *values);
    for (int64_t model = 0; values && model < table.cols; model++) {
        const int64_t row = r->models.first + model;
        double *column = memset(values + model * rows, 0, (size_t)rows * sizeof *values);
        for (int64_t at = s->coef_start[row]; at < s->coef_start[row + 1]; at++) {
            column[r->slot[s->coef_feature[at]]] += s->coef_value[at];
        }
        column[r->used] = s->intercept[row];
        column[r->used + 1 + model % targets] = -1;
    }
    r->pool.backend->ops->upload(r->pool.backend, table, values);
    return table;
}

/* After the features, `panel` has room for ones, y and the weights. Only each model's sum comes
 * back. */
static void sum_errors(run *r, int64_t first, lg_matrix panel, lg_matrix table, lg_matrix sums) {
    const lg_prediction *p = r->request;
    lg_backend *backend = p->backend;
    const lg_matrix errors = lg_device_room(&r->pool, &r->fit_room, panel.rows, table.cols);
    const int64_t extras = panel.cols - r->used;
    double *values = lg_host_room(&r->pool, &r->host_room, extras * panel.rows + table.cols, 8);
    for (int64_t i = 0; values && i < panel.rows; i++) {
        const int64_t row = lg_sample_row(&p->sample, first + i);
        values[i] = 1;
        for (int64_t k = 0; k < r->outputs; k++) {
            values[(1 + k) * panel.rows + i] = lg_element(p->y, row, k);
        }
        values[(extras - 1) * panel.rows + i] =
            p->unit * sqrt((p->weights ? p->weights[row] : 1) / p->mass);
    }
    backend->ops->upload(backend, lg_columns(panel, r->used, extras), values);
    backend->ops->multiply(backend, errors, lg_columns(panel, 0, table.rows), false, table);
    const bool is_summed = values && backend->ops->sum_squares(
                                         backend, errors, lg_columns(panel, table.rows, 1), values);
    for (int64_t model = 0; is_summed && model < table.cols; model++) {
        sums.data[model / r->outputs] += values[model];
    }
}

static void fetch_fits(run *r, int64_t first, lg_matrix panel, lg_matrix table, lg_matrix sums) {
    lg_backend *backend = r->pool.backend;
    const lg_matrix fits = lg_device_room(&r->pool, &r->fit_room, panel.rows, table.cols);
    double *values = lg_host_room(&r->pool, &r->host_room, (fits.rows + 1) * fits.cols, 8);
    if (r->used > 0) {
        backend->ops->multiply(backend, fits, lg_columns(panel, 0, r->used), false,
                               lg_rows(table, 0, r->used));
    } else {
        lg_clear(backend, fits);
    }
    const bool is_fetched = values && backend->ops->download(backend, values + fits.cols, fits);
    for (int64_t i = 0; is_fetched && i < fits.rows; i++) {
        lg_copy_values(fits.cols, values + fits.cols + i, fits.rows, values);
        use_fit(r, first + i, values, sums);
    }
}

static bool predict_on_device(run *r) {
    const lg_prediction *p = r->request;
    lg_backend *backend = p->backend;
    const bool needs_fits = lg_needs_fits(p) || r->outputs > MOST_SUMMED_OUTPUTS;
    const int64_t targets = needs_fits ? 1 : r->outputs, width = r->used + targets + 2;
    const int64_t room = lg_imin(DEVICE_VALUES, backend->ops->available(backend) / DEVICE_PARTS);
    const int64_t most = lg_imin(room / (width + r->models.count),
                                 needs_fits ? FETCHED_VALUES / r->models.count : INT64_MAX);
    const int64_t block = lg_imax(most, FEWEST_ROWS);
    double sums[2 * LG_MOST_FITS] = {0};
    r->scratch = sums;
    r->table.ld = r->models.count / r->outputs;
    const lg_matrix table = upload_table(r, targets);
    for (int64_t first = 0; first < p->sample.count && lg_poll(backend); first += block) {
        const lg_picks rows = {p->sample.list, first, lg_imin(block, p->sample.count - first)};
        const lg_matrix panel = lg_device_room(&r->pool, &r->panel_room, rows.count, width);
        if (panel.data) {
            lg_pick_block(backend, r->resident, rows, (lg_picks){r->features, 0, r->used}, NULL,
                          lg_columns(panel, 0, r->used));
            (needs_fits ? fetch_fits : sum_errors)(r, first, panel, table, sums_of(r, 0));
        }
    }
    add_up_powers(r, 1);
    r->scratch = NULL;
    return lg_healthy(backend);
}

/* ---- The runs ---- */

static bool predict_on_host(run *r) {
    const lg_prediction *p = r->request;
    const int64_t models = r->models.count, rows = p->sample.count;
    const int64_t ld = models < 8 ? models : lg_round_up(models, 8) | 8;
    const double work = (double)rows * (double)(r->used + 8) * (double)(2 * models + 24);
    const int team =
        (int)lg_imin(lg_imin(lg_team(p->config->threads, work), LG_BLAS_CALLERS), rows);
    const int64_t panel_cols = r->by_blocks ? r->used : 0;
    r->block = lg_imin(lg_imin(MOST_ROWS, (rows + team - 1) / team),
                       lg_imax(FEWEST_ROWS, PANEL_VALUES / lg_imax(panel_cols + 1, models)));
    r->share = lg_round_up(ld * (2 + r->block) + (r->block | 8) * panel_cols, 8);
    r->scratch = lg_allocate(p->config->error, team * r->share + ld * r->used, sizeof(double));
    if (!r->scratch) {
        return false;
    }
    r->table = (lg_matrix){r->scratch + team * r->share, models, r->used, ld};
    fill_table(r);
    const bool is_summed = r->by_blocks && lg_squares_by_gram(p, r->models.first, r->features,
                                                              r->table, sums_of(r, 0).data);
    if (is_summed) {
        add_up(r, 1, 0, p->squares);
    }
    const bool done = is_summed || predict_rows(r, team);
    free(r->scratch);
    return done;
}

static bool predict(const lg_prediction *p) {
    const int64_t cols = p->solutions->n_features, end = p->models.first + p->models.count;
    const int64_t outputs = lg_outputs_of(p->solutions);
    const int64_t groups = lg_imax(LG_MOST_FITS, outputs) / GROUP + 1;
    run r = {.request = p,
             .outputs = outputs,
             .by_blocks = lg_traits_of(p->sample.x).has_cheap_blocks,
             .slot = lg_allocate(p->config->error, 2 * cols + groups, sizeof(int32_t)),
             .resident = p->backend ? lg_resident(p->backend, p->sample.x) : NULL,
             .pool = {p->backend, NULL}};
    if (!r.slot) {
        return false;
    }
    r.features = r.slot + cols;
    r.depth = r.features + cols;
    memset(r.slot, -1, (size_t)cols * sizeof *r.slot);
    bool going = true;
    for (int64_t first = p->models.first; going && first < end; first += r.models.count) {
        list_features(&r, first, end);
        going = r.resident ? predict_on_device(&r) : predict_on_host(&r);
    }
    lg_release_pool(&r.pool);
    free(r.slot);
    return going;
}

bool lg_predict(void *prediction) {
    lg_prediction p = *(const lg_prediction *)prediction;
    lassogrid_matrix y = p.y ? *p.y : (lassogrid_matrix){0};
    void *copy = lg_fetch_targets(&y, p.config->error);
    p.y = p.y ? &y : NULL;
    p.models.first *= lg_outputs_of(p.solutions);
    p.models.count *= lg_outputs_of(p.solutions);
    const bool done = p.config->error->status == LASSOGRID_OK && predict(&p);
    free(copy);
    return done;
}

double lg_error_unit(const lassogrid_matrix *y) {
    enum { AT_ONCE = 4096 };
    double values[AT_ONCE], largest = 0;
    for (int64_t k = 0; k < y->cols; k++) {
        for (int64_t first = 0; first < y->rows; first += AT_ONCE) {
            const lg_matrix part = lg_dense(values, lg_imin(AT_ONCE, y->rows - first), 1);
            lg_read_block(y, (lg_picks){NULL, first, part.rows}, (lg_picks){NULL, k, 1}, part);
            for (int64_t i = 0; i < part.rows; i++) {
                largest = lg_max(largest, fabs(values[i]));
            }
        }
    }
    return isnormal(largest) ? ldexp(1, -ilogb(largest)) : 1;
}

double lg_sample_mass(const lg_sample *sample, const double *weights) {
    long double mass = weights ? 0 : (long double)sample->count;
    for (int64_t i = 0; weights && i < sample->count; i++) {
        mass += weights[lg_sample_row(sample, i)];
    }
    return (double)mass;
}
