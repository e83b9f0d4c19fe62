/* A symmetric update by BLAS, in parts for a team. */
#include "backend/cpu/cpu.h"

#include <cblas.h>

static void add_inner(lg_matrix c, double alpha, const double *a, const double *b,
                      lg_matrix panel) {
    if (c.rows > 0 && c.cols > 0) {
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)c.rows, (int)c.cols,
                    (int)panel.rows, alpha, a, (int)panel.ld, b, (int)panel.ld, 1, c.data,
                    (int)c.ld);
    }
}

/* BLAS packs a part's rows and columns, so parts have equal areas and are as square as can be. The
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
    const int64_t left = strip_edge(sums, first, parts),
                  width = strip_edge(sums, end, parts) - left;
    const int64_t height = sums.rows - sums.cols + left + width;
    const int64_t top = row_edge(height, width, part - first, end - first);
    return (patch){{top, row_edge(height, width, part - first + 1, end - first) - top},
                   {left, width}};
}

void lg_cpu_add_upper(lg_matrix sums, double alpha, lg_matrix panel, int part, int parts) {
    const patch p = patch_of(sums, part, parts);
    const int64_t known = sums.rows - sums.cols, bottom = p.rows.first + p.rows.count;
    const int64_t left = known + p.cols.first, right = left + p.cols.count;
    const int64_t corner = lg_imin(lg_imax(p.rows.first, left), bottom), side = bottom - corner;
    add_inner(lg_part(sums, p.rows.first, p.cols.first, corner - p.rows.first, p.cols.count), alpha,
              lg_column(panel, p.rows.first), lg_column(panel, left), panel);
    if (side > 0) {
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)side, (int)panel.rows, alpha,
                    lg_column(panel, corner), (int)panel.ld, 1,
                    lg_column(sums, corner - known) + corner, (int)sums.ld);
        add_inner(lg_part(sums, corner, bottom - known, side, right - bottom), alpha,
                  lg_column(panel, corner), lg_column(panel, bottom), panel);
    }
}
