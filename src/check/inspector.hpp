#pragma once

#include <memory>

#include "check/checker.hpp"
#include "platform/recorder.hpp"

namespace tutti::check {

class ProfileFeed;
class TraceWriter;

/// The stream of a rank's calls. It follows each operation from its start until the program learns
/// of its end, and tells the listeners of --check, --report and --record. A rank has one only then.
class Inspector {
 public:
  /// `recorder` may be null.
  Inspector(collective::Services& services, platform::Sites& sites, platform::Recorder* recorder,
            Checker::IsMapped is_mapped);
  ~Inspector();

  /// Null without --check.
  Checker* checker() const { return checker_.get(); }
  bool is_checking() const { return checker_ != nullptr; }
  /// Whether a listener wants to know where each call is made, which takes time to find.
  bool needs_sites() const { return checker_ || profile_feed_; }
  bool is_tracing() const { return trace_writer_ != nullptr; }

  /// Bracket a call. `enter` returns whether it is its thread's outermost.
  bool enter(const char* call, platform::Site site);
  void leave(const char* call, bool is_outermost);

  /// Just before it starts.
  void begin(Operation& operation);
  /// When the program learns that it is complete, in `call`.
  void conclude(Operation& operation, const message::Status& status, const Origin& call);

  /// Passes on an event that changes nothing here.
  template <class... Parameters>
  void tell(void (Listener::*event)(Parameters...), std::type_identity_t<Parameters>... arguments) {
    for (Listener* listener : listeners_) (listener->*event)(arguments...);
  }

  // Requests that the program holds

  void track(const message::Request& request, std::unique_ptr<Operation> operation);
  /// Null if it is not tracked.
  Operation* operation_of(const message::Request& request) const;
  void forget(const message::Request& request) { requests_.erase(&request); }

  // Only if `is_checking`

  /// Ends the job if the program has not completed a request.
  void check_all_completed() const;
  /// This rank has accessed a window, and no fence has followed.
  [[noreturn]] void report_open_epoch() const;
  /// `call` has done what the standard forbids, and what is accepted in a job that is not checked.
  [[noreturn]] void report_breach(const Origin& call, std::string_view cause) const;
  /// The call that this rank entered last.
  Origin last_call() const { return {last_call_, last_site_}; }

 private:
  message::Endpoint& endpoint_;
  Reporter reporter_;
  std::unique_ptr<TraceWriter> trace_writer_;
  std::unique_ptr<ProfileFeed> profile_feed_;
  std::unique_ptr<Checker> checker_;
  std::vector<Listener*> listeners_;
  std::unordered_map<const message::Request*, std::unique_ptr<Operation>> requests_;
  std::vector<std::uintptr_t> threads_in_calls_;
  std::uint64_t starts_ = 0;
  const char* last_call_ = "";
  platform::Site last_site_;
};

}  // namespace tutti::check
