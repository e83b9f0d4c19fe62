#include "backend/gram.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"

#include <string.h>

enum { MIRROR_TILE = 32 }; /* a tile and its transpose fit L1 */
/* Flops of one thread between looks at the progress callback. */
static const double POLL_FLOPS = 1e10;

/* ---- One panel ---- */

/* Some rows of M, or their transpose. */
typedef struct {
    lg_matrix values;
    bool transposed;
    lg_matrix upcoming; /* the memory that the next panel is made from */
} panel;

/* A part reads its rows and columns, so parts have equal areas and are as square as can be. The
 * upper triangle is cut into strips, and each of those between rows. */
typedef struct {
    lg_range rows, cols;
} patch;

static int64_t edge_near(double place, int64_t end) {
    return lg_imin(end, lg_round_up((int64_t)lg_max(place - 3, 0), 8));
}

static int64_t strip_edge(lg_matrix sums, int part, int parts) {
    const int64_t known = sums.rows - sums.cols;
    const double squares =
        lg_mix(pow((double)known, 2), pow((double)sums.rows, 2), (double)part / parts);
    return part == parts ? sums.cols : edge_near(sqrt(squares) - (double)known, sums.cols);
}

lg_range lg_strip_of(lg_matrix sums, int first, int end, int parts) {
    const int64_t left = strip_edge(sums, first, parts);
    return (lg_range){left, strip_edge(sums, end, parts) - left};
}

static int64_t row_edge(int64_t height, int64_t width, int part, int parts) {
    const double corner = 0.5 * (double)(width * width);
    const double area = (double)(height * width) - corner, below = area * (parts - part) / parts;
    return part == parts || width == 0 ? height
           : below > corner            ? edge_near((area - below) / (double)width, height)
                                       : edge_near((double)height - sqrt(2 * below), height);
}

static patch patch_of(lg_matrix sums, int part, int parts) {
    const double known = (double)(sums.rows - sums.cols), fresh = (double)sums.cols;
    const double area = fresh * (known + fresh / 2);
    const int strips = (int)lg_max(1, round(fresh / sqrt(area / parts)));
    int first = 0, end = 0; /* the strip's parts */
    for (int strip = 1; end <= part; strip++) {
        const double edge = fresh * strip / strips;
        first = end;
        end = (int)(parts * edge * (known + edge / 2) / area + 0.501);
    }
    const lg_range cols = lg_strip_of(sums, first, end, parts);
    const int64_t height = sums.rows - sums.cols + cols.first + cols.count;
    const int64_t top = row_edge(height, cols.count, part - first, end - first);
    return (patch){{top, row_edge(height, cols.count, part - first + 1, end - first) - top}, cols};
}

static void add_patch(lg_matrix sums, double alpha, panel m, int part, int parts) {
    const patch p = patch_of(sums, part, parts);
    const int64_t left = sums.rows - sums.cols + p.cols.first;
    const lg_matrix c = lg_part(sums, p.rows.first, p.cols.first, p.rows.count, p.cols.count);
    if (m.transposed) {
        lg_host_add_upper(c, alpha, lg_rows(m.values, p.rows.first, p.rows.count), LG_SECOND,
                          lg_rows(m.values, left, p.cols.count), left - p.rows.first);
    } else {
        lg_host_inner(c, alpha, lg_columns(m.values, p.rows.first, p.rows.count),
                      lg_columns(m.values, left, p.cols.count), left - p.rows.first, m.upcoming);
    }
}

typedef struct {
    const lg_gram_sum *sum;
    lg_range rows; /* of M, for this round */
    lg_matrix panel;
    int64_t first_read; /* the panel's columns before this one are there already */
    double alpha;
    double *private_sums;
} summing;

static void shared_part(void *job, int part, int parts) {
    const summing *s = job;
    add_patch(s->sum->sums, s->alpha, (panel){s->panel, .transposed = s->sum->transposed}, part,
              parts);
}

void lg_add_gram(lg_matrix sums, double alpha, lg_matrix m, int team) {
    lg_run(team, shared_part, &(summing){&(lg_gram_sum){.sums = sums}, .panel = m, .alpha = alpha});
}

/* ---- Many panels ---- */

static lg_matrix sums_of(const summing *s, int part) {
    const lg_matrix sums = s->sum->sums;
    return part == 0 ? sums
                     : lg_dense(s->private_sums + (part - 1) * sums.rows * sums.cols, sums.rows,
                                sums.cols);
}

static const void *context_of(const lg_gram_sum *sum, int part) {
    return sum->context_size > 0 ? (const char *)sum->context + (size_t)part * sum->context_size
                                 : sum->context;
}

static int height_of(lg_matrix sums, int64_t col) { return (int)(sums.rows - sums.cols + col + 1); }

static void clear_part(void *job, int part, int parts) {
    const summing *s = job;
    const lg_matrix sums = sums_of(s, s->private_sums ? part : 0);
    for (int64_t j = s->private_sums ? 0 : part; j < sums.cols; j += s->private_sums ? 1 : parts) {
        memset(lg_column(sums, j), 0, (size_t)height_of(sums, j) * sizeof(double));
    }
}

static void total_part(void *job, int part, int parts) {
    const summing *s = job;
    const lg_matrix sums = s->sum->sums;
    for (int64_t j = part; j < sums.cols; j += parts) {
        for (int other = 1; other < parts; other++) {
            lg_axpy(height_of(sums, j), 1, lg_column(sums_of(s, other), j), lg_column(sums, j));
        }
    }
}

