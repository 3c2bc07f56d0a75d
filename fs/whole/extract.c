/* Cells stay in their chunks and in their order, so connections are copied a pair of chunks at a
 * time, and need no sorting. */
#include "whole/extract.h"

#include "format/json.h"

enum { STEP_ROWS = 1 << 14 };

/* What the source holds is copied, also where we would not make it: a name with a slash, or cells
 * whose morphology is gone. */
enum { COPY_FLAGS = BSB_AS_STORED | BSB_FORCE };

static const char source_id[] = "source_id";

struct job {
    struct part *part;
    struct scope *source, *target;
    const char *path; /* of the target */
    struct extraction *report;
    uint64_t done, total; /* cells and connections */
};

static bool advance(struct job *job, const char *step, uint64_t rows)
{
    job->done += rows;
    return part_progress(job->part, step, job->done, job->total);
}

/* ---- Cells ---- */

struct cut {
    struct scope *source;
    bsb_cells cells;
    uint64_t count, kept;
    const int32_t *rows;
    GPtrArray *memory;
};

static void *cut_allocate(const struct cut *cut, uint64_t width)
{
    void *values = allocate(cut->count, width * sizeof(double));
    g_ptr_array_add(cut->memory, values);
    return values;
}

static bool read_column(const struct cut *cut, bsb_column kind, const char *key, void *values)
{
    const bsb_cells *cells = &cut->cells;
    switch (kind) {
    case BSB_POSITION:
        return ASK(cut->source, bsb_placement_read_positions, cells, 0, cut->count, values);
    case BSB_ROTATION:
        return ASK(cut->source, bsb_placement_read_rotations, cells, 0, cut->count, values);
    case BSB_MORPHOLOGY:
        return ASK(cut->source, bsb_placement_read_morphologies, cells, 0, cut->count, values);
    case BSB_LABELS:
        return ASK(cut->source, bsb_placement_read_labels, cells, 0, cut->count, values);
    default:
        return ASK(cut->source, bsb_placement_read_additional, cells, key, 0, cut->count, values);
    }
}

/* The values of the cells that stay. There are none if the chunk does not store the column. */
static bool cut_column(const struct cut *cut, bsb_column kind, bsb_additional *column)
{
    AUTO_RESULT bsb_column_info *info = NULL;
    if (!ASK(cut->source, bsb_placement_describe, &cut->cells, kind, column->key, &info))
        return false;
    column->shape = info->shape;
    if (!info->stored_rows)
        return true;
    double *values = cut_allocate(cut, info->width);
    if (!values || !read_column(cut, kind, column->key, values))
        return false;
    for (uint64_t i = 0; i < cut->count; i++)
        if (cut->rows[i] != DROPPED)
            memmove(values + (uint64_t)cut->rows[i] * info->width, values + i * info->width,
                    info->width * sizeof *values);
    column->data = (bsb_floats){cut->kept, values};
    return true;
}

static bsb_integers integers_of(bsb_floats column)
{
    return (bsb_integers){column.rows, (const int64_t *)column.values};
}

