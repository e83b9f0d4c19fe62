#include "solvers/sparse/factor.h"

#include "backend/host_algebra.h"
#include "base/vectors.h"

static const double DENSE_SHARE = 0.1;  /* what a multiplication in a dense product counts for */
static const double BAND_SHARE = 0.125; /* and a column of a band, for its length squared */

/* Sets `end` to the length of each column of the whole factor. `path` holds the parents. */
static bool count_columns(lg_sparse_factor *f, double most_work) {
    const lg_sparse_gram *gram = f->gram;
    int32_t *parent = f->path;
    const int64_t width = gram->border.cols;
    f->whole_work = DENSE_SHARE * 0.5 * (double)(gram->size * width * width);
    for (int32_t k = 0; k < gram->head && gram->band > 0; k++) {
        f->end[k] = gram->bottom[k] - k;
        f->whole_work += (double)f->end[k] * (BAND_SHARE * (double)f->end[k] + (double)width);
    }
    for (int32_t k = 0; k < gram->head && gram->band == 0 && f->whole_work <= most_work; k++) {
        int64_t work = 0;
        f->end[k] = 0;
        f->seen[k] = k;
        for (int64_t at = gram->start[k]; at < gram->middle[k]; at++) {
            for (int32_t j = gram->place[at]; f->seen[j] != k; j = parent[j]) {
                parent[j] = f->end[j] == 0 ? k : parent[j];
                f->seen[j] = k;
                work += f->end[j]++ + width;
            }
        }
        f->whole_work += (double)work;
    }
    return f->whole_work <= most_work;
}

bool lg_open_sparse_factor(lg_sparse_factor *f, lg_pool *pool, const lg_sparse_gram *gram,
                           double most_work) {
    const int64_t size = gram->size, width = gram->border.cols;
    f->gram = gram;
    f->count = 0;
    f->inverse = lg_host_room(pool, &f->place_room, size, 7 * sizeof(double) + 4 * sizeof(int32_t));
    if (!f->inverse) {
        return false;
    }
    f->shift = f->inverse + size;
    f->sums = f->shift + size;
    f->roots = f->sums + size;
    f->scratch = f->roots + size;
    f->start = (int64_t *)(f->scratch + size);
    f->end = f->start + size;
    f->seen = (int32_t *)(f->end + size);
    f->path = f->seen + size;
    f->met = f->path + size;
    f->members = f->met + size;
    if (!count_columns(f, most_work)) {
        return false;
    }
    int64_t entries = 0;
    for (int64_t k = 0; k < size; k++) {
        f->start[k] = entries;
        entries += k < gram->head ? f->end[k] : 0;
        f->end[k] = f->start[k];
        f->inverse[k] = f->sums[k] = 0;
        f->shift[k] = NAN;
    }
    entries += LG_LANES + 1; /* a band's last vector may run over */
    if (gram->band > 0 && entries > INT32_MAX) {
        return false;
    }
    f->value = lg_host_room(pool, &f->entry_room, entries, sizeof(double) + sizeof(int32_t));
    double *dense = lg_host_room(pool, &f->border_room, (size + 2 * width) * width, sizeof *dense);
    if (!f->value || !dense) {
        return false;
    }
    f->row = (int32_t *)(f->value + entries);
    f->taken = lg_dense(memset(dense, 0, (size_t)(width * width) * sizeof *dense), width, width);
    f->corner = lg_dense(dense + width * width, width, width);
    f->coupling = lg_dense(dense + 2 * width * width, size, width);
    return true;
}

/* Puts column k of the matrix in `sums`, and the columns that row k of L reaches at the end of
 * `path`, each before its parent. Returns where they begin. */
static inline int64_t reach(const lg_sparse_factor *f, int32_t k) {
    const lg_sparse_gram *gram = f->gram;
    int32_t *restrict path = f->path, *restrict seen = f->seen, *restrict met = f->met;
    int64_t top = gram->head, count = 0;
    for (int64_t at = gram->start[k], end = gram->middle[k]; at < end; at++) {
        met[count] = (int32_t)(at - gram->start[k]);
        count += f->inverse[gram->place[at]] > 0;
    }
    seen[k] = k;
    for (int64_t i = 0; i < count; i++) {
        int32_t j = gram->place[gram->start[k] + met[i]];
        f->sums[j] = gram->value[gram->start[k] + met[i]];
        int64_t length = 0;
        for (; j >= 0 && seen[j] != k; j = lg_parent_place(f, j)) {
            seen[j] = k;
            path[length++] = j;
        }
        while (length > 0) {
            path[--top] = path[--length];
        }
    }
    return top;
}

