#include "cli/problem/simulation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double CORRELATION = 0.5;
static const double NOISE_SHARE = 1.0 / 3;

/* Rows that share one reading of all the targets' terms, and stay in cache meanwhile. */
enum { ROWS_AT_ONCE = 16 };

/* The other families, as the benchmarks have them. The slopes are of η in the standardised y. */
enum { CLASSES = 4, SHARED_NONZEROS = 30, JOINT_TARGETS = 10 };
static const double CLASS_SLOPE = 3, COUNT_SLOPE = 0.7, HAZARD_SLOPE = 1.5;
static const double LARGEST_FOR_COUNTS = 4, CENSORING_MEAN = 2, TICKS = 200;

static const struct {
    const char *name;
    lg_simulation simulation;
} NAMED[] = {
    {"small", {200, 1000, 20, 0, LG_CORRELATION_DECAY, .targets = 1}},
    {"wide", {500, 20000, 50, 0, LG_CORRELATION_DECAY, .targets = 1}},
    {"equi", {1000, 5000, 50, 0, LG_CORRELATION_EQUAL, .targets = 1}},
    {"tall", {20000, 1000, 100, 0, LG_CORRELATION_DECAY, .targets = 1}},
    {"square", {4000, 3000, 300, 0, LG_CORRELATION_DECAY, .targets = 1}},
    {"gpu-tall", {100000, 8000, 800, 0, LG_CORRELATION_DECAY, .targets = 1}},
    {"gpu-wide", {5000, 200000, 500, 0, LG_CORRELATION_DECAY, .targets = 1}},
    {"gpu-targets", {10000, 2000, 20, 0, LG_CORRELATION_DECAY, .targets = 50000}},
    {0},
};

static const char *const CORRELATION_NAMES[] = {"decay", "equal", "none", NULL};

#define FIELD(name) offsetof(lg_simulation, name)

const lg_option lg_simulation_options[] = {
    {"rows", "N", LG_OPTION_COUNT, FIELD(rows), .low = 1, .high = LASSOGRID_MAX_DIMENSION,
     .help = "how many rows"},
    {"columns", "P", LG_OPTION_COUNT, FIELD(columns), .low = 1, .high = LASSOGRID_MAX_DIMENSION,
     .help = "how many features"},
    {"nonzeros", "K", LG_OPTION_COUNT, FIELD(nonzeros), .low = 1, .high = LASSOGRID_MAX_DIMENSION,
     .help = "how many of them y depends on"},
    {"targets", "K", LG_OPTION_COUNT, FIELD(targets), .low = 1, .high = LASSOGRID_MAX_TARGETS,
     .help = "how many targets, each with its own coefficients"},
    {"group-size", "N", LG_OPTION_COUNT, FIELD(group_size), .low = 1,
     .high = LASSOGRID_MAX_DIMENSION,
     .help = "each run of N columns is a group, and y depends on\nwhole groups"},
    {"correlation", "decay|equal|none", LG_OPTION_CHOICE, FIELD(correlation),
     .choices = CORRELATION_NAMES, .help = "between columns: 0.5^distance, 0.5 for all, or 0"},
    {"seed", "N", LG_OPTION_COUNT, FIELD(seed), .high = 1e15,
     .help = "the same seed gives the same data (default 0)"},
    {0},
};

static bool shares_features(const lg_simulation *simulation) {
    return simulation->joint || simulation->family == LASSOGRID_MULTINOMIAL;
}

/* Up, unless the last group would be a short one. */
static bool round_to_groups(lg_simulation *simulation, lassogrid_error *error) {
    const int64_t size = lg_imax(simulation->group_size, 1);
    simulation->nonzeros =
        size * lg_imin((simulation->nonzeros + size - 1) / size, simulation->columns / size);
    return size <= simulation->columns ||
           lg_refuse(error, "--group-size %lld is more than the %lld columns", (long long)size,
                     (long long)simulation->columns);
}

