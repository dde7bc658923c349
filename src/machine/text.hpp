#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

// What the readers of platform files and hostfiles share.

namespace tutti::machine {

/// A line of an input file.
struct Place {
  std::string_view file;
  int line = 1;

  template <class... Arguments>
  [[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments... arguments) const {
    refuse_for(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }

  /// Throws an Error that starts with "FILE:LINE: ".
  [[noreturn]] void refuse_for(std::string_view cause) const;
};

/// A file's text in UTF-8, with no byte order mark, and with "\n" at the end of each line.
std::string decode_text(std::string_view file_name, std::string_view bytes);

std::string_view trim(std::string_view text);
/// The pieces between separators, trimmed. Empty ones count, so there is at least one.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The text in quotes for a message, cut short if it is long.
std::string quote(std::string_view text);

/// Throws an Error that quotes the text, unless it is a whole number from `least` to `most`.
int parse_whole_number(std::string_view text, int least, int most);

}  // namespace tutti::machine
