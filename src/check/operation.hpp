#pragma once

#include <optional>

#include "check/claims.hpp"
#include "check/reporter.hpp"
#include "comm/communicator.hpp"

namespace tutti::check {

/// What the program has asked for in one call, and the state of its current run.
struct Operation {
  explicit Operation(const Origin& call) : origin(call) {}

  /// As in "MPI_Irecv from rank 0, tag 3, on MPI_COMM_WORLD".
  std::string description() const;

  Origin origin;
  Ref<const comm::Communicator> communicator;
  std::optional<message::Route> to;
  std::optional<message::Route> from;
  bool is_collective = false;
  bool is_among_neighbours = false;  ///< Then `sent` has a region for each that is a process.
  std::vector<Region> sent;          ///< One, if there is a `to`.
  std::vector<Region> received;      ///< One, if there is a `from`.
  bool overwrites_sent = false;
  int partitions = 0;  ///< Of a partitioned send.

  bool is_running = false;  ///< For all that the program knows.
  std::uint64_t serial = 0;
  /// The parts of `sent` that must not change, and the hash of each.
  std::vector<std::pair<Region, std::uint64_t>> guarded;
  Claims::Claim claim{*this};
};

/// As in "rank 3, tag 7", with the rank in MPI_COMM_WORLD.
std::string peer_and_tag(const message::Route& route);

}  // namespace tutti::check
