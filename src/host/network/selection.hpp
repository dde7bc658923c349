#pragma once

#include <memory>
#include <optional>

#include "base/settings.hpp"
#include "host/network/directory.hpp"
#include "host/network/fabric/fabric.hpp"

namespace tutti::host::network {

/// Opens the best provider that all ranks of the job can open, which may be none.
///
/// Each rank opens the best one that it can, and votes with its card. If the votes differ, all go
/// on with those providers that no rank has ruled out. Rank 0 counts the votes, unless its own
/// settles the matter: so a job with no RDMA card exchanges its cards only once.
class Selection {
 public:
  /// `interface` is the one for TCP, and the directory's own card has a listener there.
  Selection(LocalBootstrap& bootstrap, platform::Clock& clock, const Settings& settings,
            JobDirectory& directory, fabric::Wishes wishes, const SocketAddress& interface,
            platform::Nanoseconds patience);

  /// For a job on one host. Null for TCP. The transport's thread runs.
  std::unique_ptr<fabric::Fabric> select_alone();
  /// The same for every rank of a job on several hosts. It leaves the cards exchanged, and the
  /// hosts watching each other.
  std::unique_ptr<fabric::Fabric> select_with_job();

  /// The card or interface that this rank uses.
  const std::string& device() const { return device_; }

 private:
  struct Vote;

  void open_best();
  void close_fabric();
  Vote cast_vote(bool has_reached_peers) const;
  Vote vote_of(int rank);
  std::uint32_t exchange_votes(bool has_reached_peers = true);
  std::uint32_t count_votes();
  void agree_on_provider();
  bool reaches_peers();
  void warn_of_tcp();
  void join_ring();
  void tell_choice();

  LocalBootstrap& bootstrap_;
  platform::Clock& clock_;
  const Settings& settings_;
  JobDirectory& directory_;
  SocketAddress interface_;
  platform::Nanoseconds patience_;
  fabric::Opener opener_;

  bool is_asked_ = false;         ///< The user has named the provider, so there is no other.
  std::uint32_t candidates_ = 0;  ///< A bit for each provider that is not ruled out.
  std::uint32_t chosen_ = 0;      ///< One of those.
  std::uint32_t common_ = 0;      ///< What the last votes have in common.
  std::string obstacle_;          ///< Why this rank has not opened a better one.
  std::string device_;
  std::unique_ptr<fabric::Fabric> fabric_;
  std::optional<LivenessListener> tcp_liveness_;
  std::optional<LivenessListener> fabric_liveness_;
};

}  // namespace tutti::host::network
