/* Builds a small cortex-like network that BSB and bsbfs can open:
 *
 *     cortex NETWORK
 *     mpirun -n 4 cortex --mpi NETWORK
 *
 * Four layers lie on top of each other, along z. One process writes all of it in one scope, so the
 * file gets the whole network or none of it. Ranks share out the chunks and the presynaptic cells,
 * and build the same network in several commits. */
#include <mpi.h>

#include <bsbstore.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { CHUNK_UM = 100, CHUNKS_ACROSS = 4, MAX_CELLS_PER_CHUNK = 64 };

static const struct type {
    const char *name, *morphology;
    int bottom, top; /* in chunks */
    size_t cells_per_chunk;
} types[] = {
    {"L23_pyramidal", "pyramidal", 5, 7, 30}, {"L4_stellate", "stellate", 4, 5, 45},
    {"L5_pyramidal", "pyramidal", 2, 4, 14},  {"L6_pyramidal", "pyramidal", 0, 2, 22},
    {"basket", "stellate", 0, 7, 4},
};

/* Each presynaptic cell contacts a share of the cells within its reach. */
static const struct pathway {
    const char *tag, *pre, *post;
    double reach_um, share;
} pathways[] = {
    {"L4_to_L23", "L4_stellate", "L23_pyramidal", 180, 0.10},
    {"L23_to_L5", "L23_pyramidal", "L5_pyramidal", 280, 0.10},
    {"L5_to_L6", "L5_pyramidal", "L6_pyramidal", 220, 0.10},
    {"basket_to_L23", "basket", "L23_pyramidal", 120, 0.30},
};

static bsb_engine *engine;
static int rank = 0, ranks = 1;

/* A process that ends inside a write scope leaves the file as it was. */
static void check(bsb_status status)
{
    if (status != BSB_OK) {
        fprintf(stderr, "cortex: %s\n", bsb_error_message());
        exit(1);
    }
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    check(memory ? BSB_OK : bsb_error_set(BSB_ENOMEM, "out of memory"));
    return memory;
}

/* A soma, an axon that goes down, and a trunk of this length that forks into two dendrites. */
static void save_morphology(const char *name, double trunk)
{
    const double points[][6] = {
        /* x, y, z, radius, label key, SWC type */
        {0, 0, -5, 5, 1, 1},      {0, 0, 5, 5, 1, 1},              /* soma */
        {0, 0, 5, 1, 3, 3},       {0, 0, trunk, 1, 3, 3},          /* trunk */
        {0, 0, trunk, 0.6, 3, 3}, {-30, 8, trunk + 30, 0.3, 3, 3}, /* left */
        {0, 0, trunk, 0.6, 3, 3}, {30, -8, trunk + 30, 0.3, 3, 3}, /* right */
        {0, 0, 5, 0.4, 2, 2},     {10, 0, -trunk - 40, 0.2, 2, 2}, /* axon */
    };
    const bsb_branch branches[] = {{2, -1}, {4, 0}, {6, 1}, {8, 1}, {10, 0}};
    const bsb_labelset labels[] = {{1, {1, (const char *[]){"soma"}}},
                                   {2, {1, (const char *[]){"axon"}}},
                                   {3, {1, (const char *[]){"dendrites"}}}};
    bsb_morphology morphology = {.point_count = COUNT(points),
                                 .points = *points,
                                 .branch_count = COUNT(branches),
                                 .branches = branches,
                                 .labelsets = {COUNT(labels), labels},
                                 .properties = {1, (const char *[]){"tags"}}};
    check(bsb_morphology_save(engine, NULL, name, &morphology, NULL, 0));
}

struct chunk_cells {
    double positions[MAX_CELLS_PER_CHUNK][3];
    double rotations[MAX_CELLS_PER_CHUNK][3];
    int64_t morphologies[MAX_CELLS_PER_CHUNK];
};

/* Each piece of work has random numbers of its own, whichever rank does it. */
static void seed(ptrdiff_t set, uint64_t piece)
{
    srand48((long)(((uint64_t)set << 24 | piece) * 0x9e3779b97f4a7c15 >> 32));
}

