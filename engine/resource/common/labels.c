#include "resource/common/labels.h"

#include "base/character.h"
#include "base/json.h"
#include "base/names.h"
#include "base/util.h"
#include "h5/attribute.h"

#include <inttypes.h>
#include <stdlib.h>

const bsb_labelset *bsb_labelsets_find(const bsb_labelsets *sets, int64_t key)
{
    if ((uint64_t)key < sets->count && sets->sets[key].key == key)
        return &sets->sets[key];
    return sets->count ? bsearch(&key, sets->sets, sets->count, sizeof *sets->sets, compare_i64)
                       : NULL;
}

static bool add_set(void *owner, bsb_labelsets *sets, int64_t key, const bsb_names *labels)
{
    if (!pool_reserve(owner, &sets->sets, sets->count + 1, sizeof *sets->sets))
        return false;
    bsb_labelset *set = (bsb_labelset *)&sets->sets[sets->count];
    set->key = key;
    if (!names_copy(owner, labels, &set->labels))
        return false;
    names_sort(&set->labels);
    sets->count++;
    return true;
}

static bool parse_set(void *owner, struct json_item member, bsb_labelsets *sets)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    bsb_names labels = {0};
    int64_t key;
    if (!json_key_integer(member.key, &key) || !json_is(member.value, '['))
        return fail(BSB_ECORRUPT, "it does not map numbers to lists");
    bool ok = scratch != NULL;
    for (struct json_item item = {0}; ok && json_next(member.value, &item);) {
        const char *label = json_string(scratch, item.value);
        ok = label && names_add(scratch, &labels, label);
    }
    return ok && add_set(owner, sets, key, &labels);
}

bool labelsets_load(void *owner, hid_t object, const char *name, bsb_labelsets *sets)
{
    POOL_AUTO void *scratch = pool_raw(NULL, 0, 1);
    const char *text;
    struct json json;
    *sets = (bsb_labelsets){0};
    if (!scratch || !attribute_text(scratch, object, name, &text))
        return false;
    bool ok = json_parse_object(text ? text : "{}", "it", BSB_ECORRUPT, &json) &&
              (json_member(json, "0").start || add_set(owner, sets, 0, &(bsb_names){0}));
    for (struct json_item member = {0}; ok && json_next(json, &member);)
        ok = parse_set(owner, member, sets);
    if (!ok)
        return fail(error_current()->status, "attribute %s of %s: %s", name, h5_path(object),
                    error_current()->message);
    qsort((void *)sets->sets, sets->count, sizeof *sets->sets, compare_i64);
    return true;
}

static void append_labels(struct text *text, const bsb_names *labels)
{
    text_format(text, "[");
    for (size_t i = 0; i < labels->count; i++) {
        text_append(text, ", ", i ? 2 : 0);
        json_append_string(text, labels->names[i]);
    }
    text_format(text, "]");
}

char *labelsets_format(void *owner, const bsb_labelsets *sets)
{
    struct text text = {.owner = owner};
    text_format(&text, bsb_labelsets_find(sets, 0) ? "{" : "{\"0\": []");
    for (size_t i = 0; i < sets->count; i++) {
        text_format(&text, "%s\"%" PRId64 "\": ", text.length > 1 ? ", " : "", sets->sets[i].key);
        append_labels(&text, &sets->sets[i].labels);
    }
    text_format(&text, "}");
    return text_finish(&text);
}

bool labelsets_copy(void *owner, const bsb_labelsets *from, bsb_labelsets *to)
{
    bool ok = true;
    *to = (bsb_labelsets){0};
    for (size_t i = 0; ok && i < from->count; i++)
        ok = add_set(owner, to, from->sets[i].key, &from->sets[i].labels);
    return ok;
}

bool labelsets_check(const bsb_labelsets *sets)
{
    bool ok = !sets->count || given(sets->sets, "the list of label sets");
    for (size_t i = 0; ok && i < sets->count; i++)
        ok = names_check(&sets->sets[i].labels, "a label") &&
             (sets->sets[i].key > (i ? sets->sets[i - 1].key : -1) ||
              fail(BSB_EINVAL, "the keys of label sets must ascend from 0"));
    return ok;
}

static bool have_surrogate(const bsb_names *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        for (const char *at = labels->names[i]; *at; at++) {
            uint32_t code;
            if (character_read(at, &code) && is_surrogate(code))
                return true;
        }
    }
    return false;
}

bool labelsets_have_surrogate(const bsb_labelsets *sets)
{
    for (size_t i = 0; i < sets->count; i++)
        if (have_surrogate(&sets->sets[i].labels))
            return true;
    return false;
}

bool labelsets_allow_surrogate(const bsb_labelsets *stored)
{
    return (stored && labelsets_have_surrogate(stored)) ||
           fail(BSB_EINVAL, "a label has a lone surrogate, on which BSB would fail");
}

/* A key's place in the table's map. It holds the key plus one, so that zero is "new". */
static uint64_t *slot_of(struct label_table *label_table, const bsb_names *sorted)
{
    struct text text = {0};
    append_labels(&text, sorted);
    POOL_AUTO char *json = text_finish(&text);
    return json ? map_require_text(label_table->keys, json) : NULL;
}

static bool index_table(struct label_table *label_table)
{
    label_table->keys = map_new(label_table, sizeof(uint64_t));
    for (size_t i = 0; label_table->keys && i < label_table->sets.count; i++) {
        const bsb_labelset *set = &label_table->sets.sets[i];
        uint64_t *slot = slot_of(label_table, &set->labels);
        if (!slot)
            label_table->keys = NULL;
        else if (!*slot)
            *slot = (uint64_t)set->key + 1;
    }
    return label_table->keys != NULL;
}

bool label_table_key(struct label_table *label_table, const bsb_names *labels, unsigned flags,
                     int64_t *key)
{
    POOL_AUTO bsb_names *sorted = names_clone(NULL, labels);
    if (!sorted || (!label_table->keys && !index_table(label_table)))
        return false;
    names_sort(sorted);
    uint64_t *slot = slot_of(label_table, sorted);
    if (slot && !*slot) {
        int64_t last = label_table->sets.sets[label_table->sets.count - 1].key;
        if (last == INT64_MAX)
            return fail(BSB_ECORRUPT, "the label sets have run out of keys");
        if ((!(flags & BSB_AS_STORED) && have_surrogate(sorted) &&
             !labelsets_allow_surrogate(&label_table->sets)) ||
            !add_set(label_table, &label_table->sets, last + 1, sorted))
            return false;
        *slot = (uint64_t)last + 2;
        label_table->changed = true;
    }
    if (slot)
        *key = (int64_t)(*slot - 1);
    return slot != NULL;
}
