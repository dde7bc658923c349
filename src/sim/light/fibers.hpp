#pragma once

#include "host/sites/source_lines.hpp"
#include "launch/supervision/status_server.hpp"
#include "sim/driver/light_link.hpp"
#include "sim/light/globals.hpp"
#include "sim/light/stacks.hpp"
#include "sim/scheduler/executor.hpp"

namespace tutti::sim {

/// Runs the ranks as fibers of this process, which is the program's.
class Fibers final : public Executor {
 public:
  /// Each rank starts in `body`, with its own copy of `globals`.
  Fibers(SharedSegment segment, LightLink& link, const LightRequest& request,
         std::span<const Bytes> globals, void (*body)());

  // For the ranks.

  SharedSegment segment() const { return segment_; }
  pid_t process() const { return link_.process; }
  /// The rank that has the turn, or Globals::no_rank in the scheduler.
  int running() const { return link_.running.load(std::memory_order_relaxed) - 1; }
  /// Returns when the rank next has the turn.
  void give_turn_back() { stacks_.leave(); }
  [[noreturn]] void end_rank(int status);
  /// Ends the run, as MPI_Abort does, since the rank `action`.
  [[noreturn]] void refuse(std::string_view action);
  /// As KeepForEachRank. A shared library's constructor may get there before any fiber exists.
  static void keep_for_each_rank(void* pointer) { kept_pointer = static_cast<void**>(pointer); }
  bool is_on_stack(const void* address) const { return stacks_.contains(running(), address); }
  /// For the handler of SIGSEGV.
  void note_fault(const void* address);

  void start(int /*rank*/) override {}
  void expect(int rank) override;
  void resume(int rank) override;
  bool await_turn(int /*rank*/) override { return exits_.empty(); }
  void await_event() override {}
  std::optional<host::Stillness> look_at_threads(int /*rank*/) const override {
    return std::nullopt;
  }
  std::string spawn(int parent, std::string_view request) override;
  bool has_news() const override;
  News take_news(std::optional<int> running) override;
  void say(const std::string& message) override;
  void show(const std::string& picture) override;
  void describe_places(diagnosis::Testimony& testimony) override;

  /// Before any other code runs that might sleep, or the process ends.
  void unload() { globals_.load(Globals::no_rank); }

 private:
  void note_failure(int status, std::string_view message);

  SharedSegment segment_;
  LightLink& link_;
  Globals globals_;
  Stacks stacks_;
  static inline constinit void** kept_pointer = nullptr;
  std::vector<void*> kept_values_;  ///< By rank.
  std::optional<int> exit_status_;  ///< Of the rank that has just had the turn.
  std::vector<Exit> exits_;
  int ticks_ = 0;
  std::string timeout_;
  launch::StatusServer status_;
  host::SourceLines lines_;
};

}  // namespace tutti::sim
