#pragma once

#include "comm/error_owner.hpp"

namespace tutti::io {

class File final : public comm::ErrorOwner {
 public:
  explicit File(Ref<const comm::ErrorHandler> error_handler)
      : ErrorOwner(comm::OwnerKind::file, std::move(error_handler)) {}
};

}  // namespace tutti::io
