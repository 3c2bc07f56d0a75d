/* Keeps the space that stored files give up for later write scopes. See docs/format.md. */
#pragma once

#include "h5/state.h"

#define SPARE_GROUP "/bsbstore_spare"

/* Whether the path is that group, or lies in it. */
bool free_space_has_path(const char *path);

/* Comes before a stored file, or a string of one, gives up its space. */
void free_space_recycle(struct h5 *h5);

/* Comes before a dataset of `size` bytes is made, and after what it replaces has been removed. */
bool free_space_offer(struct h5 *h5, uint64_t size);

/* For a dataset that has just taken the place of a smaller one. If it is the last in the file, it
 * gets room to grow, which the next program to write would otherwise take. */
void free_space_note_growth(struct h5 *h5, uint64_t old_address, uint64_t address, uint64_t size);

/* For a writer that has just opened the file. The spares hold what a commit that was cut short had
 * still to erase. */
bool free_space_erase(struct h5 *h5);

/* The last step before h5_close. It does nothing unless the file is recycling. */
bool free_space_keep(struct h5 *h5);
