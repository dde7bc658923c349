#pragma once

#include <string>
#include <string_view>

// These know only ASCII, since the C library's functions follow the program's locale.

namespace tutti {

/// Without the white space at both ends.
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

}  // namespace tutti
