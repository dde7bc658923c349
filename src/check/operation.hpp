#pragma once

#include <optional>

#include "check/claims.hpp"
#include "check/reporter.hpp"
#include "collective/execution.hpp"
#include "comm/communicator.hpp"
#include "replay/event.hpp"
#include "replay/notes.hpp"

namespace tutti::check {

/// The sizes of a collective that moves data, as one rank gives them.
struct Sizes {
  collective::Kind kind{};
  std::optional<int> root;  ///< As the core takes it.
  /// The bytes of each block, or of one if they are all equal. Empty for a side that is not used.
  std::vector<Count> sent, received;
  bool is_in_place = false;

  // Of a reduction
  bool has_user_operation = false;
  bool is_commutative = true;
  Count numbers = 0;  ///< In an element.
  Count number_bytes = 0;
};

/// What the program has asked for in one call, and the state of its current run.
struct Operation {
  explicit Operation(const Origin& call) : origin(call) {}

  /// As in "MPI_Irecv from rank 0, tag 3, on MPI_COMM_WORLD".
  std::string description() const;

  Origin origin;
  Ref<const comm::Communicator> communicator;
  std::optional<message::Route> to;
  std::optional<message::Route> from;
  collective::Form form{};
  bool is_synchronous = false;
  bool is_buffered = false;
  const Object* matched_message = nullptr;  ///< Of a receive that follows a matching probe.
  bool is_collective = false;
  std::optional<Sizes> sizes;
  bool is_among_neighbours = false;  ///< Then `sent` has a region for each that is a process.
  std::vector<Region> sent;          ///< One, if there is a `to`.
  std::vector<Region> received;      ///< One, if there is a `from`.
  bool overwrites_sent = false;
  bool is_partitioned = false;
  int partitions = 0;

  bool is_running = false;  ///< For all that the program knows.
  std::uint64_t serial = 0;
  /// The parts of `sent` that must not change, and the hash of each.
  std::vector<std::pair<Region, std::uint64_t>> guarded;
  Claims::Claim claim{*this};

  /// What the writer of a trace knows it by. Negative for none.
  struct Traced {
    Count communicator = -1;
    Count request = -1;
    Count number = -1;  ///< As in replay::Match.
  } traced;
};

inline bool leads_anywhere(const std::optional<message::Route>& route) {
  return route && route->peer.rank != no_process;
}

/// As in "rank 3, tag 7", with the rank in MPI_COMM_WORLD.
std::string peer_and_tag(const message::Route& route);

}  // namespace tutti::check
