/* What fork() does to the library. The child has one thread, and shares the parent's locks and open
 * files. So no thread is inside HDF5 at that moment, and the child lets go of what is not its own.
 */
#pragma once

#include <sys/queue.h>

/* Makes that so from here on. Adding a hook does too. */
void fork_watch(void);

/* Part of an object that a child cannot use as it finds it. */
struct fork_hook {
    void (*in_child)(void *object);
    void *object;
    LIST_ENTRY(fork_hook) link;
};

/* The hook must stay where it is until it is removed. `in_child` takes no lock. */
void fork_hook_add(struct fork_hook *hook, void (*in_child)(void *object), void *object);
void fork_hook_remove(struct fork_hook *hook);

/* Surround a short step that no fork may cut in two. Nothing else is locked in between. */
void fork_defer(void);
void fork_allow(void);

/* It is one higher in a child than in its parent. */
unsigned fork_generation(void);
