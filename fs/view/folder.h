/* Folders in files/. BSB can list and load only the ids at the top of its store, so all ids stay
 * there, and spell their paths with a mark: files/a/b/c has the id a|b|c.
 *
 * 1. A folder is an empty stored file whose id ends in the mark, and whose meta has "is_folder".
 * 2. A file lies in the folder with the longest id that its own begins with, or else in files/. The
 *    rest of its id is its name. So without folders every id is a name, with or without marks.
 * 3. No write of ours moves a file by the way: see edit/folders.h.
 *
 * The node of a file or a folder has the whole id as its object. */
#pragma once

#include "view/node.h"

#define FOLDER_KEY "is_folder"

/* Whether the id is a folder's. `mode` may be NULL, and gets -1 if the folder has none. */
bool folder_find(struct scope *scope, const char *id, bool *found, int *mode);

/* Whether a folder takes the name away from the directory with this prefix, by rule 2. */
bool folder_hides(struct scope *scope, const char *prefix, const char *name, bool *hides);
