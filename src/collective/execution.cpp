#include "collective/execution.hpp"

#include <utility>

#include "platform/sites.hpp"

namespace tutti::collective {

std::string name_in_form(Kind kind, Form form) {
  const std::string_view name = name_of(kind);
  if (form == Form::blocking) return std::string(name);
  if (form == Form::persistent) return fmt::format("{}_init", name);
  if (!is_single_operation(kind)) return fmt::format("the nonblocking form of {}", name);
  constexpr std::size_t verb = std::string_view("MPI_").size();
  return fmt::format("MPI_I{}{}", static_cast<char>(name[verb] - 'A' + 'a'), name.substr(verb + 1));
}

void Execution::note_error(ErrorClass error_class, std::string message) {
  if (!error_) error_ = std::make_exception_ptr(Error(error_class, std::move(message)));
}

void Execution::explain_messages(message::Standstill& standstill) const {
  const std::size_t before = standstill.wants.size();
  for (const message::Route& route : channel_.endpoint().unmatched_routes()) {
    const auto [context, source, tag] = route.envelope;
    if (tag == tag_ &&
        (context == channel_.local().context || context == channel_.remote().context)) {
      standstill.wants.push_back({message::Want::Kind::joint, route});
    }
  }
  if (standstill.wants.size() == before) standstill.add_service("");
}

void Execution::end_job(std::string_view reason, std::string_view line) const {
  platform::Bootstrap& bootstrap = channel_.endpoint().platform().bootstrap;
  bootstrap.abort(1, fmt::format("rank {} in {}{}: {}", bootstrap.job().self.rank, name_of(kind_),
                                 line, reason));
  __builtin_unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

void Execution::report_other_call(ProcessId other, std::uint8_t label) const {
  platform::Sites* sites = channel_.endpoint().platform().sites;
  const std::string line = sites != nullptr && waits_in_place() ? sites->line_of_caller() : "";
  if (static_cast<Kind>(label) == kind_) {
    end_job(
        fmt::format(
            "rank {} is in an earlier or a later call. Did the ranks disagree on a count before?",
            other.rank),
        line);
  }
  end_job(fmt::format("rank {} called {} instead. All ranks of a communicator must make the same "
                      "collective calls in the same order",
                      other.rank, name_of(static_cast<Kind>(label))),
          line);
}

void Execution::suspend(std::coroutine_handle<> /*frame*/, Condition* /*condition*/) {
  assertion_failed("a blocking operation waits in place", __FILE__, __LINE__);
}

}  // namespace tutti::collective
