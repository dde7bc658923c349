#pragma once

#include <string>
#include <string_view>

namespace tutti::sweep {

/// If `platform` is a family with no sides, such as torus or torus:2d, the shorthand of a compact
/// one with at least `hosts` hosts. Otherwise `platform` itself. Throws a CommandError.
std::string size_platform(std::string_view platform, int hosts);

}  // namespace tutti::sweep
