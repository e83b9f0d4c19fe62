#include "cli/apply/choice.h"

#include "io/common/numbers.h"

#include <float.h>
#include <strings.h>

/* The row whose key is nearest to `key` on one side (+1 above, −1 below) or equal to it, or −1. */
static int64_t neighbour(const lg_saved_result *result, double key, int side) {
    const double *keys = result->columns[LG_SAVED_KEY];
    int64_t best = -1;
    for (int64_t i = 0; i < result->models.n_lambdas; i++) {
        if (side * keys[i] >= side * key && (best < 0 || side * keys[i] < side * keys[best])) {
            best = i;
        }
    }
    return best;
}

/* Rounded to the 4 digits of a summary, or to more. */
static bool prints_as(double value, double key) {
    bool same = false;
    for (int digits = 4; digits <= DBL_DIG; digits++) {
        char text[LG_NUMBER_SIZE];
        double rounded = 0;
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        same |= lg_parse_real(text, &rounded) && rounded == key;
    }
    return same;
}

static bool find_key(const lg_saved_result *result, double key, int64_t *row,
                     lassogrid_error *error) {
    const double *keys = result->columns[LG_SAVED_KEY];
    const int64_t above = neighbour(result, key, 1), below = neighbour(result, key, -1);
    const bool between = above >= 0 && below >= 0;
    *row = lg_imax(above, below);
    if (between) {
        *row = keys[above] - key <= key - keys[below] ? above : below;
    }
    if (lg_is_same_key(keys[*row], key)) {
        return true;
    }
    for (lg_choice choice = 0; choice < LG_CHOICES;
         choice++) { /* on a fine grid several print alike */
        if (result->choices[choice] >= 0 && prints_as(keys[result->choices[choice]], key)) {
            *row = result->choices[choice];
            return true;
        }
    }
    if (prints_as(keys[*row], key)) {
        return true;
    }
    if (between) {
        return lg_refuse(error, "%s %s is not on the grid of %s; its neighbours are %s and %s",
                         result->key, lg_exact(key).text, result->path.text,
                         lg_exact(keys[above]).text, lg_exact(keys[below]).text);
    }
    return lg_refuse(error, "%s %s is not on the grid of %s, which ends at %s", result->key,
                     lg_exact(key).text, result->path.text, lg_exact(keys[*row]).text);
}

static bool find_choice(const lg_saved_result *result, lg_choice choice, int64_t *row,
                        lassogrid_error *error) {
    *row = result->choices[choice];
    const char *why = choice == LG_AT_MIN || choice == LG_AT_1SE
                          ? "that comes from cv, or from fit with --validation"
                      : result->no_criteria ? result->no_criteria
                                            : "solve it again with --criteria";
    return *row >= 0 || lg_refuse(error, "%s has no choice %s: %s", result->path.text,
                                  lg_choice_names[choice], why);
}

static lg_exit ask_for_choice(const lg_saved_result *result, lassogrid_error *error) {
    char names[LG_CHOICES * sizeof "min, or "] = "";
    int used = 0;
    for (lg_choice choice = 0; choice < LG_CHOICES; choice++) {
        if (result->choices[choice] >= 0) {
            used += snprintf(names + used, sizeof names - (size_t)used, "%s, ",
                             lg_choice_names[choice]);
        }
    }
    const int64_t rows = result->models.n_lambdas;
    return lg_wrong_usage(
        error, "--at must give %s%sone of the %lld values of %s in %s/" LG_PATH_FILE ", such as %s",
        names, used ? "or " : "", (long long)rows, result->key, result->path.text,
        lg_exact(result->columns[LG_SAVED_KEY][rows / 2]).text);
}

lg_exit lg_choose_row(const lg_saved_result *result, const char *at, int64_t *row,
                      lassogrid_error *error) {
    if (!at) {
        *row = lg_imax(result->choices[LG_AT_MIN], 0);
        return result->choices[LG_AT_MIN] >= 0 || result->models.n_lambdas == 1
                   ? LG_EXIT_DONE
                   : ask_for_choice(result, error);
    }
    for (lg_choice choice = 0; choice < LG_CHOICES; choice++) {
        if (strcasecmp(at, lg_choice_names[choice]) == 0) {
            return lg_exit_for(find_choice(result, choice, row, error));
        }
    }
    double key = 0;
    if (!lg_parse_real(at, &key)) {
        return ask_for_choice(result, error);
    }
    return lg_exit_for(find_key(result, key, row, error));
}

bool lg_check_kept_choice(const lg_saved_result *result, const char *at, lassogrid_error *error) {
    if (!at || strcasecmp(at, result->keep) == 0) {
        return true;
    }
    double key = 0;
    bool is_same = lg_parse_real(at, &key);
    for (int64_t i = 0; is_same && i < result->models.n_lambdas; i++) {
        const double own = result->columns[LG_SAVED_KEY][i];
        is_same = lg_is_same_key(own, key) || prints_as(own, key);
    }
    return is_same ||
           lg_refuse(error,
                     "%s keeps the %.20s model of each target, and not that at %.60s; leave out "
                     "--at, or solve it again with another --keep",
                     result->path.text, result->keep, at);
}
