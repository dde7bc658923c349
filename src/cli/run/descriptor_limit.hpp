#pragma once

#include <sys/resource.h>

namespace tutti::cli {

/// Throws if even the hard limit on open files is too low to launch this many ranks.
void check_descriptor_limit(long ranks);

/// Raises the limit on open files as far as it goes, and returns the old one. Ranks get that back,
/// because a program that uses select breaks on high descriptors.
rlimit raise_descriptor_limit();

}  // namespace tutti::cli
