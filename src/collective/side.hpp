#pragma once

#include <cstdint>

#include "group/group.hpp"
#include "platform/packet.hpp"

namespace tutti::collective {

class BoardSeat;
class HostLayout;

/// Which of a group's ranks a Side has.
struct Selection {
  enum class Rule : std::uint8_t {
    all,
    all_by_host,  ///< Those of the first host, then those of the second, and so on.
    host,         ///< Those of host `index`.
    rail,         ///< From each host the rank at place `index`, or its last if it has too few.
  };

  int rank_in_group(int rank) const { return rule == Rule::all ? rank : look_up(rank); }
  int look_up(int rank) const;

  Rule rule = Rule::all;
  int index = 0;
  const HostLayout* layout = nullptr;
  int rails = 0;  ///< For a rail: how many are at work, this one included.
};

/// The ranks that an algorithm addresses, numbered from 0.
struct Side {
  ProcessId process(int rank) const { return group->at(selection.rank_in_group(rank)); }

  // Selections from a whole group, without a board. `layout` is the group's, and outlives them.
  Side by_host(const HostLayout& layout) const;
  Side own_host(const HostLayout& layout) const;
  Side rail(const HostLayout& layout, int place, int rails) const;

  const group::Group* group = nullptr;  ///< The channel keeps it alive.
  ContextId context = 0;
  int size = 0;
  int own_rank = 0;           ///< For the remote group, the rank in the local one.
  BoardSeat* seat = nullptr;  ///< Null unless these ranks share a board.
  Selection selection{};
  bool is_whole = false;      ///< As the call has it, and not for a step of an algorithm.
  bool faces_remote = false;  ///< It is a whole intercommunicator.
};

}  // namespace tutti::collective
