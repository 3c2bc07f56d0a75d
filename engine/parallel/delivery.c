/* 1. Rank 0 alone holds the locks, changes the metadata and commits.
 * 2. It makes room for every row before any is moved, as making room can move a table.
 * 3. Another rank writes only past the pages that the journal guards. Nothing refers to those bytes
 *    until the commit, which comes after every rank has synced them.
 * 4. Each step runs to its end on every rank, whatever fails. Then all agree whether to go on. */
#include "parallel/delivery.h"

#include "base/util.h"
#include "parallel/mpi_io.h"
#include "scope/collective.h"

#include <sys/stat.h>

/* A smaller array is gathered to rank 0. */
enum { DIRECT_BYTES = 256 << 10 };

struct array {
    const char *values;
    uint64_t bytes;
};

/* What a rank is to do with some bytes of one of its arrays. A list ends with one that is empty. */
struct order {
    uint64_t array, offset, bytes;
    uint64_t address; /* where to write them, or 0 to send them to rank 0 */
};

struct places {
    struct place *items;
    size_t count;
};

struct delivery {
    bsb_engine *engine;
    struct payload *payload;
    struct ranks *ranks;
    int rank, size;
    struct stream stream;
    struct array *arrays;
    size_t array_count;
    bool has_large;
    uint64_t rows, direct_bytes;
    /* What rank 0 tells all. */
    struct {
        uint64_t inode;
        bool direct, sync;
    } terms;

    /* On the other ranks. */
    struct direct_file file;
    struct order *orders;

    /* On rank 0. */
    struct call call;
    bool *writes_directly; /* by rank */
    struct places places, gathered;
};

bool delivery_offer(struct delivery *d, const void *values, uint64_t bytes)
{
    if (!bytes)
        return true;
    if (!pool_reserve(d, &d->arrays, d->array_count + 1, sizeof *d->arrays))
        return false;
    d->arrays[d->array_count++] = (struct array){values, bytes};
    d->has_large |= bytes >= DIRECT_BYTES;
    return true;
}

static bool add_place(struct delivery *d, struct places *places, const struct place *place)
{
    if (!pool_reserve(d, &places->items, places->count + 1, sizeof *place))
        return false;
    places->items[places->count++] = *place;
    return true;
}

bool delivery_place(struct delivery *d, const struct place *place)
{
    return !place->rows || add_place(d, &d->places, place);
}

static uint64_t row_bytes(const struct place *place)
{
    return place->copies[0].table->width * NUMBER_BYTES;
}

static bool blame(const struct delivery *d, int rank, size_t item)
{
    return fail(error_current()->status, "%s %zu of rank %d: %s", d->payload->item, item, rank,
                error_current()->message);
}

static const void *item_at(const struct payload *payload, size_t index)
{
    return (const char *)payload->items + index * payload->item_size;
}

static bool describe(struct delivery *d)
{
    stream_begin(&d->stream, 0);
    stream_put_number(&d->stream, d->file.fd >= 0);
    stream_put_number(&d->stream, d->payload->count);
    for (size_t i = 0; i < d->payload->count; i++)
        d->payload->describe(&d->stream, item_at(d->payload, i));
    return stream_finish(&d->stream);
}

/* ---- Rank 0 ---- */

static bool open_transaction(struct delivery *d)
{
    struct stat info;
    d->writes_directly = pool_array(d, (size_t)d->size, sizeof(bool));
    if (!d->writes_directly || !call_write(&d->call, d->payload->flags) ||
        !d->payload->begin(d->payload, &d->call))
        return false;
    int fd = d->call.store->pager->fd;
    d->terms.sync = d->engine->sync;
    d->terms.direct = mpi_io_suits(d->ranks, fd) && fstat(fd, &info) == 0;
    d->terms.inode = d->terms.direct ? info.st_ino : 0;
    d->call.store->pager->shared = d->terms.direct;
    return true;
}

static bool reserve_for(struct delivery *d, int rank)
{
    uint64_t head[2] = {0};
    if (!stream_get(&d->stream, head, sizeof head))
        return false;
    d->writes_directly[rank] = head[0];
    for (size_t i = 0; i < head[1]; i++)
        if (!d->payload->reserve(d->payload, &d->call, d, &d->stream))
            return blame(d, rank, i);
    return true;
}

