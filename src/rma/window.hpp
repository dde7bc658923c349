#pragma once

#include "comm/error_owner.hpp"

namespace tutti::rma {

class Window final : public comm::ErrorOwner {
 public:
  explicit Window(Ref<const comm::ErrorHandler> error_handler)
      : ErrorOwner(comm::OwnerKind::window, std::move(error_handler)) {}
};

}  // namespace tutti::rma
