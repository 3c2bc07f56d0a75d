/* Describes the HDF5 file of one population, whose columns are loaded when they are read. */
#pragma once

#include "view/generator.h"

struct hdf5;

/* A new file has the columns that put all rows into one type and into the group 0. Names are paths
 * below the population's group. Values must last until hdf5_finish. */
struct hdf5 *hdf5_new_nodes(const char *type, uint64_t size);
struct hdf5 *hdf5_new_edges(const char *tag, uint64_t size);
/* A spike report, to which hdf5_add_spikes adds each population. */
struct hdf5 *hdf5_new_report(void);
void hdf5_free(struct hdf5 *file);

typedef struct hdf5 Hdf5;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hdf5, hdf5_free)

/* Columns with a row for each node or edge. Of `rows`, only the functions and their data count. */
void hdf5_add_column(struct hdf5 *file, const char *name, bsb_element element, struct rows rows);
void hdf5_add_constant(struct hdf5 *file, const char *name, bsb_element element, const void *value);
/* An attribute of the group 0 with the same text in every row. */
void hdf5_add_word(struct hdf5 *file, const char *attribute, const char *const *word);

/* `rows.count` pairs of uint64. */
void hdf5_add_ranges(struct hdf5 *file, const char *name, struct rows rows);
void hdf5_add_words(struct hdf5 *file, const char *name, bsb_names words);
void hdf5_add_attribute(struct hdf5 *file, const char *name, const char *key,
                        const char *const *text);
void hdf5_add_link(struct hdf5 *file, const char *name, const char *target);

/* `ids.count` spikes, in the order of their times, which are doubles in milliseconds. */
void hdf5_add_spikes(struct hdf5 *file, const char *type, struct rows ids, struct rows times);

/* Lays the file out, and gives its extents to the source. */
bool hdf5_finish(struct hdf5 *file, struct scope *scope, struct source *source);