bool lg_complete_simulation(lg_simulation *simulation, const char *name, lassogrid_error *error) {
    size_t k = 0;
    while (name && NAMED[k].name && strcmp(NAMED[k].name, name) != 0) {
        k++;
    }
    if (!NAMED[k].name) {
        return lg_refuse(error, "there is no workload named '%s'", name);
    }
    const lg_simulation *base = &NAMED[k].simulation;
    simulation->rows = simulation->rows ? simulation->rows : base->rows;
    simulation->columns = simulation->columns ? simulation->columns : base->columns;
    if (!simulation->targets) {
        const bool needs_more =
            simulation->joint && base->targets == 1 && simulation->family < LASSOGRID_MULTINOMIAL;
        simulation->targets = needs_more ? JOINT_TARGETS : base->targets;
    }
    if (!simulation->nonzeros) {
        simulation->nonzeros = lg_imin(
            shares_features(simulation) ? SHARED_NONZEROS : base->nonzeros, simulation->columns);
    }
    if (simulation->correlation == LG_CORRELATION_UNSET) {
        simulation->correlation = base->correlation;
    }
    if (simulation->family >= LASSOGRID_MULTINOMIAL && simulation->targets > 1) {
        return lg_refuse(error, "--family %s has one target, not %lld",
                         lg_family_names[simulation->family], (long long)simulation->targets);
    }
    return simulation->nonzeros <= simulation->columns
               ? round_to_groups(simulation, error)
               : lg_refuse(error, "--nonzeros %lld is more than the %lld columns",
                           (long long)simulation->nonzeros, (long long)simulation->columns);
}

/* Steele, Lea and Flood's SplitMix64. */
static uint64_t random_bits(uint64_t *state) {
    uint64_t z = *state += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31);
}

/* Each row has a stream of its own, so that threads can share out the rows in any way. */
static uint64_t random_stream(int64_t seed, int64_t number) {
    uint64_t state = (uint64_t)seed;
    state = random_bits(&state) + (uint64_t)number;
    return random_bits(&state);
}

static double uniform(uint64_t *state) { return (double)(random_bits(state) >> 11) * 0x1p-53; }

/* Marsaglia's polar method, which gives two values at a time. */
static void fill_normal(uint64_t *state, double *values, int64_t count) {
    for (int64_t k = 0; k < count;) {
        const double u = 2 * uniform(state) - 1, v = 2 * uniform(state) - 1, s = u * u + v * v;
        if (s > 0 && s < 1) {
            const double scale = sqrt(-2 * log(s) / s);
            values[k++] = u * scale;
            if (k < count) {
                values[k++] = v * scale;
            }
        }
    }
}

static void fill_row(const lg_simulation *simulation, uint64_t state, double *row) {
    double shared = 0;
    fill_normal(&state, &shared, 1);
    fill_normal(&state, row, simulation->columns);
    if (simulation->correlation == LG_CORRELATION_DECAY) {
        for (int64_t j = 1; j < simulation->columns; j++) {
            row[j] = CORRELATION * row[j - 1] + sqrt(1 - CORRELATION * CORRELATION) * row[j];
        }
    } else if (simulation->correlation == LG_CORRELATION_EQUAL) {
        for (int64_t j = 0; j < simulation->columns; j++) {
            row[j] = sqrt(CORRELATION) * shared + sqrt(1 - CORRELATION) * row[j];
        }
    }
}

typedef struct {
    int64_t column;
    double coefficient;
} term;

/* Selection sampling: each group is taken with the chance that leaves exactly enough. */
static void choose_terms(const lg_simulation *simulation, uint64_t *state, term *terms) {
    const int64_t size = lg_imax(simulation->group_size, 1), groups = simulation->columns / size;
    for (int64_t g = 0, k = 0, wanted = simulation->nonzeros / size; wanted > 0; g++) {
        if (uniform(state) * (double)(groups - g) < (double)wanted) {
            for (int64_t j = g * size; j < (g + 1) * size; j++) {
                terms[k].column = j;
                fill_normal(state, &terms[k++].coefficient, 1);
            }
            wanted--;
        }
    }
}

