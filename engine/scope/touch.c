#include "scope/touch.h"

#include "base/pool.h"
#include "base/util.h"

struct touch *touch_member(struct map *touches, const char *path, bool exists)
{
    struct touch *touch = map_find_text(touches, path);
    if (touch)
        return touch;
    touch = map_require_text(touches, path);
    if (touch && exists)
        touch->former = map_key(touches, touch);
    return touch;
}

static uint64_t key_of(bsb_chunk id, bsb_direction direction)
{
    return 2 * id + direction;
}

bool touch_chunk(struct touch *touch, struct touched_chunk chunk)
{
    if (!touch->chunks && !(touch->chunks = map_new(touch, sizeof chunk)))
        return false;
    uint64_t key = key_of(chunk.id, chunk.direction);
    struct touched_chunk *known = map_find(touch->chunks, &key, sizeof key);
    if (known) {
        chunk.first_row = min_u64(chunk.first_row, known->first_row);
        chunk.reshaped |= known->reshaped;
    } else if (!(known = map_require(touch->chunks, &key, sizeof key))) {
        return false;
    }
    *known = chunk;
    return true;
}

bool touch_rows(struct map *touches, const char *path, struct touched_chunk chunk)
{
    struct touch *touch = touch_member(touches, path, true);
    return touch && touch_chunk(touch, chunk);
}

bool touch_has_chunk(const struct touch *touch, bsb_chunk id)
{
    uint64_t key = key_of(id, BSB_OUT);
    return touch->chunks && map_find(touch->chunks, &key, sizeof key);
}

void touch_move(struct map *touches, const char *from, const char *to)
{
    struct touch *old = map_find_text(touches, from);
    struct touch *new = map_find_text(touches, to);
    *new = *old;
    if (new->chunks)
        pool_move(new, new->chunks);
    *old = (struct touch){.named = true};
}
