#include "tasks/packet.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "pieces are little-endian");

/* Fixed here, so that a phase that is added later leaves the bytes as they are. */
enum { PHASES_SAVED = 8 };

bool lg_check_packet(lg_packet *packet, bool fits) {
    return (fits || lg_fail(packet->error, LASSOGRID_INVALID,
                            "a saved piece of work is damaged, or is not from this problem")) &&
           packet->error->status == LASSOGRID_OK;
}

bool lg_serialise(lg_packet *packet, void *items, int64_t count, size_t item_size) {
    const int64_t bytes = count * (int64_t)item_size, end = packet->at + bytes;
    if (!packet->reading && end > packet->size && packet->error->status == LASSOGRID_OK) {
        packet->size = lg_imax(end, 2 * packet->size);
        packet->bytes = lg_reallocate(packet->error, packet->bytes, packet->size, 1);
    }
    if (!lg_check_packet(packet, end <= packet->size)) {
        return false;
    }
    if (bytes > 0) {
        char *place = packet->bytes + packet->at;
        memcpy(packet->reading ? items : place, packet->reading ? place : items, (size_t)bytes);
    }
    packet->at = end;
    return true;
}

bool lg_serialise_count(lg_packet *packet, int64_t *count, int64_t most) {
    return lg_serialise_one(packet, count) &&
           lg_check_packet(packet, *count >= 0 && *count <= most);
}

/* Takes in the rows that were read after the result's own, if they can be rows of it. */
static bool admit_rows(lg_packet *packet, lassogrid_result *result, lg_range rows) {
    const int64_t *start = result->coef_start, end = rows.first + rows.count;
    bool fits = true;
    for (int64_t row = rows.first; row < end; row++) {
        fits &= result->method[row] < LASSOGRID_METHOD_COUNT;
        result->converged[row] = result->gap[row] <= result->tol;
        result->most_nonzeros = lg_imax(result->most_nonzeros, start[row + 1] - start[row]);
    }
    for (int64_t at = start[rows.first]; at < start[end]; at++) {
        fits &= (uint32_t)result->coef_feature[at] <
                (uint32_t)(result->view.n_features * result->outputs);
    }
    result->count = fits ? end : rows.first;
    return lg_check_packet(packet, fits);
}

bool lg_serialise_rows(lg_packet *packet, lassogrid_result *result, lg_range rows) {
    const int64_t room = result->view.n_lambdas;
    if (!lg_serialise_one(packet, &rows.first) ||
        !lg_check_packet(packet, !packet->reading || rows.first == result->count) ||
        !lg_serialise_count(packet, &rows.count, room - rows.first)) {
        return false;
    }
    double *fields[] = {result->lambdas,   result->intercept, result->l1_norm, result->r2,
                        result->objective, result->gap,       result->radii};
    for (size_t i = 0; i < sizeof fields / sizeof *fields - !result->has_radii; i++) {
        const int64_t width = fields[i] == result->intercept ? result->outputs : 1;
        lg_serialise(packet, fields[i] + rows.first * width, rows.count * width, sizeof(double));
    }
    int64_t *start = result->coef_start + rows.first;
    lg_serialise(packet, result->iterations + rows.first, rows.count, sizeof(int64_t));
    lg_serialise(packet, result->method + rows.first, rows.count, sizeof(uint8_t));
    if (!lg_serialise(packet, start + 1, rows.count, sizeof *start)) {
        return false;
    }
    for (int64_t i = 0; packet->reading && i < rows.count; i++) {
        if (!lg_check_packet(packet, start[i] <= start[i + 1])) {
            return false;
        }
    }
    const int64_t entries = start[rows.count] - start[0];
    if (packet->reading && (!lg_check_packet(packet, entries <= packet->size) ||
                            !lg_reserve_coefficients(result, entries, packet->error))) {
        return false;
    }
    return lg_serialise(packet, result->coef_feature + start[0], entries, sizeof(int32_t)) &&
           lg_serialise(packet, result->coef_value + start[0], entries, sizeof(double)) &&
           (!packet->reading || admit_rows(packet, result, rows));
}

static bool serialise_report(lg_packet *packet, lassogrid_report *report) {
    lg_serialise_one(packet, &report->device);
    lg_serialise_one(packet, &report->device_name);
    report->device[sizeof report->device - 1] = '\0';
    report->device_name[sizeof report->device_name - 1] = '\0';
    lg_serialise_one(packet, &report->threads);
    lg_serialise_one(packet, &report->lambda_max);
    lg_serialise(packet, report->seconds, PHASES_SAVED, sizeof(double));
    lg_serialise_one(packet, &report->transfer_seconds);
    return lg_serialise_one(packet, &report->flops);
}

bool lg_serialise_result(lg_packet *packet, lassogrid_result **result, int64_t features) {
    int64_t rows = packet->reading ? 0 : (*result)->count;
    enum { HAS_RADII = 1, HAS_OUTPUTS = 2 };
    int64_t outputs = packet->reading ? 1 : (*result)->outputs;
    uint8_t kind = outputs > 1 ? HAS_OUTPUTS : !packet->reading && (*result)->has_radii;
    double tol = packet->reading ? 0 : (*result)->tol;
    bool done =
        lg_serialise_count(packet, &rows, packet->reading ? packet->size : rows) &&
        lg_serialise_one(packet, &kind) && lg_serialise_one(packet, &tol) &&
        (kind != HAS_OUTPUTS || (lg_serialise_count(packet, &outputs, LASSOGRID_MAX_OUTPUTS) &&
                                 lg_check_packet(packet, outputs > 1)));
    if (packet->reading) {
        *result = done ? lg_new_result(rows, features, tol, packet->error) : NULL;
    }
    lassogrid_result *r = *result;
    if (!r) {
        return false;
    }
    r->has_radii = kind == HAS_RADII;
    done = (!packet->reading || lg_set_outputs(r, outputs, packet->error)) &&
           serialise_report(packet, &r->report) &&
           lg_serialise(packet, r->feature_sd, features, sizeof(double)) &&
           lg_serialise_rows(packet, r, (lg_range){0, rows}) &&
           lg_check_packet(packet, rows > 0 && r->count == rows) &&
           (!packet->reading || lg_seal_result(r, NULL, packet->error));
    if (packet->reading && !done) {
        lassogrid_result_free(r);
        *result = NULL;
    }
    return done;
}
