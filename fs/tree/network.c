/* The files about the whole network, and about the daemon. */
#include "format/printers/json.h"
#include "tree/chunk_size.h"
#include "view/generator.h"

enum { STATS_BYTES = 384 };

/* A damaged set has no count, which must not hide the others'. */
static bool add_counts(struct scope *scope, cJSON *counts, const bsb_names *names, bool cells)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->names[i];
        uint64_t count;
        bool ok = cells
                      ? ASK(scope, bsb_placement_count, &(bsb_cells){.type = name}, &count)
                      : ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = name}, &count);
        if (!ok)
            view_log(scope->view, "info.json", "%s", failure_current()->message);
        if (!ok && !failed_with(EIO) && !failed_with(ENOENT))
            return false;
        cJSON_AddItemToObject(counts, name, ok ? json_integer((int64_t)count) : cJSON_CreateNull());
    }
    return true;
}

bool generate_network_info(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_network_info *info = NULL;
    AUTO_RESULT bsb_names *types = NULL;
    AUTO_RESULT bsb_names *tags = NULL;
    if (!ASK(scope, bsb_network_describe, &info) || !ASK(scope, bsb_placement_list, &types) ||
        !ASK(scope, bsb_connectivity_list, &tags))
        return false;
    g_autoptr(cJSON) json = cJSON_CreateObject();
    cJSON_AddItemToObject(json, "bsb_version", json_text(info->bsb_version));
    cJSON_AddItemToObject(json, "bsb_hdf5_version", json_text(info->bsb_hdf5_version));
    cJSON_AddItemToObject(json, "chunk_size", json_chunk_size(info));
    if (!add_counts(scope, cJSON_AddObjectToObject(json, "cells"), types, true) ||
        !add_counts(scope, cJSON_AddObjectToObject(json, "connections"), tags, false))
        return false;
    json_print(source_add_bytes(source), json);
    return true;
}

bool generate_stats(struct scope *scope, const struct node *node, struct source *source)
{
    struct view *view = scope->view;
    const struct {
        const char *name;
        uint64_t value;
    } counters[] = {
        {"file_opens", bsb_engine_counter(view->engine, BSB_COUNT_FILE_OPENS)},
        {"read_scopes", bsb_engine_counter(view->engine, BSB_COUNT_READ_LOCKS)},
        {"write_scopes", bsb_engine_counter(view->engine, BSB_COUNT_WRITE_LOCKS)},
        {"commits", bsb_engine_counter(view->engine, BSB_COUNT_COMMITS)},
        {"lock_wait_ms", bsb_engine_counter(view->engine, BSB_COUNT_LOCK_WAIT_US) / 1000},
        {"requests", view->requests},
        {"bytes_read", view->bytes_read},
        {"cache_bytes",
         cache_bytes(view->cache) + cache_bytes(view->texts) + cache_bytes(view->memos)},
    };
    g_autoptr(cJSON) json = cJSON_CreateObject();
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        cJSON_AddItemToObject(json, counters[i].name, json_integer((int64_t)counters[i].value));
    GString *out = source_add_bytes(source);
    json_print(out, json);
    /* Looking at the counters changes them, and the size must stay what stat has said. */
    while (out->len < STATS_BYTES)
        g_string_insert_c(out, (gssize)out->len - 1, ' ');
    source->mtime_ns = view->mtime_ns;
    return true;
}

bool generate_error_log(struct scope *scope, const struct node *node, struct source *source)
{
    source->mtime_ns = scope->view->mtime_ns;
    LOCKED(scope->view);
    GString *out = source_add_bytes(source);
    for (const GList *line = scope->view->log.head; line; line = line->next)
        g_string_append_printf(out, "%s\n", (char *)line->data);
    return true;
}
