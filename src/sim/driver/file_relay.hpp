#pragma once

#include <vector>

#include "os/event_loop.hpp"
#include "sim/segment.hpp"

namespace tutti::sim {

/// Passes on what the ranks write to standard output and standard error where those are files, as
/// few programs notice a full disk themselves. The closing of a pipe sends them SIGPIPE in any
/// case.
class FileRelay {
 public:
  /// Tells the scheduler through `state` how it fares.
  FileRelay(Header::Relay& state, bool is_wanted);

  /// In a child: sends its streams through this relay.
  void route_streams();
  /// For one turn of the loop.
  void watch(os::EventLoop& loop);
  /// Passes on the rest. Returns `status`, or that of a failure if output was lost.
  int finish(int status);

 private:
  struct Channel {
    int stream;  ///< The first that goes through it. Both do if they are one file, to keep order.
    os::Pipe pipe;
  };

  bool forward(const Channel& channel);

  Header::Relay& state_;
  std::vector<Channel> channels_;
};

}  // namespace tutti::sim
