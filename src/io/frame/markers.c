#include "io/frame/markers.h"

#include "io/common/gather.h"
#include "io/table/schema.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void lg_fill_markers(lg_held_matrix *calls) {
    lg_fill_calls(calls, NULL);
    for (int64_t j = 0; j < calls->view.cols; j++) {
        calls->fill[j] = isnan(calls->fill[j]) ? 0 : calls->fill[j];
    }
}

typedef enum { ABSENT, SAME, SWAPPED } orientation;

typedef struct {
    lg_bed *bed;
    const char *path;
    lg_marker_model model;
    lg_name_index index;
    bool *is_taken;    /* by the file's marker */
    int64_t *source;   /* by feature: the file's marker, or −1 */
    orientation *turn; /* likewise */
    lassogrid_error *error;
} matching;

static bool is_used(const matching *m, int64_t j) { return !m->model.used || m->model.used[j]; }

/* PLINK writes 0 or a dot for an allele that no sample has. */
static bool is_unknown(const char *allele) { return strchr("0.", allele[0]) && !allele[1]; }

static bool agree(const char *a, const char *b) {
    return is_unknown(a) || is_unknown(b) || strcasecmp(a, b) == 0;
}

static orientation orient(const matching *m, int64_t j, int64_t marker) {
    const lg_alleles *ours = m->model.alleles, *theirs = &m->bed->alleles;
    if (j >= ours->effect.count) {
        return SAME;
    }
    const char *effect = ours->effect.items[j], *other = ours->other.items[j];
    const char *first = theirs->effect.items[marker], *second = theirs->other.items[marker];
    const bool may_be_same = agree(effect, first) && agree(other, second);
    const bool may_be_swapped = agree(effect, second) && agree(other, first);
    const bool is_surely_swapped = (!is_unknown(effect) && strcasecmp(effect, second) == 0) ||
                                   (!is_unknown(other) && strcasecmp(other, first) == 0);
    return may_be_swapped && (is_surely_swapped || !may_be_same) ? SWAPPED
           : may_be_same                                         ? SAME
                                                                 : ABSENT;
}

static bool refuse_alleles(const matching *m, int64_t j, int64_t marker) {
    const lg_alleles *ours = m->model.alleles, *theirs = &m->bed->alleles;
    return lg_refuse(m->error,
                     "%.100s: marker '%.80s' has the alleles %.40s and %.40s, but the model's are "
                     "%.40s and %.40s; if it is on the other strand, flip it first",
                     m->path, m->model.features->items[j], theirs->effect.items[marker],
                     theirs->other.items[marker], ours->effect.items[j], ours->other.items[j]);
}

/* Markers that share a name are told apart by their alleles, and then by their order. Returns one
 * that has other alleles, if none is taken; or −1. */
static int64_t take_marker(matching *m, int64_t j, const char *name) {
    int64_t unlike = -1;
    for (int64_t k = lg_find_name(&m->index, name); k >= 0;
         k = lg_find_name_again(&m->index, name, k)) {
        if (!m->is_taken[k] && (m->turn[j] = orient(m, j, k)) != ABSENT) {
            m->is_taken[m->source[j] = k] = true;
            return -1;
        }
        unlike = m->is_taken[k] ? unlike : k;
    }
    return unlike;
}

/* A SNP that is called 1:99:A:G is 1:99:G:A where its alleles are the other way round. The like of
 * an insertion would be a deletion. */
static bool find_marker(matching *m, int64_t j) {
    enum { ENDING = sizeof ":A:G" - 1 };
    const char *name = m->model.features->items[j];
    m->source[j] = -1;
    const int64_t unlike = take_marker(m, j, name), stem = (int64_t)strlen(name) - ENDING;
    char turned[128];
    if (m->source[j] < 0 && j < m->model.alleles->effect.count && stem > 0 &&
        stem + ENDING < (int64_t)sizeof turned && name[stem] == ':' && name[stem + 2] == ':' &&
        strchr("ACGT", name[stem + 1]) && strchr("ACGT", name[stem + 3])) {
        (void)snprintf(turned, sizeof turned, "%.*s:%c:%c", (int)stem, name, name[stem + 3],
                       name[stem + 1]);
        take_marker(m, j, turned);
    }
    return unlike < 0 || m->source[j] >= 0 || !is_used(m, j) || refuse_alleles(m, j, unlike);
}

