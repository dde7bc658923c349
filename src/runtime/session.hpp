#pragma once

#include "comm/error_owner.hpp"

namespace tutti::runtime {

class Session final : public comm::ErrorOwner {
 public:
  explicit Session(Ref<const comm::ErrorHandler> error_handler)
      : ErrorOwner(comm::OwnerKind::session, std::move(error_handler)) {}
};

}  // namespace tutti::runtime
