#pragma once

#include <algorithm>

#include "collective/host_layout.hpp"
#include "collective/peers.hpp"

namespace tutti::collective {

/// The two levels of a hierarchical algorithm: this rank's host, and one leader from each host. Any
/// operation can run on either. It must outlive the Peers that it gives out.
///
/// All steps share the operation's tag and context. They cannot cross-match, as messages name their
/// sender by its rank in the whole group, and every rank takes its steps in the same order.
class Levels {
 public:
  /// `root` leads its host, and on the others the rank at the same place does, or else the last.
  /// `rails` is the number of places whose ranks lead at the same time.
  explicit Levels(Peers peers, int root = 0, int rails = 1)
      : peers_(peers),
        layout_(*peers.layout()),
        host_(peers.side().own_host(layout_)),
        host_with_board_(host_),
        leaders_(peers.side().rail(layout_, layout_.place_of(root), rails)),
        root_host_(layout_.host_of(root)) {
    host_with_board_.seat = peers.execution().channel().seat();
  }
  Levels(const Levels&) = delete;
  Levels& operator=(const Levels&) = delete;

  const HostLayout& layout() const { return layout_; }

  Peers host() const {
    return peers_.within(peers_.execution().waits_in_place() ? host_with_board_ : host_);
  }
  /// For a step that starts with the call itself, and so takes the board in the order of the calls.
  /// On an intercommunicator, the whole algorithm may be a later step.
  Peers host_at_start() const {
    return peers_.execution().channel().is_inter() ? host() : peers_.within(host_with_board_);
  }
  /// The leader's rank in `host()`.
  int leader() const { return std::min(leaders_.selection.index, host_.size - 1); }
  bool leads() const { return host_.own_rank == leader(); }

  /// Only for a rank that leads. A leader's rank there is the number of its host.
  Peers leaders() const { return peers_.within(leaders_); }
  int root_host() const { return root_host_; }

 private:
  Peers peers_;
  const HostLayout& layout_;
  Side host_;
  Side host_with_board_;
  Side leaders_;
  int root_host_;
};

}  // namespace tutti::collective
