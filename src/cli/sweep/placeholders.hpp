#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tutti::sweep {

/// The parameters of one point, and the rank count as "n".
using Bindings = std::map<std::string, std::string, std::less<>>;

/// Whether a parameter can be called so.
bool is_name(std::string_view text);

/// Replaces each {NAME}, and each formula such as {100*sqrt(n)}, and adds the names to `used`.
/// Other braces stay, as those of JSON and ${HOME} do. Throws a CommandError.
std::string fill_in(std::string_view text, const Bindings& bindings, std::set<std::string>& used);

}  // namespace tutti::sweep
