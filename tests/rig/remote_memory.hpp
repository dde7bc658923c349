#pragma once

#include <deque>
#include <functional>
#include <map>

#include "platform/remote_memory.hpp"
#include "rig/rig.hpp"
#include "rig/scheduler.hpp"

namespace tutti::rig {

/// What the ranks' network cards share.
struct Exports {
  struct Block {
    int rank;
    std::span<std::byte> memory;
  };
  std::map<std::uint64_t, Block> blocks;  ///< By key.
  std::uint64_t last_key = 0;
  std::map<int, Scheduler::Time> updating_until;  ///< By rank.
};

/// One rank's puts, gets and atomics. It delays and reorders them, refuses some, and touches the
/// origin's memory as late as it may. An update reads and writes at different times, so it undoes
/// what a processor does in between. Wrong use ends the process.
class FakeRemoteMemory final : public platform::RemoteMemory {
 public:
  /// `ring` rings this rank's doorbell.
  FakeRemoteMemory(Scheduler& scheduler, Exports& exports, const Job& job, int rank,
                   std::function<void()> ring);

  std::unique_ptr<Export> export_memory(std::span<std::byte> memory) override;
  Count longest_update(Type type, Operation operation) const override;
  bool put(const Place& to, std::span<const std::byte> data, Completion& completion) override;
  bool get(const Place& from, std::span<std::byte> buffer, Completion& completion) override;
  bool update(const Place& place, Type type, Operation operation, Count count,
              const std::byte* operand, std::byte* result, Completion& completion) override;

  /// For the transport's `peek`.
  void report_completions();

 private:
  class FakeExport;

  std::byte* find(const Place& place, Count bytes) const;
  bool start(std::function<void()> at_target);
  void finish(Completion& completion, bool has_succeeded = true);

  Scheduler& scheduler_;
  Exports& exports_;
  RemoteAccess access_;
  int rank_;
  bool can_export_;
  std::function<void()> ring_;
  int running_ = 0;
  std::deque<std::pair<Completion*, bool>> completed_;
};

}  // namespace tutti::rig
