#include "cli/problem/simulation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double CORRELATION = 0.5;
static const double NOISE_SHARE = 1.0 / 3;

/* Rows that share one reading of all the targets' terms, and stay in cache meanwhile. */
enum { ROWS_AT_ONCE = 16 };

static const struct {
    const char *name;
    lg_simulation simulation;
} NAMED[] = {
    {"small", {200, 1000, 20, 0, LG_CORRELATION_DECAY, 1}},
    {"wide", {500, 20000, 50, 0, LG_CORRELATION_DECAY, 1}},
    {"equi", {1000, 5000, 50, 0, LG_CORRELATION_EQUAL, 1}},
    {"tall", {20000, 1000, 100, 0, LG_CORRELATION_DECAY, 1}},
    {"square", {4000, 3000, 300, 0, LG_CORRELATION_DECAY, 1}},
    {"gpu-tall", {100000, 8000, 800, 0, LG_CORRELATION_DECAY, 1}},
    {"gpu-wide", {5000, 200000, 500, 0, LG_CORRELATION_DECAY, 1}},
    {"gpu-targets", {10000, 2000, 20, 0, LG_CORRELATION_DECAY, 50000}},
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
    {"correlation", "decay|equal|none", LG_OPTION_CHOICE, FIELD(correlation),
     .choices = CORRELATION_NAMES, .help = "between columns: 0.5^distance, 0.5 for all, or 0"},
    {"seed", "N", LG_OPTION_COUNT, FIELD(seed), .high = 1e15,
     .help = "the same seed gives the same data (default 0)"},
    {0},
};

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
    simulation->targets = simulation->targets ? simulation->targets : base->targets;
    if (!simulation->nonzeros) {
        simulation->nonzeros = lg_imin(base->nonzeros, simulation->columns);
    }
    if (simulation->correlation == LG_CORRELATION_UNSET) {
        simulation->correlation = base->correlation;
    }
    return simulation->nonzeros <= simulation->columns ||
           lg_refuse(error, "--nonzeros %lld is more than the %lld columns",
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

/* Selection sampling: each column is taken with the chance that leaves exactly enough. */
static void choose_terms(const lg_simulation *simulation, uint64_t *state, term *terms) {
    for (int64_t j = 0, k = 0; k < simulation->nonzeros; j++) {
        if (uniform(state) * (double)(simulation->columns - j) <
            (double)(simulation->nonzeros - k)) {
            terms[k].column = j;
            fill_normal(state, &terms[k++].coefficient, 1);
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

/* To the target that starts at `y`. */
static void add_noise(const lg_simulation *simulation, uint64_t state, double *y) {
    const int64_t step = simulation->targets, end = simulation->rows * step;
    const double rows = (double)simulation->rows;
    double mean = 0, variance = 0;
    for (int64_t at = 0; at < end; at += step) {
        mean += y[at] / rows;
    }
    for (int64_t at = 0; at < end; at += step) {
        variance += (y[at] - mean) * (y[at] - mean) / rows;
    }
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
        for (int64_t first = 0; first < simulation->rows; first += ROWS_AT_ONCE) {
            fill_rows(simulation, terms, first, x, y);
        }
#pragma omp for
        for (int64_t t = 0; t < simulation->targets; t++) {
            add_noise(simulation, streams[t], y + t);
        }
    }
}

bool lg_simulate(const lg_simulation *simulation, int threads, lg_dataset *data,
                 lassogrid_error *error) {
    const int64_t rows = simulation->rows, columns = simulation->columns,
                  targets = simulation->targets;
    double *x = lg_allocate_zeroed(rows, columns, sizeof *x, error);
    double *y = x ? lg_allocate_zeroed(rows, targets, sizeof *y, error) : NULL;
    term *terms =
        y ? lg_allocate_zeroed(simulation->nonzeros, targets, sizeof *terms, error) : NULL;
    uint64_t *streams = terms ? lg_allocate_zeroed(1, targets, sizeof *streams, error) : NULL;
    *data = (lg_dataset){.x = lg_hold_doubles(x, rows, columns),
                         .y = lg_hold_doubles(y, rows, targets)};
    const bool ok = streams && lg_name_targets(&data->target, "y", targets, error) &&
                    lg_add_default_names(&data->features, columns, error);
    if (ok) {
        fill(simulation, lg_file_threads(threads), terms, streams, x, y);
    }
    free(streams);
    free(terms);
    return ok;
}
