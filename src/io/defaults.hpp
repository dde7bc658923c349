#pragma once

#include "comm/error_owner.hpp"

namespace tutti::io {

class Defaults final : public comm::ErrorOwner {
 public:
  explicit Defaults(Ref<const comm::ErrorHandler> error_handler)
      : ErrorOwner(comm::OwnerKind::file, std::move(error_handler)) {}
};

}  // namespace tutti::io
