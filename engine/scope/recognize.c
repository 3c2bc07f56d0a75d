#include "scope/recognize.h"

#include "base/pool.h"
#include "h5/attribute.h"
#include "h5/group.h"

static bool has_morphologies(hid_t file)
{
    return link_exists(file, "morphologies") && link_exists(file, "morphology_meta");
}

bool is_nix(hid_t file)
{
    POOL_AUTO char *scratch = pool_text(NULL, "");
    const char *format = NULL;
    return scratch && attribute_text(scratch, file, "format", &format) && format &&
           strcmp(format, "nix") == 0;
}

bool holds_only_morphologies(hid_t file)
{
    return has_morphologies(file) && !attribute_exists(file, "bsb_hdf5_version") &&
           !link_exists(file, "placement") && !link_exists(file, "connectivity") &&
           !link_exists(file, "files");
}

bool recognize(hid_t file)
{
    if (attribute_exists(file, "configuration_string"))
        return link_exists(file, "cells")
                   ? fail(BSB_EVERSION, "a BSB version 3 network, which is another format")
                   : fail(BSB_ENOTBSB, "a BSB simulation result, not a network");
    if (attribute_exists(file, "bsb_hdf5_version") || has_morphologies(file) ||
        (link_exists(file, "placement") && link_exists(file, "connectivity")))
        return true;
    return is_nix(file) ? fail(BSB_ENOTBSB, "a simulation result (NIX), not a network; name its "
                                            "network, and give this file as -o results=PATH")
                        : fail(BSB_ENOTBSB, "an HDF5 file, but not a BSB network");
}
