#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/packer.hpp"
#include "base/types.hpp"
#include "diagnosis/rank_set.hpp"

// What a rank and its judge say to each other. Ranks are those of MPI_COMM_WORLD unless it says
// otherwise. A change here needs a new `wire::version`, `control_version` and `stage_signature`.

namespace tutti::diagnosis {

/// The other end of a message, as the program named it.
struct Address {
  int peer = any_source;
  int peer_in_communicator = undefined;  ///< If that is known.
  int tag = any_tag;
  std::string communicator;  ///< Empty if it is not known.

  friend auto operator<=>(const Address&, const Address&) = default;
  static auto fields(auto& self) {
    return std::tie(self.peer, self.peer_in_communicator, self.tag, self.communicator);
  }
};

/// One thing that a wait needs.
struct Need {
  enum class Kind : std::uint8_t {
    // The program on the other rank has to make a call.
    receive,
    synchronous_send,
    standard_send,
    /// A collective or a partitioned transfer, which also moves while the other rank waits.
    joint,
    mismatch,  ///< The other rank has made another collective call, the `operation`. Nothing helps.
    proxy,     ///< As `joint`, but only the simulator's scheduler knows the peer.
    service,   ///< Something that any rank of the job may do or pass on, such as to free a lock.
    outside,   ///< Something that needs no rank of the job: a time limit, another job, a callback.
  };

  Kind kind = Kind::outside;
  Address address;
  RankSet sources;        ///< Of a receive from any source. Empty for the whole job.
  std::string operation;  ///< What it is part of, unless that is the call that waits.

  bool is_point_to_point() const { return kind == Kind::receive || is_send(); }
  bool is_for_one_rank() const { return is_point_to_point() || kind == Kind::joint; }
  bool is_send() const { return kind == Kind::synchronous_send || kind == Kind::standard_send; }

  friend auto operator<=>(const Need&, const Need&) = default;
  static auto fields(auto& self) {
    return std::tie(self.kind, self.address, self.sources, self.operation);
  }
};

/// One thread in one MPI call.
struct Wait {
  std::string call;
  std::string place;  ///< From `Sites::place_of`, until a judge puts that into words.
  bool needs_all = true;
  std::vector<Need> needs;
  Count left_out = 0;  ///< Needs beyond those.

  static auto fields(auto& self) {
    return std::tie(self.call, self.place, self.needs_all, self.needs, self.left_out);
  }
};

/// A message that no receive has asked for.
struct Stray {
  /// What alone keeps it from a receive that is waited for.
  enum class Misfit : std::uint8_t { several, tag, source, communicator, collective };

  Address address;
  Misfit misfit = Misfit::several;
  std::string operation{};  ///< The collective that it is part of.

  static auto fields(auto& self) { return std::tie(self.address, self.misfit, self.operation); }
};

struct Testimony {
  enum class State : std::uint8_t {
    running,
    waiting,
    polling,
    // The judge speaks for these.
    unborn,    ///< Before MPI_Init.
    inactive,  ///< After MPI_Finalize.
    stopped,
    sleeping,
    ended,
  };

  int rank = 0;
  State state = State::running;
  std::uint64_t question = 0;  ///< That it answers, or 0.
  JobId job = 0;
  /// Equal in two testimonies only if the rank has done nothing between them.
  std::uint64_t epoch = 0;
  /// Packets that it has sent to the question's suspects over the link, less those it got.
  Count balance = 0;

  bool may_wake = false;       ///< Whatever it waits for, as when it has a thread that runs.
  bool finalizing = false;     ///< The program can start nothing until all ranks are.
  bool reactive = false;       ///< It has joint operations that are not waited for.
  bool meets_jobs = false;     ///< It may hear from other jobs.
  bool is_checked = false;     ///< Standard sends are not buffered.
  bool has_reordered = false;  ///< A topology has, at any time.
  std::vector<Wait> waits;
  std::optional<Stray> stray;

  static auto fields(auto& self) {
    return std::tie(self.rank, self.state, self.question, self.job, self.epoch, self.balance,
                    self.may_wake, self.finalizing, self.reactive, self.meets_jobs, self.is_checked,
                    self.has_reordered, self.waits, self.stray);
  }
};

/// By rank. One that is missing is running.
using Testimonies = std::map<int, Testimony>;

/// Asks ranks for a Testimony that is newer than the question.
struct Question {
  std::uint64_t number = 0;
  RankSet suspects;  ///< Empty if all ranks are asked, for the user to see.

  static auto fields(auto& self) { return std::tie(self.number, self.suspects); }
};

}  // namespace tutti::diagnosis
