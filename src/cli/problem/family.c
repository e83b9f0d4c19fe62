#include "cli/problem/family.h"

#include "cli/common/command.h"
#include "io/result/format.h"

#define FIELD(name) offsetof(lg_problem_settings, name)

const lg_option lg_family_options[] = {
    {"family", LG_FAMILY_VALUES, LG_OPTION_CHOICE, FIELD(options.family),
     .choices = lg_family_names,
     .help =
         "what the target is: a number (gaussian, default),\none of two classes, a count, one of "
         "several\nclasses, or a time to an event"},
    {"positive-class", "LEVEL", LG_OPTION_TEXT, FIELD(request.positive_class),
     .help = "for binomial: the class whose probability is\nmodelled (default: the later in sorted "
             "order)"},
    {"ties", "efron|breslow", LG_OPTION_CHOICE, FIELD(ties), .choices = lg_ties_names,
     .help = "for cox: how equal times count (default efron)"},
    {0},
};

const lg_option lg_offset_options[] = {
    {"offset", "COLUMN", LG_OPTION_TEXT, FIELD(sides[LG_OFFSET]),
     .help =
         "added to the linear predictor, such as the log of an\nexposure; multinomial takes one "
         "for each class"},
    {0},
};

const lg_option lg_survival_options[] = {
    {"event", "COLUMN", LG_OPTION_TEXT, FIELD(sides[LG_EVENT]),
     .help =
         "for cox: 1 or true where the time is of an event,\nand 0 or false where it is censored"},
    {"start", "COLUMN", LG_OPTION_TEXT, FIELD(sides[LG_START]),
     .help = "for cox: the time after which a row is at risk"},
    {"strata", "COLUMN", LG_OPTION_TEXT, FIELD(sides[LG_STRATA]),
     .help = "for cox: each label has its own baseline hazard"},
    {0},
};

static bool check_option(const char *name, bool is_given, lassogrid_family owner,
                         lassogrid_family family, lassogrid_error *error) {
    return !is_given || family == owner ||
           lg_refuse(error, "--%s is for --family %s, not %s", name, lg_family_names[owner],
                     lg_family_names[family]);
}

bool lg_finish_family(lg_problem_settings *settings, lassogrid_error *error) {
    const lassogrid_family family = settings->request.family = settings->options.family;
    settings->options.ties = settings->ties < 0 ? settings->options.ties : (lassogrid_ties)settings->ties;
    bool ok = check_option("positive-class", settings->request.positive_class, LASSOGRID_BINOMIAL,
                           family, error) &&
              check_option("ties", settings->ties >= 0, LASSOGRID_COX, family, error);
    for (lg_side side = LG_EVENT; ok && side < LG_SIDES; side++) {
        ok = check_option(lg_side_names[side], settings->sides[side], LASSOGRID_COX, family, error);
    }
    /* Left out by mistake, the events would be a feature and no row censored. */
    return ok && (family != LASSOGRID_COX || settings->sides[LG_EVENT] || !settings->request.path ||
                  lg_refuse(error, "--family cox needs --event COLUMN, with 1 for an event and 0 "
                                   "for a censored time; the target is the time"));
}

void lg_note_positive_class(const lg_response *response) {
    if (response->family == LASSOGRID_BINOMIAL && response->classes.count) {
        lg_note("the positive class is '%s', against '%s'", response->classes.items[1],
                response->classes.items[0]);
    }
}
