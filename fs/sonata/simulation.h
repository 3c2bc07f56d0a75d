/* What the first NEST simulation in the network's configuration says, as far as SONATA can say it.
 * Nothing else gives the circuit any physiology. */
#pragma once

#include "format/json.h"
#include "view/view.h"

/* The one word that both NEST and bmtk take. */
#define NEST_MODEL_TYPE "point_neuron"

/* A NEST model of a cell or a synapse, or the simulation itself. */
struct model {
    char *name;    /* NULL if there is none */
    cJSON *params; /* an object */
    double weight; /* of a synapse. This and the next are NaN if they are not given. */
    double delay_ms;
    GPtrArray *notes; /* a sentence for each thing that is left out */
};

struct model *model_of_type(struct scope *scope, const char *type);
struct model *model_of_tag(struct scope *scope, const char *tag);
/* Its `params` are those of SONATA's "run". */
struct model *model_of_simulation(struct scope *scope);
void model_free(struct model *model);

typedef struct model Model;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)
