#include "runtime/witness.hpp"

#include <algorithm>

#include "collective/deputy.hpp"
#include "message/partitioned.hpp"

namespace tutti::runtime {
namespace {

constexpr std::size_t most_named = 3;

bool is_partitioned(const message::Route& route) {
  return route.envelope.context != collective::deputy_context &&
         route.envelope.context % collective::contexts_per_communicator ==
             message::partitioned_context;
}

bool is_collective(const message::Route& route) {
  return route.envelope.context % collective::contexts_per_communicator != 0 &&
         !is_partitioned(route);
}

std::string peer_and_tag(const message::Route& route) {
  if (route.envelope.context == collective::deputy_context)
    return std::string(platform::Observer::deputy);
  std::string peer =
      route.peer.rank == any_source ? "any rank" : fmt::format("rank {}", route.peer.rank);
  if (is_collective(route)) return peer;
  if (is_partitioned(route)) return peer + ", partitioned";
  if (route.envelope.tag == any_tag) return peer + ", any tag";
  return fmt::format("{}, tag {}", peer, route.envelope.tag);
}

void list(std::vector<message::Route> routes, std::string_view direction, std::string& text) {
  std::ranges::sort(routes, {}, [](const message::Route& route) {
    return std::tuple(!is_collective(route), route.peer.rank, route.envelope.tag);
  });
  for (std::size_t index = 0; index < std::min(routes.size(), most_named); ++index) {
    if (!text.empty()) text += " and ";
    text += fmt::format("{} {}", is_collective(routes[index]) ? "for" : direction,
                        peer_and_tag(routes[index]));
  }
  if (routes.size() > most_named) text += fmt::format(" and {} more", routes.size() - most_named);
}

}  // namespace

void Witness::testify(const message::Standstill& standstill) {
  std::string text;
  list(standstill.receives, "from", text);
  list(standstill.sends, "to", text);
  if (standstill.unmatched && !is_collective(*standstill.unmatched)) {
    text += "; it holds an unmatched message from " + peer_and_tag(*standstill.unmatched);
  }
  observer_->waits_for(text);
}

}  // namespace tutti::runtime
