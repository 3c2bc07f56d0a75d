#include "results/nix.h"

#include "base/pool.h"
#include "base/util.h"
#include "h5/attribute.h"
#include "h5/group.h"

#include <math.h>

const char *nix_word(struct nix *nix, const char *text)
{
    const char **word = map_require_text(nix->words, text);
    if (word && !*word)
        *word = arena_text(nix->arena, text);
    return word ? *word : NULL;
}

hid_t nix_properties(hid_t object)
{
    return group_open(object, "metadata/properties");
}

bool nix_texts(struct nix *nix, void *owner, hid_t properties, const char *name, bsb_names *texts)
{
    *texts = (bsb_names){0};
    if (!link_exists(properties, name))
        return true;
    HID_AUTO hid_t dataset = array_open(&nix->h5, properties, name, &(uint64_t){0});
    return dataset >= 0 &&
           (strings_read(owner, dataset, texts) ||
            fail(error_current()->status, "%s: %s", h5_path(dataset), error_current()->message));
}

bool nix_numbers(struct nix *nix, void *owner, hid_t properties, const char *name, hid_t type,
                 void *pointer, size_t *count)
{
    uint64_t found = 0;
    HID_AUTO hid_t dataset =
        link_exists(properties, name) ? array_open(&nix->h5, properties, name, &found) : 0;
    void *values = dataset >= 0 ? pool_raw(owner, found, H5Tget_size(type)) : NULL;
    memcpy(pointer, &values, sizeof values);
    *count = found;
    return values &&
           (!found || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 ||
            fail_h5("%s does not hold numbers", h5_path(dataset)));
}

static bool fail_count(hid_t properties, const char *name, size_t count)
{
    return fail(BSB_ECORRUPT, "%s/%s has %zu values, not one", h5_path(properties), name, count);
}

bool nix_text(struct nix *nix, hid_t properties, const char *name, const char **text)
{
    POOL_AUTO char *scratch = pool_text(NULL, "");
    bsb_names texts;
    if (!scratch || !nix_texts(nix, scratch, properties, name, &texts))
        return false;
    if (texts.count > 1)
        return fail_count(properties, name, texts.count);
    return !texts.count || (*text = nix_word(nix, texts.names[0]));
}

bool nix_integer(struct nix *nix, hid_t properties, const char *name, int64_t *number)
{
    POOL_AUTO int64_t *values = NULL;
    size_t count;
    if (!nix_numbers(nix, NULL, properties, name, H5T_NATIVE_INT64, &values, &count))
        return false;
    if (count)
        *number = *values;
    return count <= 1 || fail_count(properties, name, count);
}

bool nix_time_unit(hid_t parent, const char *path, double *ms)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ms", 1},    {"s", 1e3},   {"us", 1e-3}, {"ns", 1e-6},
                 {"min", 6e4}, {"h", 3.6e6}, {"1/kHz", 1}, {"1/Hz", 1e3}};
    POOL_AUTO char *scratch = pool_text(NULL, "");
    HID_AUTO hid_t object = H5Oopen(parent, path, H5P_DEFAULT);
    const char *unit;
    if (object < 0)
        return fail_h5("cannot open %s/%s", h5_path(parent), path);
    if (!scratch || !attribute_text(scratch, object, "unit", &unit))
        return false;
    for (size_t i = 0; unit && i < COUNT_OF(units); i++)
        if (strcmp(unit, units[i].name) == 0) {
            *ms = units[i].ms;
            return true;
        }
    return fail(BSB_ECORRUPT, "%s is in '%s', which is no known unit of time", h5_path(object),
                unit ? unit : "");
}

bool nix_is_time(double ms)
{
    return fabs(ms) < 1e15;
}

bool nix_time(struct nix *nix, hid_t properties, const char *name, double *ms)
{
    POOL_AUTO double *values = NULL;
    size_t count;
    if (!nix_numbers(nix, NULL, properties, name, H5T_NATIVE_DOUBLE, &values, &count))
        return false;
    if (count != 1)
        return fail_count(properties, name, count);
    if (!nix_time_unit(properties, name, ms))
        return false;
    *ms *= *values;
    return nix_is_time(*ms) || fail(BSB_ECORRUPT, "%s/%s is no time", h5_path(properties), name);
}
