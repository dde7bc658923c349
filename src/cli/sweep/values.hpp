#pragma once

#include "cli/flags/parser.hpp"

namespace tutti::sweep {

using cli::Words;

/// More are a slip of the finger, and would fill the folder before they ended.
inline constexpr std::size_t most_runs = 100'000;

/// Adds to `values` those of a list such as "1,8..64,100..300+100" that it does not have yet.
/// Throws a CommandError that names `flag`.
void add_values(std::string_view flag, std::string_view list, Words& values);

/// With `separator` between them.
std::string join(const Words& words, std::string_view separator);
/// As one would type them to a shell.
std::string command_line(Arguments words);
/// Bytes that are no UTF-8 become replacement characters.
std::string as_utf8(const std::string& text);

}  // namespace tutti::sweep
