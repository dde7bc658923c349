#pragma once

#include <functional>

#include "check/collectives.hpp"
#include "check/held_send.hpp"
#include "check/leaks.hpp"
#include "check/listener.hpp"
#include "check/messages.hpp"

namespace tutti::check {

/// The listener of --check.
class Checker final : public Listener {
 public:
  using IsMapped = std::function<bool(const void* address)>;

  Checker(collective::Services& services, Reporter& reporter, IsMapped is_mapped);

  void on_prepared(Operation& operation) override;
  void on_start(Operation& operation) override;
  void on_partition(Operation& send, int partition) override;
  void on_end(Operation& operation, const message::Status& status, const Origin& call) override;
  void on_communicator(const comm::Communicator& communicator, const Origin& call) override;
  void on_datatype(const datatype::Datatype& type, const Origin& call) override;
  void on_freed(const Object& object, const Origin& /*call*/) override { leaks_.on_freed(object); }

  // Unlike the other listeners, it also changes what a call does.

  /// How a standard send to `peer` is to go, so that no program gets away with relying on buffers.
  message::SendMode standard_mode(ProcessId peer) const;
  /// An inactive request for such a send in place of the usual one, or null.
  Ref<message::Request> hold_back(const message::Route& route, const datatype::SendBuffer& data);
  /// At the start of every call, also in a callback.
  void let_polled_sends_go(std::string_view call);

  /// Follows the `call` that made a reordered communicator. Returns a warning, on one of its ranks.
  std::optional<std::string> on_reordered(const comm::Communicator& made, const Origin& call);

  Collectives& collectives() { return collectives_; }
  Messages& messages() { return messages_; }
  Leaks& leaks() { return leaks_; }

 private:
  void guard_buffers(Operation& operation, bool outlasts_call);
  void check_unchanged(const Operation& send, const Origin& call) const;

  message::Endpoint& endpoint_;
  Reporter& reporter_;
  IsMapped is_mapped_;
  Messages messages_;
  Collectives collectives_;
  Leaks leaks_;
  Claims claims_;
  HeldSend::List held_sends_;
};

}  // namespace tutti::check
