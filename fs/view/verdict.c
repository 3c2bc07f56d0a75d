/* Why an edit is refused, in its writer's terms. The engine finds the flaw. */
#include "view/view.h"

/* The first row that fits counts. */
static const struct refusal {
    const char *kind, *expected; /* NULL fits any; the second is how the text begins */
    const char *harm, *advice;
} refusals[] = {
    {"outside", NULL, "BSB would not find a cell where it lies",
     "bsbfs put --update --renumber moves cells to other chunks, and new cells need no chunk "
     "column"},
    {"morphology", NULL, "BSB would give a cell the wrong morphology",
     "give one to all cells of the set, or to none"},
    {"column", "morphology", "BSB would give a cell the wrong morphology",
     "give one to all cells of the set, or to none"},
    {"column", NULL, "BSB would give values to the wrong cells",
     "save the whole table with bsbfs put --replace, which fills in its gaps"},
    {"branch", NULL, "a synapse would lie on a branch that does not exist",
     "change or remove that connection; -1 stands for no branch"},
    {"point", NULL, "a synapse would lie on a point that does not exist",
     "change or remove that connection; -1 stands for no point"},
    {"type", NULL, "BSB would not load a set whose cell type it does not know",
     "have the type in config.json for as long as a set has it"},
    {"configuration", "one active", "BSB could not open the network",
     "that file is its configuration, so keep it, or write config.json"},
    {"configuration", NULL, "BSB could not open the network", "correct the configuration"},
    {NULL, NULL, "the network would have a fault", "see bsbfs check"},
};

static bool fits(const struct refusal *refusal, const bsb_finding *flaw)
{
    return (!refusal->kind || same(refusal->kind, flaw->kind)) &&
           (!refusal->expected || g_str_has_prefix(flaw->expected, refusal->expected));
}

bool scope_judge(struct scope *scope)
{
    AUTO_RESULT bsb_finding *flaw = NULL;
    if (scope->view->policy.forces)
        return true;
    if (!ASK(scope, bsb_network_judge, &flaw))
        return false;
    if (!flaw)
        return true;
    const struct refusal *refusal = refusals;
    while (!fits(refusal, flaw))
        refusal++;
    /* The configuration's id means nothing to its writer. */
    bool has_place = !same(flaw->kind, "configuration");
    /* For a rename or a removal, programs misread EINVAL. */
    bool is_about_names =
        same(flaw->kind, "type") || g_str_has_prefix(flaw->expected, "one active");
    return fail(is_about_names ? EPERM : EINVAL, "%s (%s%sexpected %s, found %s); %s",
                refusal->harm, has_place ? flaw->path : "", has_place ? ": " : "", flaw->expected,
                flaw->found, refusal->advice);
}
