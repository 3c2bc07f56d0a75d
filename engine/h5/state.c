#include "h5/state.h"

#include "base/pool.h"
#include "h5/shortcuts.h"

#include <assert.h>

void h5_move_to(struct h5 *h5, enum file_state state)
{
    static const unsigned may_follow[] = {
        [FILE_CLOSED] = 1U << FILE_DEFERRED | 1U << FILE_READING | 1U << FILE_GROWING,
        [FILE_DEFERRED] = 1U << FILE_CLOSED | 1U << FILE_READING,
        [FILE_READING] = 1U << FILE_CLOSED,
        [FILE_GROWING] = 1U << FILE_CLOSED | 1U << FILE_FREEING | 1U << FILE_RECYCLING,
        [FILE_FREEING] = 1U << FILE_CLOSED | 1U << FILE_RECYCLING,
        [FILE_RECYCLING] = 1U << FILE_CLOSED,
    };
    assert(state == h5->state || may_follow[h5->state] & 1U << state);
    h5->state = state;
}

void h5_note_freeing(struct h5 *h5)
{
    if (h5->state != FILE_RECYCLING)
        h5_move_to(h5, FILE_FREEING);
}

hid_t h5_file(struct h5 *h5)
{
    if (h5->state != FILE_DEFERRED)
        return h5->id;
    struct pager *pager = h5->device.pager;
    h5_move_to(h5, FILE_READING);
    h5->id = device_open(&h5->device, ACCESS_READ);
    if (h5->id < 0 && pager->failure.status == BSB_OK)
        pager->failure = *error_current();
    return h5->id;
}

bool h5_suits_shortcuts(struct h5 *h5)
{
    return shortcuts_allowed() && h5_file(h5) >= 0 && h5->device.has_usual_superblock;
}

bool h5_owns_header(struct h5 *h5, uint64_t address)
{
    if (!h5_suits_shortcuts(h5))
        return false;
    if (h5->state == FILE_GROWING)
        return !map_find(h5->device.touched, &address, sizeof address);
    return h5->state == FILE_READING;
}

bool h5_decode_header(struct h5 *h5, uint64_t address, struct header *header)
{
    return h5_owns_header(h5, address) && header_decode(h5_space(h5), address, header);
}

void h5_close_objects(struct h5 *h5)
{
    for (size_t i = 0; i < OPEN_TABLES; i++) {
        h5_cleanup(&h5->open[i].id);
        h5->open[i].id = 0;
        h5->open[i].table = NULL;
    }
    pool_free(h5->last_group);
    h5->last_group = NULL;
}

void tables_forget(struct h5 *h5)
{
    h5_close_objects(h5);
    map_clear(h5->tables);
}
