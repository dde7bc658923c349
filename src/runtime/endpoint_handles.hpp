#pragma once

#include "message/endpoint.hpp"
#include "runtime/registry.hpp"

namespace tutti::runtime {

/// The requests and matched messages of one endpoint. A handle tells which endpoint's they are.
///
/// The first endpoint's tables have the full range of their kinds. They also take the requests that
/// need the rank's lock, and those that another table has no room for.
struct alignas(2 * cache_line) EndpointHandles {
  /// The others share the four kinds that are left, in ranges of this size.
  static constexpr std::uint32_t further_objects = 1U << 21;
  static constexpr Handle further_requests = HandleTable::lowest_handle | 12U << 24;
  static constexpr Handle further_messages =
      further_requests + message::most_endpoints * further_objects;

  EndpointHandles() = default;
  explicit EndpointHandles(message::Endpoint& further)
      : endpoint(&further),
        index(further.index()),
        requests(further_requests + index * further_objects, further_objects),
        messages(further_messages + index * further_objects, further_objects) {}

  /// Zero for anything that is no further endpoint's handle.
  static int index_in(std::uintptr_t bits) {
    const std::uintptr_t range = (bits - further_requests) / further_objects;
    return range < 2 * message::most_endpoints ? static_cast<int>(range % message::most_endpoints)
                                               : 0;
  }

  message::Endpoint* endpoint = nullptr;  ///< Null until the rank has been active.
  int index = 0;
  message::SpareRequests finished_sends;
  message::SpareRequests receives;
  Registry<message::Request> requests;
  Registry<message::MatchedMessage> messages;
};

}  // namespace tutti::runtime
