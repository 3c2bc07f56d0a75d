#include "wire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPERATIONS = 128 };

bsb_engine *engine;
bsb_handle *handle;
unsigned flags;
const cJSON *request;
cJSON *reply;

static struct {
    const char *name;
    operation *run;
} operations[MAX_OPERATIONS];
static size_t operation_count;

static struct held {
    struct held *next;
    void *memory, *result;
} * held;

void enroll(const char *name, operation *run)
{
    operations[operation_count].name = name;
    operations[operation_count++].run = run;
}

static struct held *hold(void)
{
    struct held *entry = calloc(1, sizeof *entry);
    if (!entry)
        abort();
    entry->next = held;
    return held = entry;
}

void *room(size_t count, size_t size)
{
    return hold()->memory = calloc(count ? count * size : 1, 1);
}

void *result_slot(void)
{
    return &hold()->result;
}

static void release(void)
{
    for (struct held *next; held; held = next) {
        next = held->next;
        free(held->memory);
        bsb_free(held->result);
        free(held);
    }
}

const cJSON *item_of(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

const char *text_of(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(item_of(object, key));
}

int64_t number_of(const cJSON *object, const char *key)
{
    const cJSON *item = item_of(object, key);
    return item ? (int64_t)item->valuedouble : 0;
}

static int nibble(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

void *array_of(const cJSON *object, const char *key, size_t item_size, size_t *count)
{
    const char *hex = text_of(object, key);
    size_t size = hex ? strlen(hex) / 2 : 0;
    unsigned char *bytes = hex ? room(size, 1) : NULL;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(nibble(hex[2 * i]) << 4 | nibble(hex[2 * i + 1]));
    if (count)
        *count = size / item_size;
    return bytes;
}

bsb_names names_of(const cJSON *object, const char *key)
{
    const cJSON *list = item_of(object, key);
    const char **names = list ? room((size_t)cJSON_GetArraySize(list), sizeof *names) : NULL;
    size_t count = 0;
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        names[count++] = item->valuestring;
    return (bsb_names){count, names};
}

bsb_chunks chunks_of(const cJSON *object, const char *key)
{
    bsb_chunks chunks;
    chunks.ids = array_of(object, key, sizeof *chunks.ids, &chunks.count);
    return chunks;
}

bsb_labelsets labelsets_of(const cJSON *object, const char *key)
{
    const cJSON *map = item_of(object, key);
    bsb_labelset *sets = room((size_t)cJSON_GetArraySize(map), sizeof *sets);
    size_t count = 0;
    for (const cJSON *item = map ? map->child : NULL; item; item = item->next)
        sets[count++] =
            (bsb_labelset){strtoll(item->string, NULL, 10), names_of(map, item->string)};
    return (bsb_labelsets){count, sets};
}

bsb_cells *cells_of(const cJSON *object)
{
    bsb_cells *cells = object ? room(1, sizeof *cells) : NULL;
    if (cells)
        *cells = (bsb_cells){text_of(object, "type"), chunks_of(object, "chunks"),
                             names_of(object, "having")};
    return cells;
}

void put_text(const char *key, const char *text)
{
    cJSON_AddItemToObject(reply, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void put_number(const char *key, double number)
{
    cJSON_AddNumberToObject(reply, key, number);
}

void put_array(const char *key, const void *items, size_t count, size_t item_size)
{
    const unsigned char *bytes = items;
    char *hex = room(2 * count * item_size + 1, 1);
    for (size_t i = 0; i < count * item_size; i++) {
        hex[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        hex[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    put_text(key, hex);
}

static cJSON *list_of(const bsb_names *names)
{
    return names->count ? cJSON_CreateStringArray(names->names, (int)names->count)
                        : cJSON_CreateArray();
}

void put_names(const char *key, const bsb_names *names)
{
    cJSON_AddItemToObject(reply, key, list_of(names));
}

void put_labelsets(const char *key, const bsb_labelsets *sets)
{
    cJSON *map = cJSON_AddObjectToObject(reply, key);
    for (size_t i = 0; i < sets->count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%jd", (intmax_t)sets->sets[i].key);
        cJSON_AddItemToObject(map, number, list_of(&sets->sets[i].labels));
    }
}

bsb_status give_text(bsb_status status, char **text)
{
    if (status == BSB_OK)
        put_text("value", *text);
    return status;
}

bsb_status give_names(bsb_status status, bsb_names **names)
{
    if (status == BSB_OK)
        put_names("value", *names);
    return status;
}

bsb_status give_chunks(bsb_status status, bsb_chunks **chunks)
{
    return status ? status
                  : give_array(status, (*chunks)->ids, (*chunks)->count, sizeof(bsb_chunk));
}

bsb_status give_truth(bsb_status status, const bool *truth)
{
    if (status == BSB_OK)
        cJSON_AddBoolToObject(reply, "value", *truth);
    return status;
}

bsb_status give_count(bsb_status status, const uint64_t *count)
{
    if (status == BSB_OK)
        put_number("value", (double)*count);
    return status;
}

bsb_status give_array(bsb_status status, const void *items, size_t count, size_t item_size)
{
    if (status == BSB_OK)
        put_array("value", items, count, item_size);
    return status;
}

static bsb_status dispatch(void)
{
    bsb_handle **chosen = array_of(request, "handle", 1, NULL);
    handle = chosen ? *chosen : NULL;
    flags = (unsigned)NUMBER("flags");
    for (size_t i = 0; i < operation_count; i++)
        if (strcmp(operations[i].name, TEXT("op")) == 0)
            return operations[i].run();
    fprintf(stderr, "drive: there is no operation %s\n", TEXT("op"));
    exit(2);
}

int main(void)
{
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        cJSON *parsed = cJSON_Parse(line);
        request = parsed;
        reply = cJSON_CreateObject();
        cJSON_AddArrayToObject(reply, "warnings");
        bsb_status status = dispatch();
        put_number("status", status);
        put_text("message", status ? bsb_error_message() : NULL);
        char *text = cJSON_PrintUnformatted(reply);
        puts(text);
        fflush(stdout);
        cJSON_free(text);
        cJSON_Delete(reply);
        cJSON_Delete(parsed);
        release();
    }
    free(line);
    bsb_engine_close(engine);
    return 0;
}
