#pragma once

#include <string>

namespace tutti::cli {

/// The absolute path of this program, with no links in it.
std::string own_executable();

/// The folder that holds bin/, include/ and lib/. It is found from this executable, so a build or
/// an install can be moved.
std::string installation_prefix();

}  // namespace tutti::cli
