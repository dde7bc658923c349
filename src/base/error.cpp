#include "base/error.hpp"

namespace tutti {

void throw_error(ErrorClass error_class, fmt::string_view format, fmt::format_args arguments) {
  throw Error(error_class, fmt::vformat(format, arguments));
}

}  // namespace tutti
