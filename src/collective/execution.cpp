#include "collective/execution.hpp"

#include <utility>

namespace tutti::collective {

void Execution::note_error(ErrorClass error_class, std::string message) {
  if (!error_) error_ = std::make_exception_ptr(Error(error_class, std::move(message)));
}

void Execution::end_job(std::string_view reason) const {
  platform::Bootstrap& bootstrap = channel_.endpoint().platform().bootstrap;
  bootstrap.abort(
      1, fmt::format("rank {} in {}: {}", bootstrap.job().self.rank, name_of(kind_), reason));
  __builtin_unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

void Execution::report_other_call(ProcessId other, std::uint8_t label) const {
  if (static_cast<Kind>(label) == kind_) {
    end_job(fmt::format(
        "rank {} is in an earlier or a later call. Did the ranks disagree on a count before?",
        other.rank));
  }
  end_job(
      fmt::format("rank {} called {} instead. All ranks of a communicator must make the same "
                  "collective calls in the same order",
                  other.rank, name_of(static_cast<Kind>(label))));
}

void Execution::suspend(std::coroutine_handle<> /*frame*/, Condition* /*condition*/) {
  assertion_failed("a blocking operation waits in place", __FILE__, __LINE__);
}

}  // namespace tutti::collective
