#include "runtime/error_handling.hpp"

namespace tutti::runtime {
namespace {

using comm::Communicator;
using comm::ErrorHandler;

/// The class, if it is a predefined one. Any other code may be 0 in its low byte, which is success.
int exit_status(ErrorCode code) { return code > 0 && code <= code_of(ErrorClass::abi) ? code : 1; }

}  // namespace

void raise_error(Rank& rank, const Communicator* communicator, std::string_view call,
                 ErrorCode code, std::string_view message) {
  const Registry<Communicator>& communicators = rank.registry<Communicator>();
  if (communicator == nullptr && rank.is_active()) {
    communicator = communicators.predefined(self_row);
    // Before MPI 4.0 such errors went to the world, which is all that older programs prepare.
    if (communicator != nullptr && !communicator->error_handler_was_set()) {
      communicator = communicators.predefined(world_row);
    }
  }
  if (communicator != nullptr) {
    const ErrorHandler& handler = communicator->error_handler();
    if (handler.kind() == ErrorHandler::Kind::errors_return) return;
    if (handler.kind() == ErrorHandler::Kind::user) {
      handler.call_user(communicators.name_of(*communicator), code);
      return;
    }
  }
  rank.abort(exit_status(code), call, fmt::format("{} ({})", message, ErrorCodes::name_of(code)));
}

}  // namespace tutti::runtime
