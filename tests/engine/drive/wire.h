/* The driver reads one JSON request from each line, makes the call that it names, and prints the
 * reply. Arrays of numbers and bytes travel as hexadecimal text, so that they stay exact. */
#pragma once

#include <bsbstore.h>
#include <cJSON.h>

extern bsb_engine *engine;
extern bsb_handle *handle; /* of this request, or NULL */
extern unsigned flags;
extern const cJSON *request;
extern cJSON *reply;

typedef bsb_status operation(void);
void enroll(const char *name, operation *run);

/* Defines what the request with this "op" does. */
#define OP(name)                                                                                   \
    static bsb_status op_##name(void);                                                             \
    __attribute__((constructor)) static void enroll_##name(void)                                   \
    {                                                                                              \
        enroll(#name, op_##name);                                                                  \
    }                                                                                              \
    static bsb_status op_##name(void)

/* Memory that lasts until the reply is sent. It has no slack, so ASan sees every overrun. */
void *room(size_t count, size_t size);
/* A place for a result of the library, which is released with the reply. */
void *result_slot(void);

/* What is absent reads as NULL or 0. */
const cJSON *item_of(const cJSON *object, const char *key);
const char *text_of(const cJSON *object, const char *key);
int64_t number_of(const cJSON *object, const char *key);
void *array_of(const cJSON *object, const char *key, size_t item_size, size_t *count);
bsb_names names_of(const cJSON *object, const char *key);
bsb_chunks chunks_of(const cJSON *object, const char *key);
bsb_labelsets labelsets_of(const cJSON *object, const char *key);
bsb_cells *cells_of(const cJSON *object);

#define TEXT(key) text_of(request, key)
#define NUMBER(key) ((uint64_t)number_of(request, key))

void put_text(const char *key, const char *text);
void put_number(const char *key, double number);
void put_array(const char *key, const void *items, size_t count, size_t item_size);
void put_names(const char *key, const bsb_names *names);
void put_labelsets(const char *key, const bsb_labelsets *sets);

/* These reply with the "value" of a call that succeeded, and pass its status on. */
bsb_status give_text(bsb_status status, char **text);
bsb_status give_names(bsb_status status, bsb_names **names);
bsb_status give_chunks(bsb_status status, bsb_chunks **chunks);
bsb_status give_truth(bsb_status status, const bool *truth);
bsb_status give_count(bsb_status status, const uint64_t *count);
bsb_status give_array(bsb_status status, const void *items, size_t count, size_t item_size);
