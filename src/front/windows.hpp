#pragma once

#include "front/windows/entry.hpp"

namespace tutti::front {

inline Ref<const comm::ErrorHandler> win_get_errhandler(Call& /*call*/, const rma::Window& win) {
  return &win.error_handler();
}

}  // namespace tutti::front
