#pragma once

#include "front/files/entry.hpp"

namespace tutti::front {

inline Ref<const comm::ErrorHandler> file_get_errhandler(Call& /*call*/, const io::File& file) {
  return &file.error_handler();
}

}  // namespace tutti::front
