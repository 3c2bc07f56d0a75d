#include "edit/importer.h"

#include <math.h>

const char *import_text(const struct import *import, const double *row, size_t column)
{
    return isnan(row[column])
               ? NULL
               : sheet_column(import->sheet, column)->texts->pdata[(size_t)row[column]];
}

bool import_back_up(struct import *import)
{
    if (!import->options.may_go_on || import->backup_fd >= 0)
        return true;
    g_autoptr(Content) content = content_get(import->view, import->node);
    return content && (import->backup_fd = io_stage(import->view->staging)) >= 0 &&
           content_stream(content, io_sink, &import->backup_fd);
}
