#include "solvers/newton/cells.h"

bool lg_find_cells(lg_cells *c, lg_pool *pool, const lg_variables *set,
                   const lg_penalty *penalties) {
    const int64_t units = lg_count_units(set);
    c->cells = lg_host_room(pool, &c->room, units, sizeof(lg_cell) + 2 * sizeof(double));
    if (!c->cells) {
        return false;
    }
    double *squares = (double *)(c->cells + units), sum = 0;
    *c = (lg_cells){units, set->width, .cells = c->cells, squares, squares + units, c->room};
    for (int32_t u = 0, last = -1; u < units; u++) {
        const lg_penalty p = penalties[u];
        const int32_t leader = p.l1 > 0 ? lg_leader_of(set, set->variable[u]) : -1;
        squares[u] = p.l1 > 0 ? p.l1 * p.l1 : p.l2 > 0 ? p.l2 : 1;
        c->inverses[u] = 1 / squares[u];
        if (leader < 0 || leader != last) {
            c->cells[c->count++] = (lg_cell){u, u, p.l1 > 0, p.l2 / squares[u], 0};
        }
        lg_cell *cell = &c->cells[c->count - 1];
        const double curvature = lg_max(set->diagonal[u], 1e-12 * set->curvature) / squares[u];
        const int64_t size = ++cell->end - cell->first;
        cell->curvature += (curvature - cell->curvature) / (double)size;
        sum = (size > 1 ? sum : 0) + cell->kink * (double)c->width / squares[u];
        c->reach = lg_max(c->reach, sqrt(sum));
        c->has_kinks |= p.l1 > 0;
        last = leader;
    }
    return true;
}

LG_INLINE double sum_over(const lg_cell *cell, const double *values) {
    double sum = 0;
    for (int64_t u = cell->first; u < cell->end; u++) {
        sum += values[u];
    }
    return sum;
}

LG_VECTORISED void lg_cell_norms(const lg_cells *c, const double *x, const double *factors,
                                 double *restrict out) {
    const int64_t units = c->units;
    for (int64_t u = 0; u < units; u++) {
        out[u] = factors[u] * x[u] * x[u];
    }
    for (const double *run = x + units; run < x + c->width * units; run += units) {
        for (int64_t u = 0; u < units; u++) {
            out[u] += factors[u] * run[u] * run[u];
        }
    }
    for (int64_t i = 0; c->count < units && i < c->count; i++) {
        out[i] = sum_over(&c->cells[i], out);
    }
    for (int64_t i = 0; i < c->count; i++) {
        out[i] = sqrt(out[i]);
    }
}

LG_VECTORISED void lg_cell_dots(const lg_cells *c, const double *x, const double *y,
                                double *restrict out) {
    const int64_t units = c->units;
    for (int64_t at = 0; at < c->width * units; at += units) {
        for (int64_t u = 0; u < units; u++) {
            out[u] = (at > 0 ? out[u] : 0) + x[at + u] * y[at + u];
        }
    }
    for (int64_t i = 0; c->count < units && i < c->count; i++) {
        out[i] = sum_over(&c->cells[i], out);
    }
}

LG_VECTORISED void lg_spread_cells(const lg_cells *c, double *values) {
    for (int64_t i = c->count - 1; c->count < c->units && i >= 0; i--) {
        const double value = values[i];
        for (int64_t u = c->cells[i].first; u < c->cells[i].end; u++) {
            values[u] = value;
        }
    }
}

LG_VECTORISED void lg_scale_cells(const lg_cells *c, const double *x, double *factors,
                                  double *out) {
    const int64_t units = c->units;
    lg_spread_cells(c, factors);
    for (int64_t at = 0; at < c->width * units; at += units) {
#pragma omp simd
        for (int64_t u = 0; u < units; u++) {
            out[at + u] = x[at + u] * factors[u];
        }
    }
}

double lg_group_penalty(const lg_cells *c, const double *w, double *room) {
    double sum = 0;
    lg_cell_norms(c, w, c->squares, room);
    for (int64_t i = 0; i < c->count; i++) {
        sum += room[i] * (c->cells[i].kink + 0.5 * c->cells[i].ridge * room[i]);
    }
    return sum;
}

/* `nets` and `offs` come in as the factors of v in the ridge's slope and in the kink's. They leave
 * as each unit's squared net gradient, and its square less that second slope. */
LG_VECTORISED static void sum_units(const lg_cells *c, const double *w, const double *gradient,
                                    double *nets, double *offs, lg_measures *m) {
    enum { RUN = 256 };
    double gain = 0, size = 0, net_sums[RUN], off_sums[RUN];
    for (int64_t first = 0; first < c->units; first += RUN) {
        const int64_t count = lg_imin(RUN, c->units - first);
        const double *squares = c->squares + first;
        for (int64_t u = 0; u < count; u++) {
            net_sums[u] = off_sums[u] = 0;
        }
        for (int64_t at = first; at < c->width * c->units; at += c->units) {
#pragma omp simd reduction(+ : gain, size)
            for (int64_t u = 0; u < count; u++) {
                const double scaled = squares[u] * w[at + u];
                const double net = gradient[at + u] - nets[first + u] * scaled;
                const double off = net - offs[first + u] * scaled;
                net_sums[u] += net * net;
                off_sums[u] += off * off;
                gain += net * w[at + u];
                size += fabs(w[at + u]);
            }
        }
        for (int64_t u = 0; u < count; u++) {
            nets[first + u] = net_sums[u] * c->inverses[first + u];
            offs[first + u] = off_sums[u] * c->inverses[first + u];
        }
    }
    m->gain = gain;
    m->size = size;
}

lg_group_measures lg_measure_groups(const lg_cells *c, const double *w, const double *gradient,
                                    double lambda, double *room) {
    double *norms = room, *nets = norms + c->units, *offs = nets + c->units, worst = 0;
    lg_measures m = {0};
    lg_cell_norms(c, w, c->squares, norms);
    for (int64_t i = 0; i < c->count; i++) {
        nets[i] = lambda * c->cells[i].ridge;
        offs[i] = norms[i] > 0 ? lambda * c->cells[i].kink / norms[i] : 0;
    }
    lg_spread_cells(c, nets);
    lg_spread_cells(c, offs);
    sum_units(c, w, gradient, nets, offs, &m);
    for (int64_t i = 0; i < c->count; i++) {
        const lg_cell *cell = &c->cells[i];
        const double pull = nets[i] = sqrt(sum_over(cell, nets));
        const double beyond = lg_max(0, pull - lambda * cell->kink);
        const double squared = norms[i] > 0 ? sum_over(cell, offs) : beyond * beyond;
        m.l1 += cell->kink * norms[i];
        m.ridge += cell->ridge * norms[i] * norms[i];
        m.fenchel += cell->ridge > 0 ? 0.5 * squared / cell->ridge : 0;
        m.loose += lg_is_free(cell) ? squared : 0;
        m.ratio = lg_max(m.ratio, cell->kink * pull);
        worst = lg_max(worst, cell->kink * squared);
    }
    return (lg_group_measures){m, lambda > 0 ? sqrt(worst) / lambda : 0};
}
