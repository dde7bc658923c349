#pragma once

#include "check/listener.hpp"
#include "platform/recorder.hpp"

namespace tutti::check {

/// The listener of --report and --trace. It puts the stream in the Profiler's terms.
class ProfileFeed final : public Listener {
 public:
  explicit ProfileFeed(platform::Profiler& profiler) : profiler_(profiler) {}

  void enter(const char* call, platform::Site site) override { profiler_.enter(call, site); }
  void leave(const char* /*call*/) override { profiler_.leave(); }
  void on_region(bool is_open) override { profiler_.on_region(is_open); }
  void on_start(Operation& operation) override;
  void on_end(Operation& operation, const message::Status& status, const Origin& call) override;
  void on_one_sided(const comm::Communicator& members, int target, Count bytes,
                    bool is_get) override;

 private:
  void count_topology_traffic(const Operation& operation, ContextId topology);

  platform::Profiler& profiler_;
};

}  // namespace tutti::check
