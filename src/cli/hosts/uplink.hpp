#pragma once

#include "cli/hosts/channel.hpp"

namespace tutti::cli {

/// The line from a host's keeper to the rest of the job, through its agent.
class Uplink {
 public:
  Uplink(Channel channel, int host, long fault_seconds)
      : channel_(std::move(channel)), host_(host), pulse_(fault_seconds) {}

  /// Waits until the agent has it, which never takes long.
  template <class... Fields>
  void send(Kind kind, const Fields&... fields) {
    channel_.send(compose(kind, host_, fields...));
    channel_.flush();
  }

  /// `take` is to be called until it gives nothing, before waiting for these.
  int descriptor() const { return channel_.descriptor(); }
  Time deadline() const { return pulse_.next(); }
  std::optional<Message> take() {
    if (std::optional<Message> message = channel_.take()) return message;
    channel_.read();
    if (pulse_.beat() && channel_.count_beat(beats_of_silence)) channel_.close();
    return channel_.take();
  }

  /// False once the agent has gone or fallen silent, and nothing of the job may be left.
  bool open() const { return channel_.open(); }
  void close() { channel_.close(); }

 private:
  /// Longer than the launcher waits, so that it sees the frozen agent before it sees ranks die.
  static constexpr int beats_of_silence = Pulse::beats_of_silence + 3;

  Channel channel_;
  int host_;
  Pulse pulse_;
};

}  // namespace tutti::cli
