/* forker NETWORK: forks in a write scope, which stores 3000 cells. The child is refused that scope,
 * then waits for it, and stores 1000 more in one of its own. */
#include <bsbstore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static bsb_engine *engine;

static void expect(bsb_status found, bsb_status wanted, int line)
{
    if (found == wanted)
        return;
    fprintf(stderr, "line %d gives %d: %s\n", line, found, bsb_error_message());
    _exit(1);
}

#define EXPECT(call, wanted) expect(call, wanted, __LINE__)

static bsb_status append(size_t cells)
{
    static const double positions[9000];
    bsb_batch batch = {.positions = {cells, positions}};
    return bsb_placement_append(engine, NULL, "cell", &batch, 0);
}

/* It ends by exit, in which HDF5 closes every file that it knows, the parent's too. */
static void run_child(int refused)
{
    bool has;
    EXPECT(append(1), BSB_EINVAL);
    EXPECT(bsb_placement_has(engine, NULL, "cell", &has), BSB_EINVAL);
    bsb_engine_set_timeout(engine, 0);
    EXPECT(bsb_scope_write(engine, 0, NULL), BSB_EBUSY);
    close(refused);
    bsb_engine_set_timeout(engine, 60000);
    EXPECT(bsb_scope_write(engine, 0, NULL), BSB_OK);
    EXPECT(append(1000), BSB_OK);
    EXPECT(bsb_scope_end(engine), BSB_OK);
    EXPECT(bsb_scope_end(engine), BSB_EINVAL);
    exit(0);
}

int main(int argc, char **argv)
{
    int refused[2];
    if (argc != 2 || pipe(refused) != 0)
        return 2;
    EXPECT(bsb_engine_open(argv[1], 0, &engine), BSB_OK);
    EXPECT(bsb_scope_write(engine, 0, NULL), BSB_OK);
    EXPECT(bsb_placement_create(engine, NULL, "cell", 0), BSB_OK);
    EXPECT(append(3000), BSB_OK);
    if (fork() == 0)
        run_child(refused[1]);
    close(refused[1]);
    if (read(refused[0], &(char){0}, 1) != 0)
        return 2;
    EXPECT(bsb_scope_end(engine), BSB_OK);
    bsb_engine_close(engine);
    int status;
    return wait(&status) < 0 || status;
}
