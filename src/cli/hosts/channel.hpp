#pragma once

#include <deque>
#include <memory>

#include "cli/hosts/events.hpp"
#include "cli/hosts/message.hpp"

namespace tutti::cli {

using Deliver = std::function<void(const Message&)>;

/// A message as it is sent. It is shared, as a large one may wait for many channels.
using Frame = std::shared_ptr<const std::string>;
Frame frame(const Message& message);

/// Carries messages over a pair of byte streams, and never blocks unless it is asked to. SIGPIPE
/// must be blocked.
class Channel {
 public:
  Channel() = default;
  Channel(host::Descriptor input, host::Descriptor output);

  /// What cannot be sent, as the other end has gone, is dropped.
  void send(Frame bytes);
  void send(const Message& message) { send(frame(message)); }
  /// The next whole message that has been read. Heartbeats are left out.
  std::optional<Message> take();

  void watch(Poller& poller);
  /// Reads what has arrived.
  void read();
  /// Waits until all is sent.
  void flush();
  void close();
  /// Lets the other end see the stream end, and goes on reading.
  void close_output();

  /// False once nothing more can arrive. Messages may still wait to be taken.
  bool open() const { return static_cast<bool>(input_); }
  /// Whether it closed because what arrived was no message.
  bool garbled() const { return garbled_; }
  int descriptor() const { return input_.get(); }

  /// To be called on every beat of a Pulse. True if the other end has been silent for too long.
  bool count_beat(int most = Pulse::beats_of_silence) { return ++silent_beats_ > most; }

  /// For the greetings, which are lines of text: the bytes that have been read and not taken.
  std::string_view unread() const { return std::string_view(received_).substr(taken_); }
  void skip(std::size_t bytes) { taken_ += bytes; }

 private:
  void write();

  host::Descriptor input_;
  host::Descriptor output_;
  std::string received_;
  std::size_t taken_ = 0;
  std::deque<Frame> unsent_;
  std::size_t written_ = 0;  ///< Of the first of them.
  int silent_beats_ = 0;
  bool garbled_ = false;
};

}  // namespace tutti::cli