static bsb_batch fill_chunk(const struct type *type, int number, struct chunk_cells *cells)
{
    int x = number % CHUNKS_ACROSS;
    int y = number / CHUNKS_ACROSS % CHUNKS_ACROSS;
    int z = number / CHUNKS_ACROSS / CHUNKS_ACROSS + type->bottom;
    size_t count = type->cells_per_chunk;
    seed(type - types, (uint64_t)number);
    for (size_t i = 0; i < count; i++) {
        cells->positions[i][0] = (x + drand48()) * CHUNK_UM;
        cells->positions[i][1] = (y + drand48()) * CHUNK_UM;
        cells->positions[i][2] = (z + drand48()) * CHUNK_UM;
        cells->rotations[i][2] = drand48() * 360 - 180;
    }
    bsb_batch batch = {.positions = {count, *cells->positions},
                       .rotations = {count, *cells->rotations},
                       .morphologies = {count, cells->morphologies},
                       .morphology_names = {1, &type->morphology}};
    check(bsb_chunk_from_coordinates(x, y, z, &batch.chunk));
    return batch;
}

/* Row i is the cell with the network-wide id i. */
static double *read_positions(const char *type, uint64_t *count)
{
    bsb_cells cells = {.type = type};
    check(bsb_placement_count(engine, NULL, &cells, count));
    double *xyz = allocate(*count, sizeof(double[3]));
    check(bsb_placement_read_positions(engine, NULL, &cells, 0, *count, xyz));
    return xyz;
}

static void label_central_column(const char *type)
{
    const double middle = CHUNKS_ACROSS * CHUNK_UM / 2.0;
    uint64_t count;
    double *xyz = read_positions(type, &count);
    bool *inside = allocate(count, sizeof *inside);
    for (uint64_t i = 0; i < count; i++)
        inside[i] = hypot(xyz[3 * i] - middle, xyz[3 * i + 1] - middle) < middle / 2;
    check(bsb_placement_label_mask(engine, NULL, &(bsb_cells){.type = type},
                                   (bsb_names){1, (const char *[]){"central"}}, inside, count, 0));
    free(inside);
    free(xyz);
}

/* All ranks hand in their chunks at once. */
static void place(const struct type *type)
{
    int chunks = CHUNKS_ACROSS * CHUNKS_ACROSS * (type->top - type->bottom);
    struct chunk_cells *cells = allocate((size_t)chunks, sizeof *cells);
    bsb_batch *batches = allocate((size_t)chunks, sizeof *batches);
    size_t count = 0;
    for (int number = rank; number < chunks; number += ranks, count++)
        batches[count] = fill_chunk(type, number, &cells[count]);
    check(bsb_placement_require(engine, NULL, type->name, 0));
    check(bsb_placement_append_all(engine, type->name, batches, count, 0));
    free(batches);
    free(cells);
    if (rank == 0)
        label_central_column(type->name);
}

/* The ranks take turns, with one write scope each. */
static void wire(const struct pathway *pathway)
{
    uint64_t senders;
    uint64_t receivers;
    double *from = read_positions(pathway->pre, &senders);
    double *to = read_positions(pathway->post, &receivers);
    bsb_location *pre = allocate(receivers, sizeof *pre);
    bsb_location *post = allocate(receivers, sizeof *post);
    check(bsb_connectivity_require(engine, NULL, pathway->tag, pathway->pre, pathway->post, 0));
    check(bsb_scope_write(engine, 0, NULL));
    for (uint64_t i = (uint64_t)rank; i < senders; i += (uint64_t)ranks) {
        size_t count = 0;
        seed((ptrdiff_t)COUNT(types) + (pathway - pathways), i);
        for (uint64_t k = 0; k < receivers; k++) {
            const double *a = &from[3 * i];
            const double *b = &to[3 * k];
            if (hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]) > pathway->reach_um ||
                drand48() > pathway->share)
                continue;
            /* From the tip of the axon to the tip of a dendrite. */
            pre[count] = (bsb_location){.cell = (int64_t)i, .branch = 4, .point = 1};
            post[count++] = (bsb_location){(int64_t)k, .branch = 2 + lrand48() % 2, .point = 1};
        }
        check(bsb_connect(engine, NULL, pathway->tag, NULL, NULL, (bsb_locations){count, pre},
                          (bsb_locations){count, post}, 0));
    }
    check(bsb_scope_end(engine));
    free(from);
    free(to);
    free(pre);
    free(post);
}