static void fill_rows(const lg_simulation *simulation, const term *terms, int64_t first, double *x,
                      double *y) {
    const int64_t end = lg_imin(first + ROWS_AT_ONCE, simulation->rows);
    for (int64_t i = first; i < end; i++) {
        fill_row(simulation, random_stream(simulation->seed, i), x + i * simulation->columns);
    }
    for (int64_t t = 0; t < simulation->targets; t++, terms += simulation->nonzeros) {
        for (int64_t i = first; i < end; i++) {
            const double *row = x + i * simulation->columns;
            double signal = 0;
            for (int64_t k = 0; k < simulation->nonzeros; k++) {
                signal += terms[k].coefficient * row[terms[k].column];
            }
            y[i * simulation->targets + t] = signal;
        }
    }
}

typedef struct {
    double mean, variance;
} moments;

/* Of the target that starts at `y`, as below. */
static moments moments_of(const lg_simulation *simulation, const double *y) {
    const int64_t step = simulation->targets, end = simulation->rows * step;
    const double rows = (double)simulation->rows;
    moments m = {0};
    for (int64_t at = 0; at < end; at += step) {
        m.mean += y[at] / rows;
    }
    for (int64_t at = 0; at < end; at += step) {
        m.variance += (y[at] - m.mean) * (y[at] - m.mean) / rows;
    }
    return m;
}

static void standardise(const lg_simulation *simulation, double *y) {
    const moments m = moments_of(simulation, y);
    for (int64_t at = 0; at < simulation->rows * simulation->targets; at += simulation->targets) {
        y[at] = m.variance > 0 ? (y[at] - m.mean) / sqrt(m.variance) : 0;
    }
}

static void add_noise(const lg_simulation *simulation, uint64_t state, double *y) {
    const int64_t step = simulation->targets, end = simulation->rows * step;
    const double variance = moments_of(simulation, y).variance;
    for (int64_t at = 0; at < end; at += step) {
        double noise = 0;
        fill_normal(&state, &noise, 1);
        y[at] += sqrt(NOISE_SHARE * variance) * noise;
    }
}

/* A target's stream gives its terms, and then its noise. */
static void fill(const lg_simulation *simulation, int threads, term *terms, uint64_t *streams,
                 double *x, double *y) {
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (int64_t t = 0; t < simulation->targets; t++) {
            streams[t] = random_stream(simulation->seed, -1 - t);
            choose_terms(simulation, &streams[t], terms + t * simulation->nonzeros);
        }
#pragma omp for
        for (int64_t k = 0; k < simulation->nonzeros; k++) {
            for (int64_t t = 1; shares_features(simulation) && t < simulation->targets; t++) {
                terms[t * simulation->nonzeros + k].column = terms[k].column;
            }
        }
#pragma omp for
        for (int64_t first = 0; first < simulation->rows; first += ROWS_AT_ONCE) {
            fill_rows(simulation, terms, first, x, y);
        }
#pragma omp for
        for (int64_t t = 0; t < simulation->targets; t++) {
            add_noise(simulation, streams[t], y + t);
            if (simulation->family != LASSOGRID_GAUSSIAN) {
                standardise(simulation, y + t);
            }
        }
    }
}

static double exponential(uint64_t *state) { return -log1p(-uniform(state)); }

/* The arrivals of a Poisson process, whose mean is small here. */
static double draw_count(uint64_t *state, double mean) {
    int64_t count = 0;
    while ((mean -= exponential(state)) > 0) {
        count++;
    }
    return (double)count;
}

/* Each class arrives at a rate in proportion to its probability, and the first wins. */
static double draw_class(uint64_t *state, const double *y) {
    double first = INFINITY, winner = 0;
    for (int k = 0; k < CLASSES; k++) {
        const double time = exponential(state) * exp(-CLASS_SLOPE * y[k]);
        winner = time < first ? k : winner;
        first = fmin(first, time);
    }
    return winner;
}

