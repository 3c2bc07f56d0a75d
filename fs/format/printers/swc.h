#pragma once

#include "format/morphology.h"

void swc_print(GString *out, const bsb_morphology *morphology);
