#include "cli/problem/family.h"

#include "cli/common/command.h"
#include "cli/problem/settings.h"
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

void lg_note_positive_class(const lg_response *response) {
    if (response->family == LASSOGRID_BINOMIAL && response->classes.count) {
        lg_note("the positive class is '%s', against '%s'", response->classes.items[1],
                response->classes.items[0]);
    }
}
