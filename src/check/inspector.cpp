#include "check/inspector.hpp"

#include <algorithm>

#include "check/profile_feed.hpp"
#include "check/trace_writer.hpp"

namespace tutti::check {

Inspector::Inspector(collective::Services& services, platform::Sites& sites,
                     platform::Recorder* recorder, Checker::IsMapped is_mapped)
    : endpoint_(services.endpoint), reporter_(endpoint_.platform().bootstrap, sites) {
  // It is the first to hear of a call and the last to leave, so the others take no recorded time.
  if (platform::TraceSink* sink = recorder != nullptr ? recorder->trace_sink() : nullptr) {
    trace_writer_ = std::make_unique<TraceWriter>(*sink, endpoint_.platform());
    listeners_.push_back(trace_writer_.get());
  }
  if (platform::Profiler* profiler = recorder != nullptr ? recorder->profiler() : nullptr) {
    profile_feed_ = std::make_unique<ProfileFeed>(*profiler);
    listeners_.push_back(profile_feed_.get());
  }
  if (endpoint_.settings().check) {
    checker_ = std::make_unique<Checker>(services, reporter_, std::move(is_mapped));
    listeners_.push_back(checker_.get());
  }
}

Inspector::~Inspector() = default;

bool Inspector::enter(const char* call, platform::Site site) {
  last_call_ = call;
  last_site_ = site;
  if (checker_) checker_->let_polled_sends_go(call);
  const std::uintptr_t thread = endpoint_.platform().mutex.current_thread();
  if (std::ranges::count(threads_in_calls_, thread) > 0) return false;
  threads_in_calls_.push_back(thread);
  tell(&Listener::enter, call, site);
  return true;
}

void Inspector::leave(const char* call, bool is_outermost) {
  if (!is_outermost) return;
  std::erase(threads_in_calls_, endpoint_.platform().mutex.current_thread());
  std::for_each(listeners_.rbegin(), listeners_.rend(),
                [call](Listener* listener) { listener->leave(call); });
}

void Inspector::begin(Operation& operation) {
  operation.is_running = true;
  operation.serial = ++starts_;
  tell(&Listener::on_start, operation);
}

void Inspector::conclude(Operation& operation, const message::Status& status, const Origin& call) {
  if (std::exchange(operation.is_running, false)) tell(&Listener::on_end, operation, status, call);
}

void Inspector::track(const message::Request& request, std::unique_ptr<Operation> operation) {
  tell(&Listener::on_request, *operation);
  requests_[&request] = std::move(operation);
}

Operation* Inspector::operation_of(const message::Request& request) const {
  const auto found = requests_.find(&request);
  return found != requests_.end() ? found->second.get() : nullptr;
}

void Inspector::report_open_epoch() const {
  reporter_.end_job(
      "a one-sided call is in no closed epoch",
      {{reporter_.own_rank(),
        fmt::format("calls {} with no MPI_Win_fence after its last access to a window", last_call_),
        last_site_}});
}

void Inspector::report_breach(const Origin& call, std::string_view cause) const {
  reporter_.end_job(
      "the standard forbids a call that is accepted without --check",
      {{reporter_.own_rank(), fmt::format("calls {}: {}", call.call(), cause), call.site}});
}

void Inspector::check_all_completed() const {
  const Party finalization{reporter_.own_rank(),
                           fmt::format("calls {} without completing it", last_call_), last_site_};
  const Operation* oldest = nullptr;
  for (const auto& [request, operation] : requests_) {
    if (request->active() && (oldest == nullptr || operation->serial < oldest->serial))
      oldest = operation.get();
  }
  if (oldest != nullptr) {
    reporter_.end_job("a request is never completed",
                      {{finalization.rank, "starts " + oldest->description(), oldest->origin.site},
                       finalization});
  }
}

}  // namespace tutti::check
