/* The three sorts of chunks.csv, and the folders in chunks/, out/ and inc/. Those hold their set's
 * rows again, so they are found by name and never listed. */
#include "format/printers/csv.h"
#include "view/generator.h"

/* The first four fields of a row. */
static void put_chunk(GString *out, bsb_chunk chunk)
{
    int16_t xyz[3];
    bsb_chunk_coordinates(chunk, xyz);
    csv_put_integer(out, (int64_t)chunk, ',');
    for (size_t k = 0; k < 3; k++)
        csv_put_integer(out, xyz[k], ',');
}

bool generate_network_chunks(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_chunk_stats *stats = NULL;
    if (!ASK(scope, bsb_network_chunk_stats, &stats))
        return false;
    GString *out = source_add_bytes(source);
    g_string_append(out, "chunk,x,y,z,placed,inc,out\n");
    for (size_t i = 0; i < stats->count; i++) {
        const bsb_chunk_stat *stat = &stats->chunks[i];
        put_chunk(out, stat->chunk);
        csv_put_integer(out, stat->placed, ',');
        csv_put_integer(out, stat->inc, ',');
        csv_put_integer(out, stat->out, '\n');
    }
    return true;
}

bool generate_placed_chunks(struct scope *scope, const struct node *node, struct source *source)
{
    bsb_cells cells = node_cells(node);
    AUTO_RESULT bsb_placement_layout *layout = NULL;
    if (!ASK(scope, bsb_placement_locate, &cells, &layout))
        return false;
    GString *out = source_add_bytes(source);
    g_string_append(out, "chunk,x,y,z,cells\n");
    for (size_t i = 0; i < layout->count; i++) {
        put_chunk(out, layout->chunks[i].chunk);
        csv_put_integer(out, (int64_t)layout->chunks[i].cells, '\n');
    }
    return true;
}

static bool put_local_chunk(struct scope *scope, const char *tag, bsb_chunk chunk, GString *out)
{
    bsb_connections leaving = {.tag = tag, .direction = BSB_OUT, .from = {1, &chunk}};
    bsb_connections entering = {.tag = tag, .direction = BSB_INC, .to = {1, &chunk}};
    uint64_t outputs;
    uint64_t inputs;
    if (!ASK(scope, bsb_connectivity_count, &leaving, &outputs) ||
        !ASK(scope, bsb_connectivity_count, &entering, &inputs))
        return false;
    put_chunk(out, chunk);
    csv_put_integer(out, (int64_t)outputs, ',');
    csv_put_integer(out, (int64_t)inputs, '\n');
    return true;
}

static bsb_chunk chunk_at(const bsb_chunks *chunks, size_t index)
{
    return index < chunks->count ? chunks->ids[index] : UINT64_MAX;
}

bool generate_local_chunks(struct scope *scope, const struct node *node, struct source *source)
{
    AUTO_RESULT bsb_chunks *sending = NULL;
    AUTO_RESULT bsb_chunks *receiving = NULL;
    if (!ASK(scope, bsb_connectivity_local_chunks, node->object, BSB_OUT, &sending) ||
        !ASK(scope, bsb_connectivity_local_chunks, node->object, BSB_INC, &receiving))
        return false;
    GString *out = source_add_bytes(source);
    g_string_append(out, "chunk,x,y,z,out,inc\n");
    for (size_t i = 0, k = 0; i < sending->count || k < receiving->count;) {
        bsb_chunk chunk = MIN(chunk_at(sending, i), chunk_at(receiving, k));
        if (!put_local_chunk(scope, node->object, chunk, out))
            return false;
        i += chunk_at(sending, i) == chunk;
        k += chunk_at(receiving, k) == chunk;
    }
    return true;
}

static bool has_name(const bsb_chunks *chunks, const char *name)
{
    uint64_t id;
    if (!name_is_number(name, &id))
        return false;
    for (size_t i = 0; i < chunks->count; i++)
        if (chunks->ids[i] == id)
            return true;
    return false;
}

bool find_placed_chunk(struct scope *scope, const struct node *directory, const char *name,
                       bool *found)
{
    AUTO_RESULT bsb_chunks *chunks = NULL;
    if (!ASK(scope, bsb_placement_chunks, directory->object, &chunks))
        return false;
    *found = has_name(chunks, name);
    return true;
}

/* Every chunk of chunks.csv has both folders, so that a loop over its rows needs no test. */
bool find_local_chunk(struct scope *scope, const struct node *directory, const char *name,
                      bool *found)
{
    bsb_direction own = directory->direction;
    bsb_direction directions[] = {own, own == BSB_OUT ? BSB_INC : BSB_OUT};
    *found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(directions) && !*found; i++) {
        AUTO_RESULT bsb_chunks *chunks = NULL;
        if (!ASK(scope, bsb_connectivity_local_chunks, directory->object, directions[i], &chunks))
            return false;
        *found = has_name(chunks, name);
    }
    return true;
}

bool generate_chunks_readme(struct scope *scope, const struct node *node, struct source *source)
{
    g_string_append(source_add_bytes(source),
                    "Each chunk in ../chunks.csv has a folder here, named for its first column.\n"
                    "The folders hold the rows of the set again, so they are not listed.\n"
                    "Ask for one by name, in the mount or with bsbfs get.\n");
    return true;
}
