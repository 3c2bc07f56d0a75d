/* Spares the next scope the open, where opens are slow. No lock is kept. */
#pragma once

#include <stdbool.h>

struct descriptor {
    int fd; /* -1 with errno if it could not be opened */
    bool writable;
    unsigned forks;
};

/* A descriptor of the file that is at `path`. */
struct descriptor keeper_open(const char *path, bool writable);
/* In place of close, for one that holds no lock any more. */
void keeper_give_back(struct descriptor descriptor, const char *path);
/* Closes what is kept, and ends the thread that would. */
void keeper_stop(void);
