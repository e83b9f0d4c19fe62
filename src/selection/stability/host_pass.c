/* A pass on the CPU. A tile of X stays in L2 while the halves go by. It is held transposed, so that
 * a half's rows are columns for a product to gather. */
#include "backend/select.h"
#include "design/rows.h"
#include "selection/stability/halves.h"

#include <stdlib.h>
#include <string.h>

enum { TILE_COLS = 320 };
static const double POLL_VALUES = 1e8;          /* summed between looks at the progress callback */
enum { READ_SHARE = 32, MOST_READ = 32 << 20 }; /* of `memory`, and bytes: a streamed X at once */

typedef struct {
    const lg_halving *halving;
    lg_half *halves;
    int64_t count;
    lg_range rows;      /* of this round */
    lassogrid_matrix x; /* X, or a copy of those rows */
    int64_t origin;     /* the row of X where that begins */
    double *tiles;
    lg_backend *workers[LG_MOST_HOST_HALVES]; /* of one thread, for each part */
} passing;

/* One half's rows of a tile, and what multiplies each for the columns of `sums` that it lacks.
 * Those are negated, since a product is subtracted. */
typedef struct {
    int32_t places[LG_TILE_ROWS];
    lg_matrix factors;
} selection;

LG_VECTORISED static void select_rows(const passing *p, lg_half *half, lg_range rows,
                                      selection *s) {
    const lg_halving *h = p->halving;
    int32_t of_x[LG_TILE_ROWS], of_y[LG_TILE_ROWS];
    double weights[LG_TILE_ROWS];
    int64_t count = 0;
    for (int64_t first = 0; first < rows.count; first += LG_WORD_ROWS) {
        for (uint64_t bits = half->is_drawn[(rows.first + first) / LG_WORD_ROWS]; bits;
             bits &= bits - 1) {
            s->places[count] = (int32_t)first + __builtin_ctzll(bits);
            of_y[count] = (int32_t)rows.first + s->places[count];
            of_x[count] = of_y[count] - (int32_t)p->origin;
            weights[count] = -lg_halving_weight(h, of_y[count]);
            count++;
        }
    }
    s->factors = (lg_matrix){half->factors, count, lg_fresh_sums(half).cols, LG_TILE_ROWS};
    double mass = 0;
    for (int64_t k = 0; k < s->factors.cols; k++) {
        const int64_t sum = half->sums.cols + k;
        double *column = lg_column(s->factors, k);
        if (sum < LG_WITH_Y) {
            memcpy(column, weights, (size_t)count * sizeof *weights);
            continue;
        }
        const bool is_y = sum == LG_WITH_Y;
        const int32_t col = is_y ? 0 : half->features[sum - LG_WITH_FEATURES];
        const double shift = h->shifts[is_y ? h->x->cols : col];
        lg_read_sample(&(lg_sample){is_y ? h->y : &p->x, NULL, is_y ? of_y : of_x, count}, 0, &col,
                       lg_dense(column, count, 1));
        for (int64_t i = 0; i < count; i++) {
            column[i] = (column[i] - shift) * weights[i];
        }
    }
    for (int64_t i = 0; half->sums.cols == 0 && i < count; i++) {
        mass -= weights[i];
    }
    half->mass += mass;
}

/* The tile's rows are these columns of X and y, less their shifts, and then zeros. */
LG_VECTORISED static void read_tile(const passing *p, lg_range rows, int64_t first_col,
                                    lg_matrix tile) {
    const int64_t cols = lg_imin(tile.rows, p->x.cols - first_col);
    lg_read(&p->x, (lg_reading){{NULL, rows.first - p->origin, rows.count},
                                {NULL, first_col, cols},
                                tile.data,
                                tile.ld,
                                1});
    const double *shifts = p->halving->shifts + first_col;
    for (int64_t i = 0; i < rows.count; i++) {
        double *restrict row = lg_column(tile, i);
        for (int64_t j = 0; j < cols; j++) {
            row[j] -= shifts[j];
        }
        for (int64_t j = cols; j < tile.rows; j++) {
            row[j] = j == cols ? lg_element(p->halving->y, rows.first + i, 0) - shifts[j] : 0;
        }
    }
}

