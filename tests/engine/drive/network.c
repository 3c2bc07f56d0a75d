/* Engines, scopes, and the network as a whole. */
#include "wire.h"

static void note_warning(bsb_warning warning, const char *message, void *user)
{
    cJSON_AddItemToArray(cJSON_GetObjectItem(reply, "warnings"), cJSON_CreateNumber(warning));
}

static bool cancel_at_once(void *user)
{
    return true;
}

OP(engine_open)
{
    bsb_engine_close(engine);
    bsb_status status = bsb_engine_open(TEXT("path"), flags, &engine);
    if (status != BSB_OK)
        return status;
    bsb_engine_set_warning_handler(engine, note_warning, NULL);
    if (item_of(request, "timeout_ms"))
        bsb_engine_set_timeout(engine, (unsigned)NUMBER("timeout_ms"));
    if (NUMBER("cancel"))
        bsb_engine_set_cancel_handler(engine, cancel_at_once, NULL);
    return BSB_OK;
}

OP(engine_counters)
{
    static const char *const names[] = {"opens",   "read_locks", "write_locks",
                                        "wait_us", "calls",      "commits"};
    for (bsb_counter counter = 0; counter <= BSB_COUNT_COMMITS; counter++)
        put_number(names[counter], (double)bsb_engine_counter(engine, counter));
    return BSB_OK;
}

static bsb_status give_handle(bsb_status status)
{
    return give_array(status, &handle, 1, sizeof(void *));
}

OP(scope_read)
{
    return give_handle(bsb_scope_read(engine, &handle));
}
OP(scope_write)
{
    return give_handle(bsb_scope_write(engine, flags, &handle));
}
OP(scope_end)
{
    return bsb_scope_end(engine);
}
OP(scope_abort)
{
    return bsb_scope_abort(engine);
}
OP(handle_open)
{
    return give_handle(bsb_handle_open(engine, (bsb_mode)NUMBER("mode"), &handle));
}
OP(handle_close)
{
    return bsb_handle_close(handle);
}
OP(handle_abort)
{
    bsb_handle_abort(handle);
    return BSB_OK;
}
OP(handle_is_wanted)
{
    return give_truth(BSB_OK, &(bool){bsb_handle_is_wanted(handle)});
}

OP(chunk_from_coordinates)
{
    bsb_chunk chunk;
    return give_array(bsb_chunk_from_coordinates(number_of(request, "x"), number_of(request, "y"),
                                                 number_of(request, "z"), &chunk),
                      &chunk, 1, sizeof chunk);
}

OP(network_create)
{
    return bsb_network_create(engine, array_of(request, "chunk_size", 1, NULL), flags);
}
OP(network_copy)
{
    return bsb_network_copy(engine, TEXT("path"), flags);
}
OP(network_move)
{
    return bsb_network_move(engine, TEXT("path"), flags);
}
OP(network_remove)
{
    return bsb_network_remove(engine, flags);
}
OP(network_recover)
{
    return bsb_network_recover(engine);
}
OP(network_exists)
{
    return give_truth(BSB_OK, &(bool){bsb_network_exists(engine)});
}
OP(recognize)
{
    return bsb_recognize(engine, handle);
}
OP(clear_placement)
{
    return bsb_clear_placement(engine, handle, flags);
}
OP(clear_connectivity)
{
    return bsb_clear_connectivity(engine, handle, flags);
}

OP(network_describe)
{
    bsb_network_info **info = result_slot();
    bsb_status status = bsb_network_describe(engine, handle, info);
    if (status == BSB_OK) {
        put_text("bsb_version", (*info)->bsb_version);
        put_array("chunk_size", (*info)->chunk_size, 3, sizeof(double));
    }
    return status;
}

OP(network_chunk_stats)
{
    bsb_chunk_stats **stats = result_slot();
    bsb_status status = bsb_network_chunk_stats(engine, handle, stats);
    return status ? status
                  : give_array(status, (*stats)->chunks, (*stats)->count, sizeof(bsb_chunk_stat));
}

OP(network_attribute)
{
    char **text = result_slot();
    return give_text(bsb_network_attribute(engine, handle, TEXT("name"), text), text);
}

OP(network_set_attribute)
{
    return bsb_network_set_attribute(engine, handle, TEXT("name"), TEXT("text"), flags);
}
