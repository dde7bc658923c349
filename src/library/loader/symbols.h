#pragma once

#include <link.h>
#include <stdbool.h>

/// Whether a loaded object exports the symbol itself.
bool defines(const struct link_map* object, const char* name);