LG_VECTORISED static void square(double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        values[i] *= values[i];
    }
}

/* New halves begin with the squares. */
static void add_tile(const passing *p, lg_backend *worker, lg_range halves,
                     const selection *selections, int64_t first_col, lg_matrix tile) {
    const lg_half *half = p->halves + halves.first;
    const int64_t squares = half->sums.cols == 0;
    for (int64_t k = 0; k < halves.count; k++) {
        const lg_matrix sums = lg_fresh_sums(&half[k]);
        worker->ops->subtract_product(
            worker, lg_part(sums, first_col, squares, tile.rows, sums.cols - squares), tile,
            selections[k].places, lg_columns(selections[k].factors, squares, sums.cols - squares));
    }
    square(tile.data, squares * tile.rows * tile.cols);
    for (int64_t k = 0; squares && k < halves.count; k++) {
        worker->ops->subtract_product(
            worker, lg_part(half[k].sums, first_col, LG_SQUARES, tile.rows, 1), tile,
            selections[k].places, lg_columns(selections[k].factors, 0, 1));
    }
}

static void sum_part(void *job, int part, int parts) {
    const passing *p = job;
    const lg_range halves = lg_share(p->count, 1, part, parts);
    const int64_t width = p->halves->sums.rows, tiles = (width + TILE_COLS - 1) / TILE_COLS;
    double *room = p->tiles + (int64_t)part * LG_TILE_ROWS * TILE_COLS;
    selection selections[LG_MOST_HOST_HALVES];
    for (int64_t done = 0; done < p->rows.count; done += LG_TILE_ROWS) {
        const lg_range rows = {p->rows.first + done, lg_imin(LG_TILE_ROWS, p->rows.count - done)};
        for (int64_t k = 0; k < halves.count; k++) {
            select_rows(p, &p->halves[halves.first + k], rows, &selections[k]);
        }
        for (int64_t i = 0; i < tiles; i++) {
            const lg_range cols = lg_share(width, LG_SUM_ROWS, i, tiles);
            const lg_matrix tile = lg_dense(room, cols.count, rows.count);
            read_tile(p, rows, cols.first, tile);
            add_tile(p, p->workers[part], halves, selections, cols.first, tile);
        }
    }
}

static void pass_over_x(passing *p, int team, lg_backend *backend) {
    const lassogrid_matrix *x = p->halving->x;
    const bool is_fetched = lg_traits_of(x).is_serial;
    const int64_t values = is_fetched ? lg_imin(backend->config.memory / READ_SHARE, MOST_READ) / 8
                                      : (int64_t)POLL_VALUES / p->count;
    const int64_t step = lg_round_up(1 + values / x->cols, LG_TILE_ROWS);
    const int64_t tiles = (int64_t)team * LG_TILE_ROWS * TILE_COLS;
    p->tiles =
        lg_allocate(backend->config.error, tiles + is_fetched * step * x->cols, sizeof(double));
    for (int64_t row = 0; row < x->rows && lg_healthy(backend); row += step) {
        p->rows = (lg_range){row, lg_imin(step, x->rows - row)};
        p->x = is_fetched ? lg_fetch_rows(x, p->rows, p->tiles + tiles) : *x;
        p->origin = is_fetched ? row : 0;
        lg_run(team, sum_part, p);
        lg_poll(backend);
    }
    free(p->tiles);
}

void lg_sum_halves_on_host(const lg_halving *halving, lg_half *halves, int64_t count,
                           lg_backend *backend) {
    const int team = (int)lg_imin(backend->config.threads, count);
    const lg_backend_config alone = {.threads = 1, .error = backend->config.error};
    passing job = {halving, halves, .count = count};
    for (int part = 0; part < team; part++) {
        job.workers[part] = lg_open_another(backend, alone);
    }
    for (int64_t k = 0; k < count; k++) {
        lg_clear(backend, lg_fresh_sums(&halves[k]));
    }
    pass_over_x(&job, team, backend);
    for (int part = 0; part < team && job.workers[part]; part++) {
        job.workers[part]->ops->close(job.workers[part]);
    }
}