/* BSB loads a network from its active configuration, which has to name every cell type. */
static void store_configuration(void)
{
    char json[4096];
    int length = sprintf(json,
                         "{\n  \"name\": \"cortex\",\n  \"storage\": {\"engine\": \"hdf5\"},\n"
                         "  \"network\": {\"x\": %1$d, \"y\": %1$d, \"z\": %2$d, "
                         "\"chunk_size\": %3$d},\n  \"cell_types\": {",
                         CHUNKS_ACROSS * CHUNK_UM, types[0].top * CHUNK_UM, CHUNK_UM);
    for (const struct type *type = types; type < types + COUNT(types); type++)
        length += sprintf(json + length,
                          "%s\n    \"%s\": {\"spatial\": {\"radius\": 5, \"density\": %zue-6}}",
                          type == types ? "" : ",", type->name, type->cells_per_chunk);
    length += sprintf(json + length, "\n  },\n  \"partitions\": {");
    for (const struct type *type = types; type < types + COUNT(types); type++)
        length += sprintf(json + length,
                          "%1$s\n    \"%2$s_layer\": {\"type\": \"rhomboid\", "
                          "\"origin\": [0, 0, %3$d], \"dimensions\": [%4$d, %4$d, %5$d]}",
                          type == types ? "" : ",", type->name, type->bottom * CHUNK_UM,
                          CHUNKS_ACROSS * CHUNK_UM, (type->top - type->bottom) * CHUNK_UM);
    length += sprintf(json + length, "\n  },\n  \"placement\": {");
    for (const struct type *type = types; type < types + COUNT(types); type++)
        length += sprintf(json + length,
                          "%1$s\n    \"%2$s\": {\"strategy\": \"bsb.placement.RandomPlacement\", "
                          "\"cell_types\": [\"%2$s\"], \"partitions\": [\"%2$s_layer\"]}",
                          type == types ? "" : ",", type->name);
    sprintf(json + length, "\n  },\n  \"connectivity\": {}\n}\n");
    check(bsb_config_store(engine, NULL, json, NULL, 0, NULL));
}

static void store_notes(void)
{
    const char *notes = "A toy cortex, built through libbsbstore. Its numbers are made up.\n";
    check(bsb_file_store(engine, NULL, "notes.txt", &(bsb_content){strlen(notes), .bytes = notes},
                         &(bsb_file_attributes){.encoding = "utf-8"}, 0, NULL));
}

static void build(void)
{
    if (rank == 0) {
        save_morphology("pyramidal", 120);
        save_morphology("stellate", 20);
        store_notes();
    }
    for (size_t i = 0; i < COUNT(types); i++)
        place(&types[i]);
    for (size_t i = 0; i < COUNT(pathways); i++)
        wire(&pathways[i]);
    store_configuration();
}

int main(int argc, char **argv)
{
    bool mpi = argc > 1 && strcmp(argv[1], "--mpi") == 0;
    if (argc != 2 + mpi || *argv[argc - 1] == '-') {
        bool asked = strcmp(argv[argc - 1], "--help") == 0 || strcmp(argv[argc - 1], "-h") == 0;
        fputs("usage: cortex [--mpi] NETWORK\nBuilds a small example network in a new file.\n",
              asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    if (mpi) {
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }
    check(mpi ? bsb_engine_open_mpi(argv[2], 0, MPI_COMM_WORLD, &engine)
              : bsb_engine_open(argv[1], 0, &engine));
    check(bsb_network_create(engine, (double[]){CHUNK_UM, CHUNK_UM, CHUNK_UM}, 0));

    /* A scope belongs to one rank, and would keep the others out. */
    if (!mpi)
        check(bsb_scope_write(engine, 0, NULL));
    build();
    if (!mpi)
        check(bsb_scope_end(engine));

    bsb_engine_close(engine);
    if (mpi)
        MPI_Finalize();
    return 0;
}
