#include "collective/execution.hpp"

#include <utility>

#include "platform/judge.hpp"
#include "platform/sites.hpp"

namespace tutti::collective {

std::string name_in_form(Kind kind, Form form) {
  const std::string_view name = name_of(kind);
  if (form == Form::blocking || kind == Kind::finalize) return std::string(name);
  if (form == Form::persistent) return fmt::format("{}_init", name);
  if (!is_single_operation(kind)) return fmt::format("the nonblocking form of {}", name);
  constexpr std::size_t verb = std::string_view("MPI_").size();
  return fmt::format("MPI_I{}{}", static_cast<char>(name[verb] - 'A' + 'a'), name.substr(verb + 1));
}

void Execution::note_error(ErrorClass error_class, std::string message) {
  if (!error_) error_ = std::make_exception_ptr(Error(error_class, std::move(message)));
}

void Execution::explain_messages(message::Standstill& standstill) const {
  if (explain_other_call(standstill)) return;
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
  bootstrap.abort(1, fmt::format("rank {} in {}{}: {}", bootstrap.job().self.rank,
                                 name_in_form(kind_, form_), line, reason));
  __builtin_unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

std::string Execution::other_call() const {
  const auto kind = static_cast<Kind>(other_label_);
  if (kind == kind_)
    return "is in an earlier or a later call. Did the ranks disagree on a count before?";
  return fmt::format("called {} instead", name_in_form(kind, form_));
}

void Execution::report_other_call(ProcessId other, std::uint8_t label) {
  if (std::exchange(has_met_other_call_, true)) return;
  other_ = other;
  other_label_ = label;
  message::Endpoint& endpoint = channel_.endpoint();
  const platform::Platform& platform = endpoint.platform();
  const bool will_be_judged = waits_in_place() && platform.judge != nullptr &&
                              platform.judge->is_present() && !endpoint.progress().threaded();
  const bool will_be_checked =
      endpoint.settings().check && !waits_in_place() && is_single_operation(kind_);
  const bool spans_jobs =
      channel_.local().group->spans_jobs() || other.job != platform.bootstrap.job().self.job;
  if ((will_be_judged || will_be_checked) && !spans_jobs) return;
  const char* rule =
      static_cast<Kind>(label) == kind_
          ? ""
          : ". All ranks of a communicator must make the same collective calls in the same order";
  end_job(fmt::format("rank {} {}{}", other.rank, other_call(), rule),
          platform.sites != nullptr ? platform.sites->line_of_caller() : "");
}

bool Execution::explain_other_call(message::Standstill& standstill) const {
  if (has_met_other_call_) {
    standstill.wants.push_back(
        {message::Want::Kind::mismatch, {other_, {channel_.context()}}, other_call()});
  }
  return has_met_other_call_;
}

void Execution::suspend(std::coroutine_handle<> /*frame*/, Condition* /*condition*/) {
  assertion_failed("a blocking operation waits in place", __FILE__, __LINE__);
}

}  // namespace tutti::collective
