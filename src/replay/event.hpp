#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

// One call of a trace. docs/replay.md says which fields each verb has. The numbers are in files, so
// none may change.

namespace tutti::replay {

// clang-format off
enum class Verb : std::uint8_t {
  pause = 0, region, poll, wait, test, start, free_request, flush_buffer,

  send = 16, receive, exchange, probe, matched_probe, matched_receive, partitioned_send,
  partitioned_receive, ready, arrived,

  barrier = 32, bcast, gather, gatherv, scatter, scatterv, allgather, allgatherv, alltoall,
  alltoallv, alltoallw, reduce, allreduce, reduce_scatter, reduce_scatter_block, scan, exscan,
  neighbor_allgather, neighbor_allgatherv, neighbor_alltoall, neighbor_alltoallv,
  neighbor_alltoallw,

  comm_dup = 64, comm_split, comm_create, comm_create_group, intercomm_create, intercomm_merge,
  cart_create, cart_sub, graph_create, dist_graph_create, comm_free, comm_disconnect,

  win_create = 80, win_free, put, get, accumulate, get_accumulate, fetch_and_op, compare_and_swap,
  win_fence, win_post, win_start, win_complete, win_wait, win_lock, win_unlock, win_flush,
  win_flush_local,

  file_open = 112, file_close, file_read, file_write, file_sync,
};
// clang-format on

enum class Form : std::uint8_t { blocking, nonblocking, persistent };

/// What stands for a rank or a tag that is none.
inline constexpr Count wildcard = -1;  ///< Also all the targets of a window.
inline constexpr Count nobody = -2;    ///< MPI_PROC_NULL, or the colour MPI_UNDEFINED.
inline constexpr Count own_root = -3;  ///< MPI_ROOT.

/// The communicators that every rank starts with.
inline constexpr Count world_slot = 0;
inline constexpr Count self_slot = 1;

/// The bits of `Event::flags`.
namespace flag {
// Messages
inline constexpr Count synchronous = 1, buffered = 2;
// Collectives
inline constexpr Count in_place = 1, user_operation = 2, not_commutative = 4;
// Topologies. One that was `placed` had its ranks reordered in the recorded run.
inline constexpr Count may_reorder = 1, covers_world = 2, placed = 4, weighted = 8;
// Windows
inline constexpr Count no_check = 1, no_store = 2, no_put = 4, no_precede = 8, no_succeed = 16,
                       exclusive = 32, only_reads = 64;
// Files
inline constexpr Count collective = 1;
// Regions
inline constexpr Count on = 1;
}  // namespace flag

/// Handles go by slots: small numbers that a rank uses again once they are free.
struct Event {
  Verb verb = Verb::pause;
  Form form = Form::blocking;
  Count object = 0;   ///< The slot of the communicator, window, file or message.
  Count request = 0;  ///< The slot of the request that it makes or uses.
  Count made = 0;     ///< The slot of any other handle that it makes.
  Count flags = 0;
  Count peer = 0;  ///< The destination, root or target.
  Count tag = 0;
  Count bytes = 0;
  Count source = 0;
  Count source_tag = 0;
  Count count = 0;  ///< Of partitions or polls, or the numbers in a reduction's element.
  Count unit = 0;   ///< The bytes of each of those numbers.
  std::vector<Count> first, second;

  bool operator==(const Event&) const = default;
};

inline bool is_topology_of_all(const Event& event) {
  return event.verb >= Verb::cart_create && event.verb <= Verb::dist_graph_create &&
         (event.flags & flag::covers_world) != 0;
}

void put_event(std::string& bytes, const Event& event);
/// Removes it from the front of `bytes`. Throws an Error if it is damaged.
void take_event(std::string_view& bytes, Event& event);

/// The most bytes that the event sends or receives.
Count buffer_bytes_for(const Event& event, Count peers);

}  // namespace tutti::replay
