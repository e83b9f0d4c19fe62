#include "io/dataset/encodings.h"
#include "io/common/json.h"

#include <stdlib.h>
#include <string.h>

void lg_encodings_free(lg_encodings *encodings) {
    for (int64_t k = 0; k < encodings->count; k++) {
        free(encodings->items[k].column);
        lg_strings_free(&encodings->items[k].levels);
    }
    free(encodings->items);
    free(encodings->means);
    lg_alleles_free(&encodings->alleles);
    lg_response_free(&encodings->response);
    lg_grouping_free(&encodings->grouping);
    *encodings = (lg_encodings){0};
}

static json_t *describe_encoding(const lg_encoding *encoding) {
    json_t *levels = lg_json_strings(&encoding->levels);
    return json_pack("{s:O, s:o, s:I}", "reference",
                     encoding->has_reference ? json_array_get(levels, 0) : json_null(), "levels",
                     levels, "first_feature", (json_int_t)encoding->first_feature);
}

static json_t *describe_means(const double *means, int64_t features) {
    if (!means) {
        return json_object();
    }
    json_t *list = json_array();
    for (int64_t j = 0; list && j < features; j++) {
        list = lg_json_append(list, json_real(means[j]));
    }
    return json_pack("{s:o}", "means", list);
}

static json_t *describe_genotypes(const lg_encodings *encodings) {
    const lg_alleles *alleles = &encodings->alleles;
    const json_int_t covariates = encodings->covariates;
    return lg_json_merge(covariates ? json_pack("{s:I}", "covariates", covariates) : json_object(),
                         alleles->effect.count
                             ? json_pack("{s:o, s:o}", "effect_alleles",
                                         lg_json_strings(&alleles->effect), "other_alleles",
                                         lg_json_strings(&alleles->other))
                             : json_object());
}

static bool read_genotypes(const json_t *summary, int64_t features, lg_encodings *encodings,
                           lassogrid_error *error) {
    lg_alleles *alleles = &encodings->alleles;
    encodings->covariates = json_integer_value(json_object_get(summary, "covariates"));
    return encodings->covariates >= 0 &&
           (encodings->covariates == 0 || encodings->covariates < features) &&
           lg_json_read_strings(json_object_get(summary, "effect_alleles"), &alleles->effect,
                                error) &&
           lg_json_read_strings(json_object_get(summary, "other_alleles"), &alleles->other,
                                error) &&
           alleles->other.count == alleles->effect.count &&
           (!alleles->effect.count || alleles->effect.count == features - encodings->covariates);
}

json_t *lg_describe_encodings(const lg_encodings *encodings, int64_t features) {
    json_t *columns = json_object();
    for (int64_t k = 0; columns && k < encodings->count; k++) {
        const lg_encoding *encoding = &encodings->items[k];
        columns = lg_json_merge(columns,
                                json_pack("{s:o}", encoding->column, describe_encoding(encoding)));
    }
    const json_int_t numbered = encodings->numbered_columns;
    const lg_index_base base = encodings->index_base;
    json_t *described = json_pack("{s:o, s:o*, s:o*}", "encodings", columns, "numbered_columns",
                                  numbered ? json_integer(numbered) : NULL, "first_index",
                                  base == LG_BASE_UNKNOWN ? NULL : json_integer(base == LG_BASE_1));
    return lg_json_merge(lg_json_merge(described, describe_genotypes(encodings)),
                         describe_means(encodings->means, features));
}

static bool read_means(const json_t *list, int64_t features, double **means,
                       lassogrid_error *error) {
    if (!list) {
        return true;
    }
    bool ok = (int64_t)json_array_size(list) == features &&
              (*means = lg_allocate_zeroed(1, features, sizeof **means, error));
    for (int64_t j = 0; ok && j < features; j++) {
        ok = json_is_number(json_array_get(list, (size_t)j));
        (*means)[j] = json_number_value(json_array_get(list, (size_t)j));
    }
    return ok;
}

static bool read_encoding(const char *column, const json_t *object, lg_encoding *encoding,
                          lassogrid_error *error) {
    const json_t *levels = json_object_get(object, "levels");
    const json_t *first = json_object_get(object, "first_feature");
    *encoding =
        (lg_encoding){strdup(column), .first_feature = json_integer_value(first),
                      .has_reference = json_is_string(json_object_get(object, "reference"))};
    return encoding->column && json_is_integer(first) && json_array_size(levels) > 0 &&
           lg_json_read_strings(levels, &encoding->levels, error);
}

bool lg_read_encodings(const char *folder, const json_t *summary, int64_t features,
                       lg_encodings *encodings, lassogrid_error *error) {
    json_t *columns = json_object_get(summary, "encodings");
    const json_t *base = json_object_get(summary, "first_index");
    *encodings = (lg_encodings){
        lg_allocate_zeroed(1, (int64_t)json_object_size(columns), sizeof(lg_encoding), error),
        .numbered_columns = json_integer_value(json_object_get(summary, "numbered_columns")),
        .index_base = !base                      ? LG_BASE_UNKNOWN
                      : json_integer_value(base) ? LG_BASE_1
                                                 : LG_BASE_0};
    bool ok = encodings->items && encodings->numbered_columns >= 0 &&
              read_means(json_object_get(summary, "means"), features, &encodings->means, error) &&
              read_genotypes(summary, features, encodings, error);
    int64_t taken = 0;
    for (void *at = json_object_iter(columns); ok && at; at = json_object_iter_next(columns, at)) {
        lg_encoding *encoding = &encodings->items[encodings->count++];
        ok = read_encoding(json_object_iter_key(at), json_object_iter_value(at), encoding, error) &&
             encoding->first_feature >= taken &&
             encoding->first_feature <= features - lg_count_indicators(encoding);
        taken = ok ? encoding->first_feature + lg_count_indicators(encoding) : 0;
        ok = ok && (taken <= features - encodings->covariates ||
                    encoding->first_feature >= features - encodings->covariates);
    }
    return ok ? lg_read_response(folder, summary, &encodings->response, error) &&
                    lg_read_grouping(folder, summary, features, &encodings->grouping, error)
              : lg_refuse(error, "%s is damaged: its encodings do not fit its features", folder);
}

bool lg_parse_encodings(const char *folder, const char *text, int64_t features,
                        lg_encodings *encodings, lassogrid_error *error) {
    json_t *summary = json_loads(text, 0, NULL);
    *encodings = (lg_encodings){0};
    const bool ok = summary ? lg_read_encodings(folder, summary, features, encodings, error)
                            : lg_refuse(error, "a level's name is not valid text");
    json_decref(summary);
    return ok;
}
