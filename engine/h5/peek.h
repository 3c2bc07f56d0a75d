/* Describes a small, direct table from its bytes in the file.
 *
 * Opening a dataset costs HDF5 more than reading thousands of its rows, and a network has thousands
 * of small datasets. So for the usual ones HDF5 only finds and verifies the object header. */
#pragma once

#include "h5/table.h"

/* Fills in a table that has only its path. False at anything
 * unusual, and for a file that is open for writing: then the table is as it was, and HDF5 decides.
 */
bool table_peek(struct h5 *h5, struct table *table);
