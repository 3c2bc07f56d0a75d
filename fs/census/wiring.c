#include "census/wiring.h"

#include "view/content.h"

enum { STEP_ROWS = 4096, YIELD_ROWS = 64 * STEP_ROWS };

static bool check_size(uint64_t count)
{
    return count <= UINT32_MAX ||
           fail(EFBIG, "the summary takes up to 4,294,967,295 cells in a type, and as many "
                       "connections in a chunk");
}

bool wiring_open(struct scope *scope, const char *tag, struct wiring *wiring)
{
    wiring->tag = g_strdup(tag);
    if (!ASK(scope, bsb_connectivity_describe, tag, &wiring->info))
        return false;
    wiring->types[PRE] = wiring->info->pre;
    wiring->types[POST] = wiring->info->post;
    wiring->is_recurrent = same(wiring->types[PRE], wiring->types[POST]);
    for (size_t end = 0; end < ENDS; end++) {
        bsb_cells cells = {.type = wiring->types[end]};
        if ((!ASK(scope, bsb_placement_count, &cells, &wiring->cells[end]) &&
             !failed_with(ENOENT)) ||
            !check_size(wiring->cells[end]))
            return false;
    }
    return ASK(scope, bsb_connectivity_count, &(bsb_connections){.tag = tag}, &wiring->synapses) &&
           (!wiring->cells[PRE] || ASK(scope, bsb_placement_locate,
                                       &(bsb_cells){.type = wiring->types[PRE]}, &wiring->layout));
}

void wiring_clear(struct wiring *wiring)
{
    g_free(wiring->tag);
    bsb_free(wiring->info);
    bsb_free(wiring->layout);
}

unsigned wiring_threads(const struct wiring *wiring)
{
    return threads_for(MIN(wiring->synapses / YIELD_ROWS, wiring_chunks(wiring)));
}

/* ---- One chunk ---- */

void fan_clear(struct fan *fan)
{
    g_free(fan->starts);
    g_free(fan->partners);
}

/* After the partners lie the two ends of each row, as they are read. */
static bool make_room(struct fan *fan, uint64_t cells)
{
    g_free(fan->starts);
    if (!(fan->starts = allocate(cells + 1, sizeof *fan->starts)))
        return false;
    if (fan->rows <= fan->room)
        return true;
    g_free(fan->partners);
    fan->partners = allocate(fan->rows + fan->rows / 4, 3 * sizeof *fan->partners);
    fan->room = fan->partners ? fan->rows + fan->rows / 4 : 0;
    return fan->partners;
}

bool fan_read(struct scope *scope, struct content *content, const struct wiring *wiring,
              size_t chunk, bsb_direction direction, struct fan *fan)
{
    const bsb_chunk_cells *cells = &wiring->layout->chunks[chunk];
    bsb_connections selection = {wiring->tag, .direction = direction};
    *(direction == BSB_OUT ? &selection.from : &selection.to) = (bsb_chunks){1, &cells->chunk};
    fan->stray = false;
    if (!ASK(scope, bsb_connectivity_count, &selection, &fan->rows))
        return false;
    if (!fan->rows)
        return true;
    if (!check_size(fan->rows) || !make_room(fan, cells->cells))
        return false;
    uint32_t *own = fan->partners + fan->room;
    uint32_t *far = own + fan->room;
    g_autofree bsb_location *ends = g_new(bsb_location, (size_t)ENDS * STEP_ROWS);
    const bsb_location *own_ends = direction == BSB_OUT ? ends : ends + STEP_ROWS;
    const bsb_location *far_ends = direction == BSB_OUT ? ends + STEP_ROWS : ends;
    for (uint64_t first = 0; first < fan->rows; first += STEP_ROWS) {
        size_t step = MIN(fan->rows - first, STEP_ROWS);
        if ((content && first % YIELD_ROWS == 0 && !content_yield(content, scope)) ||
            !ASK(scope, bsb_connectivity_read, &selection, first, step, ends, ends + STEP_ROWS))
            return false;
        for (size_t i = 0; i < step; i++) {
            uint64_t cell = (uint64_t)own_ends[i].cell - cells->first_id;
            if (cell >= cells->cells || (uint64_t)far_ends[i].cell >= wiring->cells[POST])
                return fan->stray = true;
            fan->starts[own[first + i] = (uint32_t)cell]++;
            far[first + i] = (uint32_t)far_ends[i].cell;
        }
    }
    for (uint64_t cell = 0; cell < cells->cells; cell++)
        fan->starts[cell + 1] += fan->starts[cell];
    for (uint64_t row = 0; row < fan->rows; row++)
        fan->partners[--fan->starts[own[row]]] = far[row];
    return true;
}

