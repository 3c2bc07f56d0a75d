/* Connections as payload. The two ends of a pair of chunks are its arrays, and each is stored
 * twice. Adding to a block moves later ones, so places are known only when all ranks have been
 * heard. */
#include "parallel/delivery.h"
#include "resource/common/members.h"
#include "resource/connectivity/connect.h"

struct description {
    bsb_chunk pair[2];
    uint64_t rows;
    int64_t highest[2];
};

struct claim {
    bsb_chunk pair[2];
    int rank;
    uint64_t rows;
    uint64_t *unplaced; /* new rows of this pair of chunks, over all claims */
};

struct connection_payload {
    struct payload base;
    struct connectivity *set;
    struct map *unplaced; /* by pair */
    struct claim *claims;
    size_t claim_count;
};

static bool offer(struct delivery *delivery, const void *item, uint64_t *rows)
{
    const bsb_chunk_pair *pair = item;
    *rows += pair->pre.rows;
    return locations_check((bsb_locations[]){pair->pre, pair->post}, (int64_t[2]){0}) &&
           delivery_offer(delivery, pair->pre.values, pair->pre.rows * sizeof(bsb_location)) &&
           delivery_offer(delivery, pair->post.values, pair->post.rows * sizeof(bsb_location));
}

static void describe(struct stream *stream, const void *item)
{
    const bsb_chunk_pair *pair = item;
    struct description description = {{pair->pre_chunk, pair->post_chunk}, .rows = pair->pre.rows};
    locations_check((bsb_locations[]){pair->pre, pair->post}, description.highest);
    stream_put(stream, &description, sizeof description);
}

static bool begin(struct payload *base, struct call *call)
{
    struct connection_payload *payload = (struct connection_payload *)base;
    payload->set = connectivity_get_settled(call, base->name);
    payload->unplaced = payload->set ? map_new(call->scratch, sizeof(uint64_t)) : NULL;
    return payload->unplaced != NULL;
}

static bool reserve(struct payload *base, struct call *call, struct delivery *delivery,
                    struct stream *stream)
{
    struct connection_payload *payload = (struct connection_payload *)base;
    struct description new = {0};
    if (!stream_get(stream, &new, sizeof new) ||
        !connect_check_cells(call, payload->set, new.pair, new.highest))
        return false;
    if (!new.rows)
        return true;
    uint64_t *unplaced = map_require(payload->unplaced, new.pair, sizeof new.pair);
    if (!unplaced || !pool_reserve(call->scratch, &payload->claims, payload->claim_count + 1,
                                   sizeof(struct claim)))
        return false;
    *unplaced += new.rows;
    payload->claims[payload->claim_count++] =
        (struct claim){{new.pair[END_PRE], new.pair[END_POST]}, stream->peer, new.rows, unplaced};
    return pending_check(call, payload->set, (const bsb_chunk(*)[2]) & new.pair, 1) &&
           connectivity_change(call, payload->set) &&
           pending_add(call, payload->set, new.pair, new.rows, NULL);
}

/* The new rows are the last of their block. */
static bool place_end(struct call *call, struct connectivity *set, struct delivery *delivery,
                      const struct claim *claim, enum end end)
{
    struct place place = {claim->rank, NUMBER_INTEGER, .rows = claim->rows};
    for (bsb_direction direction = BSB_OUT; direction <= BSB_INC; direction++) {
        enum end near = local_end(direction);
        const struct local_chunk *local =
            connectivity_local(call, set, direction, claim->pair[near]);
        if (!local || !(place.copies[direction].table = local_table(call, local, end)))
            return false;
        const struct stored_block *block =
            map_find(local->blocks, &claim->pair[!near], sizeof(bsb_chunk));
        place.copies[direction].first = block->start + block->rows - *claim->unplaced;
    }
    return delivery_place(delivery, &place);
}

static bool finish(struct payload *base, struct call *call, struct delivery *delivery)
{
    struct connection_payload *payload = (struct connection_payload *)base;
    bool ok = pending_store(call, payload->set);
    for (size_t i = 0; ok && i < payload->claim_count; i++) {
        const struct claim *claim = &payload->claims[i];
        ok = place_end(call, payload->set, delivery, claim, END_PRE) &&
             place_end(call, payload->set, delivery, claim, END_POST);
        *claim->unplaced -= claim->rows;
    }
    return ok;
}

bsb_status bsb_connect_chunks_all(bsb_engine *engine, const char *tag, const bsb_chunk_pair *pairs,
                                  size_t count, unsigned flags)
{
    struct connection_payload payload = {.base = {"connect_chunks_all", connectivity_sets.path, tag,
                                                  "pair", pairs, count, sizeof *pairs, flags, offer,
                                                  describe, begin, reserve, finish}};
    return deliver(engine, &payload.base);
}