static void add_row(lg_sparse_factor *f, int32_t k, double cut) {
    const int64_t head = f->gram->head, top = reach(f, k);
    double *restrict sums = f->sums, *restrict value = f->value;
    int32_t *restrict row = f->row;
    double pivot = lg_gram_diagonal(f->gram, k) + f->shift[k];
    int64_t work = head - top;
    for (int64_t i = top; i < head; i++) {
        const int32_t j = f->path[i];
        const int64_t end = f->end[j]++;
        const double sum = sums[j];
        sums[j] = 0;
        for (int64_t at = f->start[j]; at < end; at++) {
            sums[row[at]] -= value[at] * sum;
        }
        work += end - f->start[j];
        row[end] = k;
        value[end] = sum * f->inverse[j];
        pivot -= sum * value[end];
    }
    for (int64_t i = top; !(pivot > cut) && i < head; i++) {
        f->end[f->path[i]]--;
    }
    f->inverse[k] = pivot > cut ? 1 / pivot : 0;
    f->work += (double)work;
}

static void factor_head(lg_sparse_factor *f, lg_range places, double cut) {
    if (f->gram->band > 0) {
        lg_factor_band(f, places, cut);
        return;
    }
    for (int64_t i = 0; i < f->count && places.count < f->gram->head; i++) {
        f->inverse[f->members[i]] = 0;
    }
    int64_t listed = f->count = 0;
    for (int32_t k = (int32_t)places.first; k < places.first + places.count; k++) {
        f->end[k] = f->start[k];
        f->inverse[k] = 0;
        f->members[listed] = k;
        listed += f->shift[k] < INFINITY;
    }
    for (int64_t i = 0; i < listed; i++) {
        const int32_t k = f->members[f->count] = f->members[i];
        add_row(f, k, cut);
        f->roots[f->count] = sqrt(f->inverse[k]);
        f->count += f->inverse[k] > 0;
    }
    f->weak_in_head = listed - f->count;
}

/* out = D^−½·L⁻¹·x, by member. Leaves `sums` as it found it. */
static void solve_head_forward(lg_sparse_factor *f, const double *x, double *restrict out) {
    double *restrict sums = f->sums;
    int64_t work = f->count;
    for (int64_t i = 0; i < f->count; i++) {
        const int32_t j = f->members[i];
        const double known = x[j] - sums[j];
        sums[j] = 0;
        for (int64_t at = f->start[j], end = f->end[j]; at < end; at++, work++) {
            sums[f->row[at]] += f->value[at] * known;
        }
        out[i] = known * f->roots[i];
    }
    f->work += (double)work;
}

static void couple_border(lg_sparse_factor *f) {
    const int64_t width = f->corner.cols;
    bool is_diagonal = true;
    for (int64_t i = 0; i < f->count && is_diagonal; i++) {
        is_diagonal = lg_parent_place(f, f->members[i]) < 0;
    }
    for (int64_t c = 0; c < width; c++) {
        const double *from = lg_column(f->gram->border, c);
        double *restrict to = lg_column(f->coupling, c);
        if (!is_diagonal) {
            solve_head_forward(f, from, to);
        }
        for (int64_t i = 0; is_diagonal && i < f->count; i++) {
            to[i] = from[f->members[i]] * f->roots[i];
        }
    }
    const lg_matrix coupling = lg_rows(f->coupling, 0, f->count);
    lg_rescale(width * width, 0, f->taken.data);
    lg_host_add_upper(f->taken, 1, coupling, LG_FIRST, coupling, 0);
    f->work += DENSE_SHARE * 0.5 * (double)(f->count * width * width);
}

/* A place that is left out has a row of zeros, and its diagonal holds 1/R(c, c) or 0. */
static void factor_corner(lg_sparse_factor *f, double cut) {
    const int64_t head = f->gram->head;
    f->weak = f->weak_in_head;
    for (int64_t c = 0; c < f->corner.cols; c++) {
        double *column = lg_column(f->corner, c);
        for (int64_t i = 0; i <= c; i++) {
            const double *other = lg_column(f->corner, i);
            const double rest = lg_column(f->gram->border, c)[head + i] -
                                lg_column(f->taken, c)[i] - lg_dot(i, other, column);
            column[i] = i < c ? rest * other[i] : rest + f->shift[head + c];
        }
        f->weak += !(column[c] > cut);
        f->inverse[head + c] = column[c] > cut ? 1 / column[c] : 0;
        column[c] = sqrt(f->inverse[head + c]);
    }
}

void lg_factor_sparse(lg_sparse_factor *f, const double *shift, double cut) {
    const bool has_head = memcmp(shift, f->shift, (size_t)f->gram->head * sizeof *shift) == 0;
    memcpy(f->shift, shift, (size_t)f->gram->size * sizeof *shift);
    if (!has_head) {
        factor_head(f, (lg_range){0, f->gram->head}, cut);
        couple_border(f);
    }
    factor_corner(f, cut);
}