/* ---- All chunks ---- */

struct pass {
    struct walk *walk;
    struct content *content;
    _Atomic size_t next_chunk;
    _Atomic uint64_t outputs, inputs, reciprocal; /* of the sound chunks so far */
};

/* What one thread has. */
struct walker {
    struct pass *pass;
    unsigned thread;
    struct fan out, in;
    uint32_t *synapses; /* on each postsynaptic cell, from the cell at hand */
    struct partner *partners;
};

static void walker_clear(struct walker *walker)
{
    fan_clear(&walker->out);
    fan_clear(&walker->in);
    g_free(walker->synapses);
    g_free(walker->partners);
}

typedef struct walker Walker;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walker, walker_clear)

/* Returns how many of its partners reach it in turn. */
static uint64_t visit_cell(struct walker *walker, size_t chunk, uint32_t cell)
{
    const struct walk *walk = walker->pass->walk;
    const struct fan *out = &walker->out;
    const struct fan *in = &walker->in;
    uint32_t id = (uint32_t)walk->wiring->layout->chunks[chunk].first_id + cell;
    uint32_t *synapses = walker->synapses;
    struct partner *partners = walker->partners;
    size_t count = 0;
    uint64_t reciprocal = 0;
    for (size_t row = out->starts[cell], end = out->starts[cell + 1]; row < end; row++) {
        partners[count].id = out->partners[row];
        count += !synapses[out->partners[row]]++;
    }
    for (size_t i = 0; i < count; i++)
        partners[i].synapses = synapses[partners[i].id];
    if (in->rows && !in->stray)
        for (size_t row = in->starts[cell], end = in->starts[cell + 1]; row < end; row++) {
            reciprocal += synapses[in->partners[row]] && in->partners[row] != id;
            synapses[in->partners[row]] = 0;
        }
    for (size_t i = 0; i < count; i++)
        synapses[partners[i].id] = 0;
    walk->visit(walk->user, walker->thread, &(struct outputs){chunk, id, partners, count});
    return reciprocal;
}

static bool visit_chunk(struct walker *walker, size_t chunk)
{
    struct pass *pass = walker->pass;
    const struct wiring *wiring = pass->walk->wiring;
    SCOPE(scope);
    if (!content_enter(pass->content, &scope) ||
        !fan_read(&scope, pass->content, wiring, chunk, BSB_OUT, &walker->out) ||
        (pass->walk->counts_reciprocal &&
         !fan_read(&scope, pass->content, wiring, chunk, BSB_INC, &walker->in)))
        return false;
    scope_end(&scope);
    pass->inputs += walker->in.stray ? 0 : walker->in.rows;
    if (!walker->out.rows || walker->out.stray)
        return true;
    uint64_t reciprocal = 0;
    for (uint32_t cell = 0; cell < wiring->layout->chunks[chunk].cells; cell++)
        if (walker->out.starts[cell + 1] > walker->out.starts[cell])
            reciprocal += visit_cell(walker, chunk, cell);
    pass->reciprocal += reciprocal;
    pass->outputs += walker->out.rows;
    return true;
}

static bool work(void *user, unsigned thread, const _Atomic bool *failed)
{
    struct pass *pass = user;
    const struct wiring *wiring = pass->walk->wiring;
    g_auto(Walker) walker = {pass, .thread = thread};
    if (!(walker.synapses = allocate(wiring->cells[POST], sizeof *walker.synapses)) ||
        !(walker.partners = allocate(wiring->cells[POST] + 1, sizeof *walker.partners)))
        return false;
    for (size_t chunk; !*failed && (chunk = pass->next_chunk++) < wiring_chunks(wiring);) {
        if (!thread)
            content_progress(pass->content, wiring->tag, pass->outputs, wiring->synapses);
        if (!visit_chunk(&walker, chunk))
            return false;
    }
    return true;
}

bool wiring_walk(struct scope *scope, struct content *content, struct walk *walk)
{
    struct pass pass = {walk, .content = content};
    if (walk->wiring->synapses && !content_share_out(content, scope, walk->threads, work, &pass))
        return false;
    /* Rows are also left over if their chunk has no cells. */
    walk->stray = pass.outputs != walk->wiring->synapses;
    walk->has_reciprocal = walk->counts_reciprocal && pass.inputs == pass.outputs;
    walk->reciprocal = pass.reciprocal;
    return true;
}