/* Two copies and none change places. An absent marker has only missing calls. */
static void recode(const lassogrid_matrix *calls, int64_t j, orientation turn) {
    enum { LOW_BITS = 0x55 };
    uint8_t *bytes = (uint8_t *)lg_address_of(calls, 0, j);
    for (int64_t k = 0; k < calls->col_stride / LG_CALLS_PER_BYTE; k++) {
        const int homozygous = ~(bytes[k] ^ bytes[k] >> 1) & LOW_BITS;
        bytes[k] =
            (uint8_t)(turn == ABSENT ? LOW_BITS * LG_MISSING_CALL : bytes[k] ^ 3 * homozygous);
    }
}

/* A file that has the model's markers as they were is not copied. */
static bool rearrange(const matching *m, lg_strings *notes) {
    lg_held_matrix *calls = &m->bed->calls;
    const int64_t count = m->model.features->count;
    long long swapped = 0, moved = calls->view.cols != count;
    for (int64_t j = 0; j < count; j++) {
        swapped += is_used(m, j) && m->turn[j] == SWAPPED;
        moved += is_used(m, j) && m->source[j] != j;
        m->source[j] = is_used(m, j) ? m->source[j] : -1;
    }
    if (swapped + moved > 0 && !lg_gather_matrix(calls, (lg_lines_wanted){NULL, calls->view.rows},
                                                 (lg_lines_wanted){m->source, count}, m->error)) {
        return false;
    }
    for (int64_t j = 0; j < count; j++) {
        if (is_used(m, j) && m->turn[j] != SAME) {
            recode(&calls->view, j, m->turn[j]);
        }
    }
    return !swapped ||
           lg_strings_add(notes, m->error,
                          "%s: the alleles of %lld marker%s are the other way round, so "
                          "the model's effect alleles are counted",
                          m->path, swapped, lg_plural(swapped));
}

static bool fill(const matching *m, lg_strings *notes) {
    lg_held_matrix *calls = &m->bed->calls;
    const double *means = m->model.means;
    lg_strings lacking = {0};
    bool ok = true;
    lg_fill_calls(calls, m->model.used);
    for (int64_t j = 0; ok && j < calls->view.cols; j++) {
        ok = !isnan(calls->fill[j]) || !(m->model.used || m->turn[j] == ABSENT) ||
             lg_strings_take(&lacking, strdup(m->model.features->items[j]), m->error);
        calls->fill[j] = means ? means[j] : isnan(calls->fill[j]) ? 0 : calls->fill[j];
    }
    const long long count = lacking.count;
    if (ok && count > 0) {
        ok = means
                 ? lg_strings_add(
                       notes, m->error,
                       "%s lacks or has no calls for %lld of the model's markers, which take "
                       "their training means: %s",
                       m->path, count, lg_list_names(&lacking).text)
                 : lg_refuse(
                       m->error,
                       "%.100s lacks or has no calls for %lld of the model's markers: %s (a model "
                       "that is fitted with --missing fill uses their training means)",
                       m->path, count, lg_list_names(&lacking).text);
    }
    lg_strings_free(&lacking);
    return ok;
}

static bool find_markers(matching *m) {
    bool ok = lg_index_names(&m->index, &m->bed->markers, m->error);
    int64_t found = 0;
    for (int64_t j = 0; ok && j < m->model.features->count; j++) {
        ok = find_marker(m, j);
        found += m->source[j] >= 0;
    }
    lg_name_index_free(&m->index);
    return ok && (found > 0 || lg_refuse(m->error, "%.100s has none of the model's features: %s",
                                         m->path, lg_list_names(m->model.features).text));
}

bool lg_match_markers(lg_bed *bed, lg_marker_model model, lg_strings *notes,
                      lassogrid_error *error) {
    const int64_t count = model.features->count;
    matching m = {bed,
                  bed->calls.file.path,
                  model,
                  .is_taken = lg_allocate_zeroed(1, bed->markers.count, sizeof(bool), error),
                  .source = lg_allocate_zeroed(1, count, sizeof(int64_t), error),
                  .turn = lg_allocate_zeroed(1, count, sizeof(orientation), error),
                  .error = error};
    const bool ok = m.is_taken && m.source && m.turn && find_markers(&m) && rearrange(&m, notes) &&
                    fill(&m, notes) &&
                    (model.alleles->effect.count ||
                     lg_strings_add(notes, error,
                                    "the model names no alleles, so those that come first in the "
                                    ".bim of %s are counted",
                                    m.path));
    free(m.is_taken);
    free(m.source);
    free(m.turn);
    lg_strings_free(&bed->markers);
    lg_alleles_free(&bed->alleles);
    return ok && lg_strings_extend(&bed->markers, model.features, error);
}