static bool copy_chunk(struct job *job, const struct part_type *type, const bsb_chunk_cells *chunk,
                       const bsb_names *keys, const bsb_labelsets *sets)
{
    int32_t *rows = type->rows + chunk->first_id;
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    struct cut cut = {
        job->source, {type->name, .chunks = {1, &chunk->chunk}}, chunk->cells, 0, rows, memory};
    double *ids = cut_allocate(&cut, 1);
    for (uint64_t i = 0; ids && i < cut.count; i++) {
        if (rows[i] != DROPPED) {
            ids[cut.kept] = (double)(chunk->first_id + i);
            rows[i] = (int32_t)cut.kept++;
        }
    }
    if (!ids || !cut.kept)
        return ids;
    bsb_additional fixed[BSB_ADDITIONAL] = {0};
    g_autofree bsb_additional *additional = g_new0(bsb_additional, keys->count + 1);
    additional[0] = (bsb_additional){source_id, .data = {cut.kept, ids}};
    size_t used = 1;
    AUTO_RESULT bsb_names *names = NULL;
    bool ok = ASK(job->source, bsb_placement_morphologies, &cut.cells, &names);
    for (bsb_column kind = BSB_POSITION; ok && kind < BSB_ADDITIONAL; kind++)
        ok = cut_column(&cut, kind, &fixed[kind]);
    for (size_t i = 0; ok && i < keys->count; i++) {
        additional[used].key = keys->names[i];
        ok = same(keys->names[i], source_id) || cut_column(&cut, BSB_ADDITIONAL, &additional[used]);
        used += additional[used].data.values != NULL;
    }
    if (!ok)
        return false;
    bsb_batch batch = {
        .chunk = chunk->chunk,
        .entities = fixed[BSB_POSITION].data.values ? 0 : cut.kept,
        .positions = fixed[BSB_POSITION].data,
        .rotations = fixed[BSB_ROTATION].data,
        .labels = integers_of(fixed[BSB_LABELS].data),
        .labelsets = *sets,
        .additional_count = used,
        .additional = additional,
    };
    /* An append would make up rotations for cells that have a morphology and none. */
    bsb_batch shapes = {.chunk = chunk->chunk,
                        .morphologies = integers_of(fixed[BSB_MORPHOLOGY].data),
                        .morphology_names = *names};
    job->report->cells.kept += cut.kept;
    return ASK(job->target, bsb_placement_append, type->name, &batch, COPY_FLAGS) &&
           (!shapes.morphologies.values ||
            ASK(job->target, bsb_placement_update, type->name, &shapes, COPY_FLAGS));
}

static bool copy_cells(struct job *job, struct part_type *type)
{
    AUTO_RESULT bsb_names *keys = NULL;
    AUTO_RESULT bsb_labelsets *sets = NULL;
    bool ok = part_load(job->part, type) &&
              ASK(job->source, bsb_placement_keys, type->name, &keys) &&
              ASK(job->source, bsb_placement_labelsets, type->name, &sets) &&
              ASK(job->target, bsb_placement_create, type->name, COPY_FLAGS);
    for (size_t i = 0; ok && i < type->layout->count; i++)
        ok = copy_chunk(job, type, &type->layout->chunks[i], keys, sets) &&
             advance(job, type->name, type->layout->chunks[i].cells);
    return ok;
}

/* ---- Connections ---- */

/* The new rows of one chunk's cells. */
struct end {
    const int32_t *rows;
    uint64_t cells;
};

static int compare_chunk(const void *key, const void *item)
{
    bsb_chunk wanted = *(const bsb_chunk *)key;
    bsb_chunk chunk = ((const bsb_chunk_cells *)item)->chunk;
    return (wanted > chunk) - (wanted < chunk);
}

static struct end end_of(const struct part_type *type, bsb_chunk id)
{
    const bsb_chunk_cells *chunk =
        bsearch(&id, type->layout->chunks, type->layout->count, sizeof *chunk, compare_chunk);
    return chunk ? (struct end){type->rows + chunk->first_id, chunk->cells} : (struct end){0};
}

static bool copy_block(struct job *job, const bsb_connections *selection, const bsb_block *block,
                       struct end from, struct end to, bsb_location *pre)
{
    bsb_location *post = pre + STEP_ROWS;
    for (uint64_t done = 0; done < block->rows; done += STEP_ROWS) {
        size_t step = MIN(block->rows - done, STEP_ROWS);
        size_t kept = 0;
        if (!ASK(job->source, bsb_connectivity_read, selection, block->first + done, step, pre,
                 post))
            return false;
        for (size_t i = 0; i < step; i++) {
            if ((uint64_t)pre[i].cell >= from.cells || (uint64_t)post[i].cell >= to.cells) {
                job->report->dangling++;
                continue;
            }
            pre[kept] = (bsb_location){from.rows[pre[i].cell], pre[i].branch, pre[i].point};
            post[kept] = (bsb_location){to.rows[post[i].cell], post[i].branch, post[i].point};
            kept += pre[kept].cell != DROPPED && post[kept].cell != DROPPED;
        }
        job->report->connections.kept += kept;
        if (!ASK(job->target, bsb_connect_chunks, selection->tag, block->pre, block->post,
                 (bsb_locations){kept, pre}, (bsb_locations){kept, post}, 0) ||
            !advance(job, selection->tag, step))
            return false;
    }
    return true;
}