static bool reserve(struct delivery *d)
{
    bool ok = describe(d) && reserve_for(d, 0);
    for (int rank = 1; rank < d->size; rank++) {
        stream_begin(&d->stream, rank);
        ok = ok && reserve_for(d, rank);
        ok = stream_drain(&d->stream) && ok;
    }
    return ok && (!d->payload->finish || d->payload->finish(d->payload, &d->call, d)) &&
           pager_is_sound(d->call.store->pager);
}

static bool order_gather(struct delivery *d, const struct place *part, uint64_t array,
                         uint64_t offset)
{
    struct order order = {array, offset, part->rows * row_bytes(part), 0};
    stream_put(&d->stream, &order, sizeof order);
    return add_place(d, &d->gathered, part);
}

/* Splits one copy of an array into the runs that its rank may write, and the rest. */
static bool order_copy(struct delivery *d, const struct place *place, size_t copy, uint64_t array)
{
    struct table *table = place->copies[copy].table;
    uint64_t guarded = divide_up(d->call.store->pager->old_end, PAGE_BYTES) * PAGE_BYTES;
    uint64_t size = row_bytes(place);
    bool ok = table_find_tiles(d->call.h5, table);
    for (uint64_t done = 0, rows; ok && done < place->rows; done += rows) {
        uint64_t first = place->copies[copy].first + done;
        uint64_t address = 0;
        rows = table_extent(table, place->number, first, place->rows - done, &address);
        if (rows && address >= guarded) {
            stream_put(&d->stream, &(struct order){array, done * size, rows * size, address},
                       sizeof(struct order));
            continue;
        }
        rows = rows ? min_u64(rows, divide_up(guarded - address, size)) : place->rows - done;
        ok = order_gather(d, &(struct place){place->rank, place->number, rows, {{table, first}}},
                          array, done * size);
    }
    return ok;
}

static bool order_array(struct delivery *d, const struct place *place, uint64_t array)
{
    if (!d->writes_directly[place->rank] || place->rows * row_bytes(place) < DIRECT_BYTES)
        return order_gather(d, place, array, 0);
    return order_copy(d, place, 0, array) &&
           (!place->copies[1].table || order_copy(d, place, 1, array));
}

static bool give_orders(struct delivery *d)
{
    bool others_write = false;
    for (int rank = 1; rank < d->size; rank++)
        others_write |= d->writes_directly[rank];
    bool ok = !others_write || claim_share(d->call.store->hold.file.claim);
    size_t next = d->array_count;
    for (int rank = 1; rank < d->size; rank++) {
        stream_begin(&d->stream, rank);
        for (uint64_t array = 0; next < d->places.count && d->places.items[next].rank == rank;
             next++)
            ok = ok && order_array(d, &d->places.items[next], array++);
        stream_put(&d->stream, &(struct order){0}, sizeof(struct order));
        ok = stream_finish(&d->stream) && ok;
    }
    return ok;
}

static bool write_rows(struct delivery *d, const struct place *place, uint64_t done, uint64_t rows,
                       const void *values)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(place->copies) && place->copies[i].table; i++)
        ok = table_write(d->call.h5, place->copies[i].table, place->number,
                         place->copies[i].first + done, rows, values);
    return ok;
}

static bool gather(struct delivery *d, const struct place *place, char **buffer)
{
    uint64_t size = row_bytes(place);
    uint64_t step = min_u64(place->rows, divide_up(STREAM_PIECE_BYTES, size));
    bool ok = pool_reserve(NULL, buffer, step * size, 1);
    for (uint64_t done = 0; ok && done < place->rows; done += step) {
        uint64_t rows = min_u64(step, place->rows - done);
        ok = stream_get(&d->stream, *buffer, rows * size) &&
             write_rows(d, place, done, rows, *buffer);
    }
    return ok;
}

static bool store_arrays(struct delivery *d)
{
    bool ok = true;
    for (size_t i = 0; ok && i < d->array_count; i++)
        ok = write_rows(d, &d->places.items[i], 0, d->places.items[i].rows, d->arrays[i].values);
    POOL_AUTO char *buffer = NULL;
    size_t next = 0;
    for (int rank = 1; rank < d->size; rank++) {
        stream_begin(&d->stream, rank);
        for (; next < d->gathered.count && d->gathered.items[next].rank == rank; next++)
            ok = ok && gather(d, &d->gathered.items[next], &buffer);
        ok = stream_drain(&d->stream) && ok;
    }
    return ok;
}

/* ---- The other ranks ---- */

static bool announce(struct delivery *d)
{
    if (d->terms.direct && d->has_large)
        direct_open(&d->file, d->ranks, d->engine->path, d->terms.inode);
    return describe(d);
}

