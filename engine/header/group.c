#include "header/group.h"

/* Free room in a new header, from which HDF5 can go on to its attributes. */
enum { ROOM_BYTES = 64 };

/* A hard link, with a short name. */
static bool decode_link(struct cursor body, struct link *link)
{
    if (!TAKE_THESE(&body, "\x01\0") && !TAKE_THESE(&body, "\x01\x10\x01"))
        return false;
    link->name = take_bytes(&body, take(&body, 1));
    link->address = take(&body, 8);
    return !body.failed && link->address != NO_ADDRESS;
}

bool group_header_decode(const struct header *header, struct group_header *group)
{
    bool is_group = false;
    bool ok = true;
    group->link_count = group->attribute_count = 0;
    for (size_t i = 0; ok && i < header->count; i++) {
        struct message message = header->messages[i];
        is_group |= message.kind == MESSAGE_LINK_INFO;
        if (message.kind == MESSAGE_LINK)
            ok = group->link_count < MAX_LINKS &&
                 decode_link(message.body, &group->links[group->link_count++]);
        else if (message.kind == MESSAGE_ATTRIBUTE)
            ok = attribute_decode(message.body, &group->attributes[group->attribute_count++]);
        else if (message.kind == MESSAGE_LINK_INFO || message.kind == MESSAGE_ATTRIBUTE_INFO)
            ok = info_has_no_heap(message.body);
        else
            ok = message.kind == MESSAGE_GROUP_INFO;
    }
    return ok && is_group;
}

uint64_t group_header_link(const struct group_header *group, const char *name)
{
    for (size_t i = 0; i < group->link_count; i++)
        if (cursor_equals(group->links[i].name, name, strlen(name)))
            return group->links[i].address;
    return NO_ADDRESS;
}

const struct attribute_message *group_header_attribute(const struct group_header *group,
                                                       const char *name)
{
    for (size_t i = 0; i < group->attribute_count; i++)
        if (attribute_has_name(&group->attributes[i], name))
            return &group->attributes[i];
    return NULL;
}

uint64_t group_header_encode(struct encoder *encoder, const struct link *links, size_t count,
                             unsigned attribute_limit)
{
    header_begin(encoder, attribute_limit);
    put_info(encoder, MESSAGE_LINK_INFO, 0);
    message_begin(encoder, MESSAGE_GROUP_INFO, MESSAGE_IS_CONSTANT);
    put(encoder, 0, 2);
    for (const struct link *link = links; link < links + count; link++) {
        message_begin(encoder, MESSAGE_LINK, 0);
        PUT_THESE(encoder, "\x01\0");
        put(encoder, link->name.left, 1);
        put_bytes(encoder, link->name.at, link->name.left);
        put(encoder, link->address, 8);
    }
    message_begin(encoder, MESSAGE_NIL, 0);
    put_zeros(encoder, ROOM_BYTES);
    return header_end(encoder);
}