/* Both are NULL unless the part has both types of the set. */
static bool find_ends(struct job *job, const char *tag, const struct part_type *ends[2])
{
    AUTO_RESULT bsb_connectivity_info *info = NULL;
    if (!ASK(job->source, bsb_connectivity_describe, tag, &info))
        return false;
    ends[0] = part_find(job->part, info->pre);
    ends[1] = part_find(job->part, info->post);
    if (!ends[0] || !ends[1] || !ends[0]->is_kept || !ends[1]->is_kept)
        ends[0] = ends[1] = NULL;
    return true;
}

static bool copy_connections(struct job *job, const char *tag)
{
    const struct part_type *ends[2];
    bsb_connections selection = {tag, .numbering = BSB_CHUNK_IDS};
    AUTO_RESULT bsb_blocks *blocks = NULL;
    if (!find_ends(job, tag, ends))
        return false;
    if (!ends[0])
        return true;
    g_autofree bsb_location *room = g_new(bsb_location, (size_t)2 * STEP_ROWS);
    bool ok =
        ASK(job->source, bsb_connectivity_blocks, &selection, &blocks) &&
        ASK(job->target, bsb_connectivity_create, tag, ends[0]->name, ends[1]->name, COPY_FLAGS);
    for (size_t i = 0; ok && i < blocks->count; i++) {
        const bsb_block *block = &blocks->blocks[i];
        ok = copy_block(job, &selection, block, end_of(ends[0], block->pre),
                        end_of(ends[1], block->post), room);
    }
    return ok;
}

/* ---- What is copied whole ---- */

static bool copy_morphology(struct job *job, const char *name)
{
    AUTO_RESULT bsb_morphology *morphology = NULL;
    AUTO_RESULT char *meta = NULL;
    return advance(job, name, 0) && ASK(job->source, bsb_morphology_load, name, &morphology) &&
           ASK(job->source, bsb_morphology_meta, name, &meta) &&
           ASK(job->target, bsb_morphology_save, name, morphology, meta, COPY_FLAGS);
}

struct reading {
    struct job *job;
    const char *id;
};

static bsb_status read_file(uint64_t offset, size_t size, void *bytes, void *user)
{
    const struct reading *reading = user;
    const struct scope *source = reading->job->source;
    return advance(reading->job, reading->id, 0)
               ? bsb_file_read(source->engine, source->handle, reading->id, offset, size, bytes)
               : bsb_error_set(BSB_EINTR, failure_current()->message);
}

