#include "wire.h"

#define TAG TEXT("tag")
#define DIRECTION ((bsb_direction)NUMBER("direction"))
#define CONNECTIONS                                                                                \
    (&(bsb_connections){TAG, DIRECTION, (bsb_numbering)NUMBER("numbering"),                        \
                        chunks_of(request, "sources"), chunks_of(request, "targets")})

static bsb_locations locations_of(const char *key)
{
    bsb_locations locations;
    locations.values = array_of(request, key, sizeof(bsb_location), &locations.rows);
    return locations;
}

OP(connectivity_create)
{
    return bsb_connectivity_create(engine, handle, TAG, TEXT("pre"), TEXT("post"), flags);
}
OP(connectivity_require)
{
    return bsb_connectivity_require(engine, handle, TAG, TEXT("pre"), TEXT("post"), flags);
}
OP(connectivity_clear)
{
    return bsb_connectivity_clear(engine, handle, TAG, flags);
}
OP(connectivity_rename)
{
    return bsb_connectivity_rename(engine, handle, TAG, TEXT("to"), flags);
}
OP(connectivity_remove)
{
    return bsb_connectivity_remove(engine, handle, TAG, flags);
}

OP(connect_chunks)
{
    return bsb_connect_chunks(engine, handle, TAG, NUMBER("pre_chunk"), NUMBER("post_chunk"),
                              locations_of("pre_locs"), locations_of("post_locs"), flags);
}

OP(connect)
{
    return bsb_connect(engine, handle, TAG, cells_of(item_of(request, "senders")),
                       cells_of(item_of(request, "receivers")), locations_of("pre_locs"),
                       locations_of("post_locs"), flags);
}

OP(connectivity_list)
{
    bsb_names **tags = result_slot();
    return give_names(bsb_connectivity_list(engine, handle, tags), tags);
}

OP(connectivity_has)
{
    bool has;
    return give_truth(bsb_connectivity_has(engine, handle, TAG, &has), &has);
}

OP(connectivity_describe)
{
    bsb_connectivity_info **info = result_slot();
    bsb_status status = bsb_connectivity_describe(engine, handle, TAG, info);
    if (status == BSB_OK) {
        put_text("pre", (*info)->pre);
        put_text("post", (*info)->post);
    }
    return status;
}

OP(connectivity_local_chunks)
{
    bsb_chunks **chunks = result_slot();
    return give_chunks(bsb_connectivity_local_chunks(engine, handle, TAG, DIRECTION, chunks),
                       chunks);
}

OP(connectivity_partner_chunks)
{
    bsb_chunks **chunks = result_slot();
    return give_chunks(
        bsb_connectivity_partner_chunks(engine, handle, TAG, DIRECTION, NUMBER("local"), chunks),
        chunks);
}

OP(connectivity_blocks)
{
    bsb_blocks **blocks = result_slot();
    bsb_status status = bsb_connectivity_blocks(engine, handle, CONNECTIONS, blocks);
    return status ? status
                  : give_array(status, (*blocks)->blocks, (*blocks)->count, sizeof(bsb_block));
}

OP(connectivity_count)
{
    uint64_t count;
    return give_count(bsb_connectivity_count(engine, handle, CONNECTIONS, &count), &count);
}

OP(connectivity_fingerprint)
{
    uint64_t hash;
    return give_array(bsb_connectivity_fingerprint(engine, handle, CONNECTIONS, &hash), &hash, 1,
                      sizeof hash);
}

OP(connectivity_read)
{
    size_t count = NUMBER("count");
    bsb_location *pre = room(count, sizeof *pre);
    bsb_location *post = room(count, sizeof *post);
    bsb_status status =
        bsb_connectivity_read(engine, handle, CONNECTIONS, NUMBER("first"), count, pre, post);
    put_array("pre_locs", pre, count, sizeof *pre);
    put_array("post_locs", post, count, sizeof *post);
    return status;
}

OP(disconnect_chunks)
{
    return bsb_disconnect_chunks(engine, handle, TAG, NUMBER("pre_chunk"), NUMBER("post_chunk"),
                                 *locations_of("pre_locs").values,
                                 *locations_of("post_locs").values, flags);
}
