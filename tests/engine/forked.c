/* forked NETWORK: after some calls, forks. The parent's write scope must then keep the child out.
 */
#include <bsbstore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    bsb_engine *engine;
    int locked[2];
    if (argc != 2 || pipe(locked) != 0 || bsb_engine_open(argv[1], BSB_NO_SYNC, &engine))
        return 2;
    for (int i = 0; i < 3; i++)
        if (bsb_network_set_attribute(engine, NULL, "note", "parent", 0))
            return fputs(bsb_error_message(), stderr), 1;
    if (fork() == 0) {
        close(locked[1]);
        bsb_engine_set_timeout(engine, 0);
        _exit(read(locked[0], &(char){0}, 1) != 1 ||
              bsb_network_set_attribute(engine, NULL, "note", "child", 0) != BSB_EBUSY);
    }
    int status;
    if (bsb_scope_write(engine, 0, NULL) || write(locked[1], "", 1) != 1 || wait(&status) < 0 ||
        bsb_scope_abort(engine))
        return fputs(bsb_error_message(), stderr), 1;
    bsb_engine_close(engine);
    return status != 0;
}
