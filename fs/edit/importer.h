/* What import.c shares with the importer of each kind of file. */
#pragma once

#include "edit/import_options.h"
#include "edit/inherited.h"
#include "edit/source_ids.h"
#include "edit/spool.h"
#include "format/readers/sheet.h"
#include "format/readers/swc.h"
#include "view/content.h"

/* Where an appended row went: a cell, or the two ends of a connection. */
struct receipt {
    bsb_chunk chunks[2];
    bsb_location ends[2]; /* with cells as rows of their chunk */
    double xyz[3];
};

struct import {
    const struct importer *importer;
    struct view *view;
    struct node *node;
    struct import_options options;
    struct inherited_metadata *inherited;

    /* What the rows are checked against as they arrive. */
    GPtrArray *keys;
    double chunk_size[3];
    size_t source_column;       /* where the ids of renumbered cells go, or 0 */
    bsb_connectivity_info *set; /* and by end: */
    uint64_t cell_counts[2];
    struct source_ids *source_ids[2];

    /* What has been read. */
    bool has_text;
    struct lines *lines; /* of the sheet or of the SWC reader */
    struct sheet *sheet;
    struct spool spool;
    unsigned morphologies_checked;
    struct swc_reader swc;
    GString *text;
    struct json_scan {
        size_t done;
        long depth;
        bool in_string, escapes;
    } json;
    uint64_t vetted_rows;
    unsigned tried; /* the sorts of suspect that a trial has let pass */

    /* What earlier commits have done. */
    uint64_t stored_rows; /* of the spool */
    bool last_row_is_open;
    struct receipt last_row;
    int backup_fd; /* the file as it was before one of them dropped its rows, or -1 */
};

/* What makes a write worth a trial. Only the commit's own judge refuses it. */
struct suspect {
    unsigned sort; /* bits of the importer's own, or 0 for none */
    uint64_t row;  /* of the spool */
};

struct importer {
    const struct layout *layout; /* for CSV */
    bool (*start)(struct import *import, struct scope *scope);
    bool (*check_row)(struct import *import, double *values);
    /* Among the rows from `first` on. May be NULL. */
    bool (*find_suspect)(struct import *import, uint64_t first, struct suspect *suspect);
    sink_fn *feed; /* for what has no lines */
    bool (*store)(struct import *import, struct scope *scope);
    /* Takes back `last_row`. Rows can be appended where there is such a function. */
    bool (*withdraw)(struct import *import, struct scope *scope);
    bool updates;
};

extern const struct importer cells_importer, connections_importer, swc_importer, points_importer,
    meta_importer, config_importer;

/* config.c: as `feed` and `find_suspect`, for a JSON object. */
bool json_feed(struct import *import, const char *what, const char *bytes, size_t size);
bool json_find_end(struct import *import, uint64_t first, struct suspect *suspect);

/* Gives a morphology this metadata, in either spelling. */
bool meta_store(struct scope *scope, const char *name, const char *text);

/* For an importer that is about to drop what the rest of the text may turn out to keep. */
bool import_back_up(struct import *import);

/* Numbers from 1 the texts that some rows use. */
struct text_numbers {
    GHashTable *numbers;
    GPtrArray *texts;
    GPtrArray *labels;
    GArray *labelsets;
};

void text_numbers_init(struct text_numbers *numbers);
void text_numbers_clear(struct text_numbers *numbers);
/* 0 for NULL, and for an empty text. */
int64_t text_number(struct text_numbers *numbers, const char *text);
/* The texts so far as labels, under those numbers. Call it once. */
bsb_labelsets text_numbers_labelsets(struct text_numbers *numbers);

/* What a row has in a column of texts, or NULL. */
const char *import_text(const struct import *import, const double *row, size_t column);
