/* What the first NEST simulation in the network's configuration says. Nothing else gives the
 * circuit any physiology.
 *
 * A model is given whole or not at all. NEST would put its defaults in the place of whatever is
 * missing, and run another network than BSB's. */
#pragma once

#include "format/json_value.h"
#include "view/view.h"

enum model_state {
    MODEL_NONE,     /* the simulation does not run this set, or there is no simulation */
    MODEL_WHOLE,    /* the only state in which a model has a name and values */
    MODEL_LEFT_OUT, /* the simulation runs the set, in a way that SONATA cannot say */
};

/* A NEST model of a cell or a synapse, or the simulation itself. */
struct model {
    enum model_state state;
    char *name;
    cJSON *params;    /* an object */
    double weight;    /* of one synapse */
    double delay_ms;  /* NaN if the synapse has none */
    GPtrArray *notes; /* sentences that say what is left out, and why */
};

struct model *model_of_type(struct scope *scope, const char *type);
struct model *model_of_tag(struct scope *scope, const char *tag);
/* The same, for the files that only a whole model has. It fails with ENOENT on any other. */
struct model *model_of_pairs(struct scope *scope, const char *tag);
/* Its `params` are those of SONATA's "run". */
struct model *model_of_simulation(struct scope *scope);
void model_free(struct model *model);

typedef struct model Model;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)
