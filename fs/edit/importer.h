/* What import.c shares with the importer of each kind of file. */
#pragma once

#include "edit/import.h"
#include "edit/spool.h"
#include "format/columns.h"
#include "format/swc.h"

struct import {
    const struct importer *importer;
    struct view *view;
    struct node *node, *missing;
    bool append, has_text;
    enum progress progress;
    struct legacy *legacy;
    struct lines *lines; /* of the sheet or of the SWC reader */

    struct sheet *sheet;
    struct spool spool;
    uint64_t stored_rows; /* of the spool */
    GPtrArray *keys;

    /* What the rows are checked against as they arrive. */
    double chunk_size[3];
    unsigned morphologies_checked;
    uint64_t cell_counts[2];

    struct swc_reader swc;
    GString *text;
};

struct importer {
    const struct layout *layout; /* for CSV */
    bool (*start)(struct import *import, struct visit *visit);
    bool (*check_row)(struct import *import, double *values);
    sink_fn *feed; /* for what has no lines */
    bool (*store)(struct import *import, struct visit *visit);
};

extern const struct importer cells_importer, connections_importer, swc_importer, points_importer,
    config_importer;

/* The active configuration, for cJSON_Delete. `*config` is NULL if there is none. */
struct cJSON;
bool config_peek(struct visit *visit, struct cJSON **config);

/* cells_store.c */
bool cells_store(struct import *import, struct visit *visit);

/* Numbers from 1 the texts of a column that some rows use. */
struct text_numbers {
    const struct column *column;
    GHashTable *numbers;
    GPtrArray *texts;
    GPtrArray *labels;
    GArray *labelsets;
};

void text_numbers_init(struct text_numbers *numbers, const struct column *column);
void text_numbers_clear(struct text_numbers *numbers);
/* 0 for a row without a text. */
int64_t text_number(struct text_numbers *numbers, double value);
/* The texts so far as labels, under those numbers. Call it once. */
bsb_labelsets text_numbers_labelsets(struct text_numbers *numbers);
