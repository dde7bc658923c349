#include "check/operation.hpp"

namespace tutti::check {

std::string peer_and_tag(const message::Route& route) {
  if (route.peer.rank == no_process) return "MPI_PROC_NULL";
  return fmt::format(
      "{}, {}",
      route.peer.rank == any_source ? "any rank" : fmt::format("rank {}", route.peer.rank),
      route.envelope.tag == any_tag ? "any tag" : fmt::format("tag {}", route.envelope.tag));
}

std::string Operation::description() const {
  std::string text(origin.call());
  const bool names_to = to && (!from || to->peer.rank != no_process);
  if (names_to) text += fmt::format(" to {},", peer_and_tag(*to));
  if (from) text += fmt::format("{} from {},", names_to ? " and" : "", peer_and_tag(*from));
  if (communicator) return fmt::format("{} on {}", text, communicator->description());
  return text.ends_with(',') ? text.substr(0, text.size() - 1) : text;
}

}  // namespace tutti::check