/* x −= the coupling, or its transpose, × by. */
static void subtract_coupled(const lg_sparse_factor *f, bool transposed, const double *by,
                             double *x) {
    const lg_matrix c = f->coupling;
    if (transposed) {
        lg_add_dots(x, -1, c.data, f->count, c.cols, c.ld, by);
    } else {
        lg_add_mix(x, -1, c.data, f->count, c.cols, c.ld, by, 1);
    }
}

static void solve_head_backward(const lg_sparse_factor *f, double *x) {
    for (int64_t i = f->count - 1; i >= 0; i--) {
        const int32_t j = f->members[i];
        double sum = f->scratch[i] * f->roots[i];
        for (int64_t at = f->end[j] - 1, first = f->start[j]; at >= first; at--) {
            sum -= f->value[at] * x[f->row[at]];
        }
        x[j] = sum;
    }
}

/* The second half of a solve, from `scratch` for the members and from x for the border. */
static void solve_backward(const lg_sparse_factor *f, double *x) {
    double *border = x + f->gram->head;
    for (int64_t c = f->corner.cols - 1; c >= 0; c--) {
        border[c] *= lg_column(f->corner, c)[c];
        lg_axpy(c, -border[c], lg_column(f->corner, c), border);
    }
    subtract_coupled(f, false, border, f->scratch);
    memset(x, 0, (size_t)f->gram->head * sizeof *x);
    solve_head_backward(f, x);
}

void lg_solve_window(lg_sparse_factor *f, lg_range window, const double *shift, double cut,
                     double *x) {
    memcpy(f->shift + window.first, shift + window.first, (size_t)window.count * sizeof *shift);
    factor_head(f, window, cut);
    f->shift[0] = NAN;
    f->weak = f->weak_in_head;
    solve_head_forward(f, x, f->scratch);
    solve_head_backward(f, x);
}

void lg_solve_sparse(lg_sparse_factor *f, double *x) {
    double *border = x + f->gram->head;
    solve_head_forward(f, x, f->scratch);
    subtract_coupled(f, true, f->scratch, border);
    for (int64_t c = 0; c < f->corner.cols; c++) {
        const double *column = lg_column(f->corner, c);
        border[c] = (border[c] - lg_dot(c, column, border)) * column[c];
    }
    solve_backward(f, x);
}

LG_VECTORISED static void solve_lanes(const lg_sparse_factor *f, lg_lanes *restrict x) {
    const int64_t head = f->gram->head, width = f->corner.cols;
    for (int64_t j = 0; j < head; j++) {
        const lg_lanes known = x[j];
        for (int64_t at = f->start[j], end = f->end[j]; at < end; at++) {
            x[f->row[at]] -= f->value[at] * known;
        }
        x[j] = known * f->roots[j];
    }
    for (int64_t c = 0; c < width; c++) {
        const double *coupling = lg_column(f->coupling, c), *corner = lg_column(f->corner, c);
        lg_lanes sum = x[head + c];
        for (int64_t j = 0; j < head + c; j++) {
            sum -= (j < head ? coupling[j] : corner[j - head]) * x[j];
        }
        x[head + c] = sum * corner[c];
    }
    for (int64_t c = width - 1; c >= 0; c--) {
        const double *coupling = lg_column(f->coupling, c), *corner = lg_column(f->corner, c);
        const lg_lanes known = x[head + c] *= corner[c];
        for (int64_t j = 0; j < head + c; j++) {
            x[j] -= (j < head ? coupling[j] : corner[j - head]) * known;
        }
    }
    for (int64_t j = head - 1; j >= 0; j--) {
        lg_lanes sum = x[j] * f->roots[j];
        for (int64_t at = f->end[j] - 1, first = f->start[j]; at >= first; at--) {
            sum -= f->value[at] * x[f->row[at]];
        }
        x[j] = sum;
    }
}

void lg_solve_sparse_lanes(const lg_sparse_factor *f, lg_lanes *x) { solve_lanes(f, x); }

/* It is the sum of squares of the Cholesky factor's inverse. Column k of the head's lies on the
 * path from k to its root. */
double lg_sparse_inverse_trace(const lg_sparse_factor *f, double *x) {
    const int64_t size = f->gram->size;
    double trace = 0;
    for (int64_t i = 0; i < f->count; i++) {
        f->sums[f->members[i]] = 1;
        for (int32_t j = f->members[i]; j >= 0; j = lg_parent_place(f, j)) {
            const double known = f->sums[j];
            f->sums[j] = 0;
            trace += known * known * f->inverse[j];
            for (int64_t at = f->start[j]; at < f->end[j]; at++) {
                f->sums[f->row[at]] -= f->value[at] * known;
            }
        }
    }
    for (int64_t k = f->gram->head; k < size; k++) {
        memset(f->scratch, 0, (size_t)f->count * sizeof *f->scratch);
        memset(x, 0, (size_t)size * sizeof *x);
        x[k] = 1;
        solve_backward(f, x);
        trace += lg_dot(size, x, x);
    }
    return trace;
}
