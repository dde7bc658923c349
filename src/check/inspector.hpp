#pragma once

#include <functional>
#include <memory>

#include "check/collectives.hpp"
#include "check/held_send.hpp"
#include "check/leaks.hpp"
#include "check/messages.hpp"
#include "platform/recorder.hpp"

namespace tutti::check {

/// Follows what the program asks for, from each operation's start until the program learns of its
/// end. It checks that for --check, and tells the Recorder of --report. A rank has one only then.
class Inspector {
 public:
  using IsMapped = std::function<bool(const void* address)>;

  /// `recorder` may be null.
  Inspector(collective::Services& services, platform::Sites& sites, platform::Recorder* recorder,
            IsMapped is_mapped);

  bool is_checking() const { return checks_.has_value(); }

  /// Bracket a call. `enter` returns whether it is its thread's outermost.
  bool enter(const char* call, platform::Site site);
  void leave(bool is_outermost);

  // Operations

  /// Just before it starts. `outlasts_call` is false for a blocking one.
  void begin(Operation& operation, bool outlasts_call);
  /// It is marked as ready.
  void guard_partition(Operation& send, int partition) const;
  /// When the program learns that it is complete, in `call`.
  void conclude(Operation& operation, const message::Status& status, const Origin& call);
  void on_one_sided(const comm::Communicator& members, int target, Count bytes, bool is_get);

  /// How a standard send to `peer` is to go, so that no program gets away with relying on buffers.
  message::SendMode standard_mode(ProcessId peer) const;
  /// An inactive request for such a send in place of the usual one, or null.
  Ref<message::Request> hold_back(const message::Route& route, const datatype::SendBuffer& data);

  // Requests that the program holds

  void track(const message::Request& request, std::unique_ptr<Operation> operation);
  /// Null if it is not tracked.
  Operation* operation_of(const message::Request& request) const;
  void forget(const message::Request& request) { requests_.erase(&request); }

  // Only if `is_checking`

  Collectives& collectives() { return checks_->collectives; }
  Messages& messages() { return checks_->messages; }
  Leaks& leaks() { return checks_->leaks; }
  /// Follows the `call` that made a reordered communicator. Returns a warning, on one of its ranks.
  std::optional<std::string> on_reordered(const comm::Communicator& made, const Origin& call);
  /// Ends the job if the program has not completed a request.
  void check_all_completed() const;
  /// This rank has accessed a window, and no fence has followed.
  [[noreturn]] void report_open_epoch() const;
  /// `call` has done what the standard forbids, and what is accepted in a job that is not checked.
  [[noreturn]] void report_breach(const Origin& call, std::string_view cause) const;
  /// The call that this rank entered last.
  Origin last_call() const { return {last_call_, last_site_}; }

 private:
  struct Checks {
    Checks(collective::Services& services, const Reporter& reporter)
        : messages(services.endpoint, reporter), collectives(services, reporter), leaks(reporter) {}

    Messages messages;
    Collectives collectives;
    Leaks leaks;
  };

  void record_start(const Operation& operation);
  void record_topology_traffic(const Operation& operation, ContextId topology);
  void guard_buffers(Operation& operation, bool outlasts_call);
  void check_unchanged(const Operation& send, const Origin& call) const;
  void let_polled_sends_go();

  message::Endpoint& endpoint_;
  platform::Recorder* recorder_;
  IsMapped is_mapped_;
  Reporter reporter_;
  std::optional<Checks> checks_;
  Claims claims_;
  HeldSend::List held_sends_;
  std::unordered_map<const message::Request*, std::unique_ptr<Operation>> requests_;
  std::vector<std::uintptr_t> threads_in_calls_;
  std::uint64_t starts_ = 0;
  const char* last_call_ = "";
  platform::Site last_site_;
};

}  // namespace tutti::check