/* Gives the key this one value. Python would take the last of several. */
static void set_member(cJSON *object, const char *key, cJSON *value)
{
    while (cJSON_GetObjectItemCaseSensitive(object, key))
        cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

/* BSB compiles into `storage.root`, and clears what is there. */
static void name_target(cJSON *config, const char *path)
{
    if (!cJSON_GetObjectItemCaseSensitive(config, "storage"))
        cJSON_AddStringToObject(cJSON_AddObjectToObject(config, "storage"), "engine", "hdf5");
    for (cJSON *member = config->child; member; member = member->next)
        if (same(member->string, "storage") && cJSON_IsObject(member))
            set_member(member, "root", json_text(path));
}

/* BSB's sync_config would read the source's configuration again from the `path` in the metadata. */
static bool copy_config(struct job *job, const char *id, const bsb_file_info *info,
                        bsb_file_attributes attributes)
{
    g_autofree char *text = allocate(info->size + 1, 1);
    if (!text || !ASK(job->source, bsb_file_read, id, 0, info->size, text))
        return false;
    g_autoptr(cJSON) config = json_exact(text);
    g_autoptr(cJSON) meta = json_exact(info->meta);
    if (!cJSON_IsObject(config) || !cJSON_IsObject(meta))
        return fail(EINVAL, "the configuration of the source is not a JSON object");
    name_target(config, job->path);
    if (cJSON_GetObjectItemCaseSensitive(meta, "path"))
        set_member(meta, "path", cJSON_CreateNull());
    g_autoptr(GString) config_text = g_string_new(NULL);
    g_autoptr(GString) meta_text = g_string_new(NULL);
    json_print(config_text, config);
    json_print_line(meta_text, meta);
    attributes.meta = meta_text->str;
    attributes.encoding = "utf-8";
    return ASK(job->target, bsb_file_store, id,
               &(bsb_content){config_text->len, .bytes = config_text->str}, &attributes, COPY_FLAGS,
               NULL);
}

static bool copy_file(struct job *job, const char *id)
{
    AUTO_RESULT bsb_file_info *info = NULL;
    if (!ASK(job->source, bsb_file_describe, id, &info))
        return false;
    bsb_file_attributes attributes = {info->meta,           info->encoding,
                                      .has_mtime = true,    .has_mode = info->mode >= 0,
                                      .mtime = info->mtime, .mode = info->mode};
    if (info->active)
        return copy_config(job, id, info, attributes);
    return ASK(job->target, bsb_file_store, id,
               &(bsb_content){info->size, .source = read_file, .user = &(struct reading){job, id}},
               &attributes, COPY_FLAGS, NULL);
}

/* The cells and the connections are still the work of that BSB. */
static bool copy_bsb_version(struct job *job)
{
    AUTO_RESULT bsb_network_info *info = NULL;
    return ASK(job->source, bsb_network_describe, &info) &&
           (!info->bsb_version ||
            ASK(job->target, bsb_network_set_attribute, "bsb_version", info->bsb_version, 0));
}

/* ---- All of it ---- */

static bool count_rows(struct job *job, const bsb_names *tags)
{
    uint64_t count;
    for (size_t i = 0; i < job->part->names->count; i++) {
        const struct part_type *type = &job->part->types[i];
        if (!ASK(job->source, bsb_placement_count, &(bsb_cells){.type = type->name}, &count))
            return false;
        job->report->cells.total += count;
        job->total += type->is_kept ? count : 0;
    }
    for (size_t i = 0; i < tags->count; i++) {
        const struct part_type *ends[2];
        if (!find_ends(job, tags->names[i], ends) ||
            !ASK(job->source, bsb_connectivity_count, &(bsb_connections){.tag = tags->names[i]},
                 &count))
            return false;
        job->report->connections.total += count;
        job->total += ends[0] ? count : 0;
    }
    return true;
}

static bool copy_each(struct job *job, const bsb_names *names,
                      bool (*copy)(struct job *job, const char *name))
{
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = copy(job, names->names[i]);
    return ok;
}

bool extract(struct part *part, struct scope *target, const char *path, struct extraction *report)
{
    struct job job = {part, part->source, target, path, .report = report};
    AUTO_RESULT bsb_names *tags = NULL;
    AUTO_RESULT bsb_names *morphologies = NULL;
    AUTO_RESULT bsb_names *files = NULL;
    *report = (struct extraction){0};
    bool ok = ASK(job.source, bsb_connectivity_list, &tags) && count_rows(&job, tags) &&
              ASK(job.source, bsb_morphology_list_as_saved, &morphologies) &&
              ASK(job.source, bsb_file_list, &files) && copy_each(&job, files, copy_file) &&
              copy_each(&job, morphologies, copy_morphology) && copy_bsb_version(&job);
    for (size_t i = 0; ok && i < part->names->count; i++)
        ok = !part->types[i].is_kept || copy_cells(&job, &part->types[i]);
    return ok && copy_each(&job, tags, copy_connections);
}
