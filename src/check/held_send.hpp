#pragma once

#include "message/endpoint.hpp"

namespace tutti::check {

/// A nonblocking standard send that would have been buffered, and now completes only when it is
/// matched. A program that relies on the buffer then deadlocks, and is told so.
///
/// One that polls would instead spin for ever, and nothing could be sure why. So the data is
/// copied, and the send can be let go.
class HeldSend final : public message::Pooled<HeldSend>, public ListHook<HeldSend> {
 public:
  /// The running ones, oldest first.
  using List = IntrusiveList<HeldSend, HeldSend>;

  HeldSend(message::Endpoint& endpoint, List& running, const message::Route& route,
           const datatype::SendBuffer& data);

  void cancel() override;
  void explain(message::Standstill& standstill) const override;

  platform::Nanoseconds started_at() const { return started_at_; }
  /// Completes a running one, while its message goes on waiting.
  void let_go();

 private:
  struct Copy;

  void launch() override;

  message::Endpoint& endpoint_;
  List& running_;
  message::Route route_;
  datatype::SendBuffer data_;
  Ref<const datatype::Datatype> layout_;
  platform::Nanoseconds started_at_ = 0;
  Copy* copy_ = nullptr;  ///< While this runs.
};

}  // namespace tutti::check
