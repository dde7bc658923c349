#pragma once

#include <fmt/core.h>

#include <deque>
#include <functional>
#include <memory>

#include "host/recording/profiler.hpp"
#include "profile/profile.hpp"
#include "profile/sheet_reader.hpp"

namespace tutti::profile {

inline constexpr JobId scripted_job_id = 7;

/// The real recorder on a sheet in ordinary memory, with a clock that the test moves.
class ScriptedRank final : platform::Clock, platform::Sites {
 public:
  explicit ScriptedRank(const host::recording::Budget& budget)
      : memory_(host::recording::Sheet::bytes_for(budget)), sheet(memory_.data(), budget) {
    start_program(scripted_job_id);
  }

  void start_program(JobId job) {
    recorder = std::make_unique<host::recording::SheetProfiler>(
        sheet, job, static_cast<Clock&>(*this), static_cast<Sites&>(*this));
  }

  /// From line `line` of "main.c".
  void call(const char* name, std::uint64_t line, Nanoseconds length,
            const std::function<void()>& inside = {}) {
    recorder->enter(name, {1, line});
    time += length;
    if (inside) inside();
    recorder->leave();
  }
  void send(int to, int tag, Count bytes, Nanoseconds length = 10) {
    call("MPI_Send", 1, length, [&] {
      recorder->on_send({scripted_job_id, to}, {1, 0, tag}, bytes);
    });
  }
  void receive(int from, int tag, Count bytes, Nanoseconds length = 10) {
    receive_as(++order_, from, tag, bytes, length);
  }
  void receive_as(std::uint64_t order, int from, int tag, Count bytes, Nanoseconds length = 10) {
    call("MPI_Recv", 2, length, [&] {
      recorder->on_receive({scripted_job_id, from}, {1, 0, tag}, bytes, order);
    });
  }
  void finalize() { call("MPI_Finalize", 3, 0); }

 private:
  Nanoseconds now() override { return time; }
  Nanoseconds resolution() override { return 1; }
  Caller caller() override { return {}; }
  platform::Site site_of(const void* /*return_address*/) override { return {}; }
  std::string place_of(platform::Site site) override { return std::to_string(site.offset); }
  std::string describe(platform::Site /*site*/) override { return {}; }

  std::vector<std::byte> memory_;
  std::uint64_t order_ = 0;

 public:
  Nanoseconds time = 0;
  host::recording::Sheet sheet;
  std::unique_ptr<host::recording::SheetProfiler> recorder;
};

struct ScriptedJob {
  explicit ScriptedJob(int rank_count, host::recording::Budget budget = {1024, 64, 64})
      : ScriptedJob(rank_count, rank_count, budget) {}
  /// Only the first `played` ranks leave a record.
  ScriptedJob(int rank_count, int played, host::recording::Budget budget)
      : facts{.command = "./main", .hosts = {"a"}, .host_by_rank = std::vector<int>(rank_count)} {
    for (int rank = 0; rank < played; ++rank) ranks.emplace_back(budget);
  }

  ScriptedRank& operator[](int rank) { return ranks[rank]; }

  HostRecord record(int first, int last, Nanoseconds end = 0) const {
    SheetReader reader(0, end, static_cast<int>(facts.host_by_rank.size()),
                       [&](const std::string& line) { return fmt::format("{}:{}", file, line); });
    for (int rank = first; rank <= last; ++rank) reader.read(rank, ranks[rank].sheet);
    return reader.take_record();
  }
  Profile profile(Nanoseconds end = 0) const {
    return merge(facts, {record(0, static_cast<int>(ranks.size()) - 1, end)});
  }

  JobFacts facts;
  std::string file = "main.c";
  std::deque<ScriptedRank> ranks;
};

}  // namespace tutti::profile
