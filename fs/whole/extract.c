/* Cells stay in their chunks and in their order, so connections are copied a pair of chunks at a
 * time, and need no sorting. */
#include "whole/extract.h"

#include "edit/cell_columns.h"
#include "edit/source_ids.h"
#include "view/node.h"

#include "format/printers/json.h"
#include "format/readers/json.h"

enum { STEP_ROWS = 1 << 14 };

/* What the source holds is copied, also where we would not make it: a name with a slash, or cells
 * whose morphology is gone. */
enum { COPY_FLAGS = BSB_AS_STORED | BSB_FORCE };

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

static bool copy_chunk(struct job *job, const struct part_type *type, const bsb_chunk_cells *chunk)
{
    int32_t *new_rows = type->rows + chunk->first_id;
    g_autofree uint64_t *rows = allocate(chunk->cells, sizeof *rows);
    g_autofree double *ids = allocate(chunk->cells, sizeof *ids);
    if (!rows || !ids)
        return false;
    size_t kept = 0;
    for (uint64_t i = 0; i < chunk->cells; i++) {
        ids[i] = (double)(chunk->first_id + i);
        if (new_rows[i] != DROPPED) {
            rows[kept] = i;
            new_rows[i] = (int32_t)kept++;
        }
    }
    if (!kept)
        return true;
    g_autoptr(CellColumns) columns = cell_columns_load(job->source, type->name, chunk->chunk);
    if (!columns)
        return false;
    cell_columns_set_key(columns, SOURCE_ID, g_steal_pointer(&ids));
    job->report->cells.kept += kept;
    return cell_columns_append(columns, job->target, chunk->chunk, rows, kept, 0);
}

static bool copy_cells(struct job *job, struct part_type *type)
{
    bool ok = part_load(job->part, type) &&
              ASK(job->target, bsb_placement_create, type->name, COPY_FLAGS);
    for (size_t i = 0; ok && i < type->layout->count; i++)
        ok = copy_chunk(job, type, &type->layout->chunks[i]) &&
             advance(job, type->name, type->layout->chunks[i].cells);
    return ok;
}

/* ---- Connections ---- */

/* The new rows of one chunk's cells. */
struct end {
    const int32_t *rows;
    uint64_t cells;
};

static struct end end_of(const struct part_type *type, bsb_chunk id)
{
    const bsb_chunk_cells *chunk = layout_find_chunk(type->layout, id);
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
    g_autoptr(cJSON) config = json_read(text);
    g_autoptr(cJSON) meta = json_read(info->meta);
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