static double draw_time(uint64_t *state, double y, double *event) {
    const double time = exponential(state) * exp(-HAZARD_SLOPE * y);
    const double censoring = exponential(state) * CENSORING_MEAN;
    *event = time <= censoring;
    return ceil(TICKS * fmin(time, censoring)) / TICKS;
}

/* Replaces the standardised y. The multinomial's shrinks to one column. */
static void draw_responses(const lg_simulation *simulation, double *y, double *events) {
    for (int64_t t = 0; t < simulation->targets; t++) {
        uint64_t state = random_stream(simulation->seed, INT64_MIN + t);
        for (int64_t i = 0; i < simulation->rows; i++) {
            double *cell = &y[i * simulation->targets + t];
            if (simulation->family == LASSOGRID_BINOMIAL) {
                *cell = uniform(&state) < 1 / (1 + exp(-CLASS_SLOPE * *cell));
            } else if (simulation->family == LASSOGRID_POISSON) {
                const double clipped = fmin(fmax(*cell, -LARGEST_FOR_COUNTS), LARGEST_FOR_COUNTS);
                *cell = draw_count(&state, exp(COUNT_SLOPE * clipped));
            } else {
                *cell = events ? draw_time(&state, *cell, &events[i])
                               : draw_class(&state, y + i * CLASSES);
            }
        }
    }
}

/* They are labelled g1, g2 and so on. */
static bool group_runs(const lg_simulation *simulation, lg_grouping *grouping,
                       lassogrid_error *error) {
    const char **labels = lg_allocate_zeroed(1, simulation->columns, sizeof *labels, error);
    lg_strings names = {0};
    bool ok = labels != NULL;
    for (int64_t j = 0; ok && j < simulation->columns; j++) {
        ok = j % simulation->group_size ||
             lg_strings_add(&names, error, "g%lld", (long long)names.count + 1);
        labels[j] = ok ? names.items[names.count - 1] : NULL;
    }
    ok = ok && lg_make_grouping(labels, simulation->columns, grouping, error);
    lg_strings_free(&names);
    free(labels);
    return ok;
}

bool lg_simulate(const lg_simulation *simulation, int threads, lg_dataset *data,
                 lassogrid_error *error) {
    const lassogrid_family family = simulation->family;
    lg_simulation linear = *simulation;
    linear.targets = family == LASSOGRID_MULTINOMIAL ? CLASSES : simulation->targets;
    const int64_t rows = linear.rows, columns = linear.columns, targets = linear.targets;
    double *x = lg_allocate_zeroed(rows, columns, sizeof *x, error);
    double *y = x ? lg_allocate_zeroed(rows, targets, sizeof *y, error) : NULL;
    term *terms = y ? lg_allocate_zeroed(linear.nonzeros, targets, sizeof *terms, error) : NULL;
    uint64_t *streams = terms ? lg_allocate_zeroed(1, targets, sizeof *streams, error) : NULL;
    *data = (lg_dataset){.x = lg_hold_doubles(x, rows, columns),
                         .y = lg_hold_doubles(y, rows, simulation->targets),
                         .encodings.response.family = family};
    bool ok = streams && lg_name_targets(&data->target, "y", simulation->targets, error) &&
              lg_add_default_names(&data->features, columns, error) &&
              (!simulation->group_size || group_runs(simulation, &data->encodings.grouping, error));
    double *events = NULL;
    if (ok && family == LASSOGRID_COX) {
        ok = (events = lg_allocate_zeroed(rows, 1, sizeof *events, error)) != NULL;
        data->sides[LG_EVENT] = lg_hold_doubles(events, rows, 1);
    }
    if (ok) {
        fill(&linear, lg_file_threads(threads), terms, streams, x, y);
    }
    if (ok && family != LASSOGRID_GAUSSIAN) {
        draw_responses(simulation, y, events);
    }
    free(streams);
    free(terms);
    return ok;
}
