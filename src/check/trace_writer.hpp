#pragma once

#include <unordered_map>
#include <unordered_set>

#include "check/listener.hpp"
#include "platform/platform.hpp"
#include "platform/recorder.hpp"
#include "replay/slots.hpp"
#include "replay/stream.hpp"

namespace tutti::check {

/// The listener of --record. It turns the calls into the rank's stream of a trace.
class TraceWriter final : public Listener {
 public:
  TraceWriter(platform::TraceSink& sink, const platform::Platform& platform);

  void enter(const char* call, platform::Site site) override;
  void leave(const char* call) override;
  void on_activity(bool is_active) override;
  void on_region(bool is_open) override;
  void on_failure(bool is_truncation) override;

  void on_prepared(Operation& operation) override;
  void on_start(Operation& operation) override;
  void on_request(Operation& operation) override;
  void on_partition(Operation& operation, int partition) override;
  void on_end(Operation& operation, const message::Status& status, const Origin& call) override;
  void on_abandoned(Operation& operation, const message::Request& request) override;

  void on_action(const Action& action) override;
  void on_communicator(const comm::Communicator& communicator, const Origin& call) override;
  void on_freed(const Object& object, const Origin& call) override;

 private:
  /// An event of a call under way, which may yet fail, or be overtaken by another thread's.
  struct Held {
    replay::Gap gap;
    replay::Event event;
    Count peers;
  };

  void write(replay::Event event, Count peers = 0);
  void write_held();
  void write_polls(replay::Verb next);
  void write_wait();
  void on_idle_call(std::string_view call);
  void write_match(const Operation& operation, const message::Status& status);
  void hand_in(replay::Stream piece);

  Count slot_of(const Object* object) const;
  Count slot_of(const comm::Communicator& communicator) const;
  Count adopt(const Object* object);
  void drop(const Object* object);

  platform::TraceSink& sink_;
  const platform::Platform& platform_;
  replay::StreamWriter stream_;
  std::string refusal_;

  int open_calls_ = 0;
  bool is_idle_ = false;    ///< The call under way has written nothing.
  bool is_ending_ = false;  ///< It ends MPI.
  replay::Gap gap_;         ///< Since the last event, or the last poll that is not written yet.
  Count polls_ = -1;        ///< In vain, after one that was written. Negative if none was.
  replay::Gap between_polls_;
  Count bare_polls_ = 0;  ///< Besides those, with next to no work before them.
  Count bare_work_ = 0;
  std::vector<Held> held_;
  std::uintptr_t holder_ = 0;     ///< Their thread.
  bool has_own_buffers_ = false;  ///< For buffered sends, on a communicator or a session.
  std::unordered_map<std::uintptr_t, Count> overtaken_;  ///< The request that a thread waits for.

  replay::Slots requests_;
  std::vector<Count> completed_;  ///< In the call under way.
  std::vector<Count> freed_;      ///< Those of them that are not persistent.
  Count unclaimed_request_ = -1;  ///< Of the last Action.
  Count messages_ = 0;

  replay::Slots handles_{replay::self_slot + 1};
  std::unordered_map<const Object*, Count> slots_;
  /// Communicators with persistent sends or receives, whose starts are written as plain ones.
  std::unordered_set<Count> kept_;
};

}  // namespace tutti::check
