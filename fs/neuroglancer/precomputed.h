/* The spelling of Neuroglancer's precomputed format, which is little-endian. */
#pragma once

#include "format/pictures/plot.h"
#include "format/printers/json.h"

#include <inttypes.h>

/* Whether a point has a place, also in single precision. */
bool is_placed(const double xyz[3]);

static inline void put_bytes(GString *out, const void *bytes, size_t size)
{
    g_string_append_len(out, bytes, (gssize)size);
}

/* ---- JSON ---- */

cJSON *json_reals(const double *values, size_t count);
/* As text, since JavaScript's numbers cannot hold all. */
cJSON *json_segment(uint64_t segment);
/* x, y and z in micrometres. */
cJSON *json_dimensions(void);
/* As the fourth, which is called t. */
void dimensions_add_time(cJSON *dimensions, double unit_ms);
/* Appends an empty object to the array. */
cJSON *json_add_object(cJSON *array);

/* ---- Annotations ---- */

enum { MAX_WORDS = 9 };

/* Its coordinates, and then its properties, which all have four bytes. */
struct annotation {
    uint64_t id;
    union {
        float real;
        uint32_t whole;
    } words[MAX_WORDS];
};

/* A point, with a whole number as its first property. */
struct annotation annotation_at(uint64_t id, const double xyz[3], size_t property);

static inline GArray *annotations_new(void)
{
    return g_array_new(false, false, sizeof(struct annotation));
}

/* The viewer may draw only the start of a list, so that must be an even sample. */
void annotations_shuffle(GArray *list);

/* The file of a tile, or of a related segment. Each annotation has so many `words`. */
void annotations_print(GString *out, const GArray *list, size_t words);
/* A file in by_id/. There is one segment for each relationship. */
void annotation_print(GString *out, const struct annotation *annotation, size_t words,
                      const uint64_t *segments, size_t relationships);

/* The info of a source that has no properties, relationships or levels yet. */
cJSON *annotations_describe(const char *type, const struct bounds *bounds);
/* `labels` name the values from 0 on, and may be NULL. */
void annotations_add_property(cJSON *info, const char *id, const char *type,
                              const char *description, const bsb_names *labels);
/* Its folder has the same name. */
void annotations_add_relationship(cJSON *info, const char *id);
/* Its folder is levelN. A tile has about `limit` annotations. */
void annotations_add_level(cJSON *info, const uint32_t tiles[3], const double tile_um[3],
                           uint64_t limit);

#define LEVEL_PREFIX "level"
