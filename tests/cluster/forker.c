/* forker NETWORK: forks in a write scope, and commits once the child has dropped its copy of it. */
#include <bsbstore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const double positions[9000];
    bsb_batch batch = {.positions = {3000, positions}};
    bsb_engine *engine;
    if (argc != 2 || bsb_engine_open(argv[1], 0, &engine) || bsb_scope_write(engine, 0, NULL) ||
        bsb_placement_create(engine, NULL, "cell", 0) ||
        bsb_placement_append(engine, NULL, "cell", &batch, 0))
        return fputs(bsb_error_message(), stderr), 1;
    if (fork() == 0)
        _exit((int)bsb_scope_abort(engine));
    int status;
    if (wait(&status) < 0 || status || bsb_scope_end(engine))
        return fputs(bsb_error_message(), stderr), 1;
    bsb_engine_close(engine);
    return 0;
}
