/* MPI yields while it waits. On a busy machine each yield gives away a whole time slice, and a
 * suite of thousands of barriers takes minutes. A process that has slept runs again at once. */
#include <sched.h>
#include <unistd.h>

int sched_yield(void)
{
    usleep(20);
    return 0;
}