static bool take_orders(struct delivery *d)
{
    bool ok = true;
    stream_begin(&d->stream, 0);
    for (size_t i = 0; ok && (i == 0 || d->orders[i - 1].bytes); i++)
        ok = pool_reserve(d, &d->orders, i + 1, sizeof *d->orders) &&
             stream_get(&d->stream, &d->orders[i], sizeof *d->orders);
    return stream_drain(&d->stream) && ok;
}

static bool follow_orders(struct delivery *d)
{
    bool ok = true;
    for (const struct order *order = d->orders; ok && order->bytes; order++) {
        if (!order->address)
            continue;
        ok = direct_write(&d->file, order->address, d->arrays[order->array].values + order->offset,
                          order->bytes);
        d->direct_bytes += order->bytes;
    }
    stream_begin(&d->stream, 0);
    for (const struct order *order = d->orders; order->bytes; order++)
        if (!order->address)
            stream_put(&d->stream, d->arrays[order->array].values + order->offset, order->bytes);
    ok = stream_finish(&d->stream) && ok;
    return direct_close(&d->file, ok && d->terms.sync) && ok;
}

/* ---- All ranks ---- */

/* Other threads may use HDF5 while rank 0 waits for the slowest rank. */
static bool agree(struct delivery *d, bool ok)
{
    if (!ok && d->rank != 0)
        error_set(error_current()->status, "rank %d: %s", d->rank, error_current()->message);
    if (d->call.store)
        h5_pause();
    ok = ranks_agree(d->ranks, ok);
    if (d->call.store)
        h5_resume();
    return ok;
}

static bsb_status transact(struct delivery *d)
{
    bool leads = d->rank == 0;
    d->call = (struct call){.engine = d->engine, .name = "bsb_on_main"};
    bool ok = agree(d, !leads || open_transaction(d)) &&
              ranks_share(d->ranks, &d->terms, sizeof d->terms) &&
              agree(d, leads ? reserve(d) : announce(d)) &&
              agree(d, leads ? give_orders(d) : take_orders(d)) &&
              agree(d, leads ? store_arrays(d) : follow_orders(d));
    direct_close(&d->file, false);
    /* Each rank's span counts its own rows. */
    d->call.rows_added = 0;
    return error_report(ranks_agree(d->ranks, !leads || call_end(&d->call, ok) == BSB_OK), NULL);
}

static bool prepare(struct delivery *d, bsb_engine *engine, struct payload *payload)
{
    struct ranks *ranks = engine->ranks;
    *d = (struct delivery){
        engine, payload, ranks, ranks ? ranks->rank : 0, ranks ? ranks->size : 1, .file.fd = -1};
    if (!given(payload->name, "the name of the set") ||
        (payload->count && !given(payload->items, "the array")) ||
        !stream_init(&d->stream, d, ranks))
        return false;
    for (size_t i = 0; i < payload->count; i++)
        if (!payload->offer(d, item_at(payload, i), &d->rows))
            return blame(d, d->rank, i);
    return true;
}

bsb_status deliver(bsb_engine *engine, struct payload *payload)
{
    if (!given(engine, "the engine"))
        return BSB_EINVAL;
    struct span span;
    const bsb_handle *scope = handle_resolve(engine, NULL);
    span_start(&span, &engine->tracer, scope ? &scope->span : NULL, "hdf5.", payload->call);
    const struct span *outer = span_enclose(&span);

    POOL_AUTO struct delivery *d = pool_new(NULL, struct delivery);
    bool ready = d && flags_check(payload->flags) && prepare(d, engine, payload);
    const char *path = ready ? pool_format(d, "%s/%s", payload->folder, payload->name) : NULL;
    const char *target = path ? pool_format(d, "%x%s", payload->flags & BSB_FORCE, path) : NULL;
    bsb_status status =
        collective_begin(engine, NULL, target) && target &&
                collective_check_same(engine, target, strlen(target), "another set or other flags")
            ? transact(d)
            : engine_report(engine, false);

    span_enclose(outer);
    span_text(&span, "hdf5.path", path ? path : payload->folder);
    span_text(&span, "hdf5.mode", "a");
    span_integer(&span, "hdf5.rows_added", ready && status == BSB_OK ? (int64_t)d->rows : 0);
    span_integer(&span, "hdf5.mpi_io_bytes", ready ? (int64_t)d->direct_bytes : 0);
    span_end(&span, status == BSB_OK);
    return status;
}
