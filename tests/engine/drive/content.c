/* Morphologies and stored files. */
#include "wire.h"

#include <unistd.h>

#define NAME TEXT("name")

OP(morphology_save)
{
    bsb_morphology made = {.labelsets = labelsets_of(request, "labelsets"),
                           .properties = names_of(request, "properties")};
    size_t width = BSB_POINT_PROPERTIES + made.properties.count;
    made.points = array_of(request, "points", width * sizeof(double), &made.point_count);
    made.branches = array_of(request, "branches", sizeof(bsb_branch), &made.branch_count);
    return bsb_morphology_save(engine, handle, NAME, &made, TEXT("meta"), flags);
}

OP(morphology_set_meta)
{
    return bsb_morphology_set_meta(engine, handle, NAME, TEXT("meta"), flags);
}
OP(morphology_rename)
{
    return bsb_morphology_rename(engine, handle, NAME, TEXT("to"), flags);
}
OP(morphology_remove)
{
    return bsb_morphology_remove(engine, handle, NAME, flags);
}

OP(morphology_list)
{
    bsb_names **names = result_slot();
    return give_names(bsb_morphology_list(engine, handle, names), names);
}

OP(morphology_has)
{
    bool has;
    return give_truth(bsb_morphology_has(engine, handle, NAME, &has), &has);
}

OP(morphology_meta)
{
    char **json = result_slot();
    return give_text(bsb_morphology_meta(engine, handle, NAME, json), json);
}

OP(morphology_load)
{
    bsb_morphology **slot = result_slot();
    bsb_status status = bsb_morphology_load(engine, handle, NAME, slot);
    const bsb_morphology *loaded = *slot;
    if (status == BSB_OK) {
        size_t width = BSB_POINT_PROPERTIES + loaded->properties.count;
        put_array("points", loaded->points, loaded->point_count, width * sizeof(double));
        put_array("branches", loaded->branches, loaded->branch_count, sizeof(bsb_branch));
        put_labelsets("labelsets", &loaded->labelsets);
        put_names("properties", &loaded->properties);
    }
    return status;
}

/* Byte i is i modulo 251, up to the request's "fail_at". */
static bsb_status count_up(uint64_t offset, size_t size, void *bytes, void *user)
{
    if (item_of(request, "fail_at") && offset + size > NUMBER("fail_at"))
        return bsb_error_set(BSB_EIO, "the source ran dry");
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = (unsigned char)((offset + i) % 251);
    return BSB_OK;
}

static bsb_status copy_stored(uint64_t offset, size_t size, void *bytes, void *user)
{
    return bsb_file_read(engine, NULL, TEXT("copy_of"), offset, size, bytes);
}

static bsb_file_attributes attributes(void)
{
    return (bsb_file_attributes){TEXT("meta"),
                                 TEXT("encoding"),
                                 item_of(request, "mtime"),
                                 item_of(request, "mode"),
                                 number_of(request, "mtime"),
                                 (int32_t)NUMBER("mode"),
                                 item_of(request, "active"),
                                 NUMBER("active")};
}

OP(file_store)
{
    size_t size;
    bsb_content content = {.bytes = array_of(request, "content", 1, &size)};
    content.size = content.bytes ? size : NUMBER("size");
    if (!content.bytes)
        content.source = TEXT("copy_of") ? copy_stored : count_up;
    bsb_file_attributes given = attributes();
    char **id = result_slot();
    return give_text(bsb_file_store(engine, handle, NAME, &content, &given, flags, id), id);
}

OP(file_update)
{
    bsb_file_attributes given = attributes();
    return bsb_file_update(engine, handle, NAME, &given, flags);
}

OP(file_rename)
{
    return bsb_file_rename(engine, handle, NAME, TEXT("to"), flags);
}
OP(file_remove)
{
    return bsb_file_remove(engine, handle, NAME, flags);
}

OP(file_list)
{
    bsb_names **ids = result_slot();
    return give_names(bsb_file_list(engine, handle, ids), ids);
}

OP(file_has)
{
    bool has;
    return give_truth(bsb_file_has(engine, handle, NAME, &has), &has);
}

OP(file_describe)
{
    bsb_file_info **info = result_slot();
    bsb_status status = bsb_file_describe(engine, handle, NAME, info);
    if (status == BSB_OK) {
        put_number("size", (double)(*info)->size);
        put_number("mtime", (double)(*info)->mtime);
        put_number("mode", (*info)->mode);
        put_text("encoding", (*info)->encoding);
        put_text("source", (*info)->source);
        put_text("meta", (*info)->meta);
    }
    return status;
}

OP(file_read)
{
    size_t size = NUMBER("size");
    void *bytes = room(size, 1);
    return give_array(bsb_file_read(engine, handle, NAME, NUMBER("offset"), size, bytes), bytes,
                      size, 1);
}

OP(config_store)
{
    char **id = result_slot();
    return give_text(bsb_config_store(engine, handle, TEXT("json"), TEXT("meta"), flags, id), id);
}

OP(config_id)
{
    char **id = result_slot();
    return give_text(bsb_config_id(engine, handle, id), id);
}

/* Replies with the bytes at the place, or with null if there is none. */
OP(file_locate)
{
    int fd;
    uint64_t offset;
    void *bytes = room(NUMBER("size"), 1);
    bsb_status status = bsb_file_locate(engine, handle, NAME, &fd, &offset);
    if (status != BSB_OK || fd < 0)
        return give_text(status, &(char *){NULL});
    ssize_t got = pread(fd, bytes, NUMBER("size"), (off_t)offset);
    return give_array(status, bytes, got < 0 ? 0 : (size_t)got, 1);
}

OP(object_version)
{
    uint64_t version;
    return give_array(bsb_object_version(engine, handle, TEXT("path"), &version), &version, 1,
                      sizeof version);
}