static void read_part(void *job, int part, int parts) {
    const summing *s = job;
    const lg_gram_sum *sum = s->sum;
    lg_range rows = {0, s->rows.count}, cols = {0, sum->sums.rows - s->first_read};
    if (sum->by_columns) {
        cols = lg_share(cols.count, 1, part, parts);
    } else {
        rows = lg_share(rows.count, 8, part, parts);
    }
    cols.first += s->first_read;
    sum->read(context_of(sum, part), s->rows.first + rows.first, cols.first,
              sum->transposed ? lg_part(s->panel, cols.first, rows.first, cols.count, rows.count)
                              : lg_part(s->panel, rows.first, cols.first, rows.count, cols.count));
}

void lg_sum_gram_at_once(const lg_gram_sum *sum, lg_matrix m, int64_t filled) {
    summing job = {sum, {0, sum->rows}, m, filled, .alpha = 1};
    lg_run(sum->team, clear_part, &job);
    lg_run(sum->team, read_part, &job);
    lg_run(sum->team, shared_part, &job);
}

static int64_t panel_size(const lg_gram_sum *sum) { return (LG_PANEL_DEPTH + 8) * sum->sums.rows; }

static lg_matrix panel_at(const lg_gram_sum *sum, double *room, int64_t depth) {
    return sum->transposed ? lg_dense(room, sum->sums.rows, depth)
                           : (lg_matrix){room, depth, sum->sums.rows, LG_PANEL_DEPTH + 8};
}

/* A whole panel of an array of doubles, as runs of LG_PANEL_DEPTH; or else nothing. */
static lg_matrix memory_of(const lassogrid_matrix *x, int64_t row) {
    if (!x || x->type != LASSOGRID_FLOAT64 || x->covariates || row + LG_PANEL_DEPTH > x->rows) {
        return (lg_matrix){0};
    }
    const bool is_one_run = x->col_stride == 1 && x->row_stride == x->cols;
    return (lg_matrix){(double *)lg_corner_of(x, row, 0).data, LG_PANEL_DEPTH,
                       is_one_run || x->row_stride == 1 ? x->cols : 0,
                       is_one_run ? LG_PANEL_DEPTH : x->col_stride};
}

static void private_part(void *job, int part, int parts) {
    const summing *s = job;
    const lg_gram_sum *sum = s->sum;
    const lg_range rows = lg_share(s->rows.count, 8, part, parts);
    for (int64_t done = 0; done < rows.count; done += LG_PANEL_DEPTH) {
        const lg_matrix mine = panel_at(sum, s->panel.data + part * panel_size(sum),
                                        lg_imin(LG_PANEL_DEPTH, rows.count - done));
        sum->read(context_of(sum, part), s->rows.first + rows.first + done, 0, mine);
        const lg_matrix next =
            memory_of(sum->array, s->rows.first + rows.first + done + LG_PANEL_DEPTH);
        add_patch(sums_of(s, part), 1, (panel){mine, sum->transposed, next}, 0, 1);
    }
}

/* Threads take rows of their own where their sums are small, and else share each panel. */
static bool has_private_sums(const lg_gram_sum *sum) {
    return sum->rows >= (int64_t)LG_PANEL_DEPTH * sum->team &&
           8.0 * (sum->team - 1) * (double)(sum->sums.rows * sum->sums.cols) <= sum->spare_bytes;
}

int64_t lg_gram_room(const lg_gram_sum *sum) {
    const int64_t others = has_private_sums(sum) ? sum->team - 1 : 0;
    return panel_size(sum) + others * (panel_size(sum) + sum->sums.rows * sum->sums.cols);
}

bool lg_sum_gram(const lg_gram_sum *sum, double *room, const lg_backend_config *config) {
    const int team = sum->team;
    const bool is_private = has_private_sums(sum);
    const double row_flops = (double)(sum->sums.cols * (2 * sum->sums.rows - sum->sums.cols));
    const int64_t between_polls = lg_imin(sum->rows, (int64_t)(POLL_FLOPS * team / row_flops));
    const int64_t round = is_private
                              ? lg_round_up(between_polls + 1, (int64_t)LG_PANEL_DEPTH * team)
                              : LG_PANEL_DEPTH;
    summing job = {sum, .alpha = 1,
                   .private_sums = is_private ? room + team * panel_size(sum) : NULL};
    lg_run(team, clear_part, &job);
    bool going = config->error->status == LASSOGRID_OK;
    for (int64_t row = 0; going && row < sum->rows; row += round) {
        job.rows = (lg_range){row, lg_imin(round, sum->rows - row)};
        job.panel = panel_at(sum, room, job.rows.count);
        lg_run(is_private ? 0 : team, read_part, &job);
        lg_run(team, is_private ? private_part : shared_part, &job);
        going = lg_goes_on(config);
    }
    lg_run(is_private && team > 1 ? team : 0, total_part, &job);
    return going;
}

/* ---- The other triangle ---- */

typedef struct {
    lg_matrix gram;
    int64_t known;
} mirroring;

static void mirror_part(void *job, int part, int parts) {
    const mirroring *g = job;
    const lg_matrix gram = g->gram;
    for (int64_t left = (int64_t)part * MIRROR_TILE; left < gram.cols;
         left += (int64_t)parts * MIRROR_TILE) {
        for (int64_t top = lg_imax(left, g->known); top < gram.rows; top += MIRROR_TILE) {
            const int64_t bottom = lg_imin(top + MIRROR_TILE, gram.rows);
            for (int64_t j = left; j < lg_imin(left + MIRROR_TILE, gram.cols); j++) {
                for (int64_t i = lg_imax(top, j + 1); i < bottom; i++) {
                    lg_column(gram, j)[i] = lg_column(gram, i)[j];
                }
            }
        }
    }
}

void lg_mirror_gram(lg_matrix gram, int64_t known, int team) {
    lg_run(team, mirror_part, &(mirroring){gram, known});
}
