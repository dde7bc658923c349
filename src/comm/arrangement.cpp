#include "comm/arrangement.hpp"

#include <algorithm>
#include <new>

#include "collective/operations.hpp"
#include "comm/derivation.hpp"
#include "placement/slots.hpp"

namespace tutti::comm {
namespace {

using collective::Peers;
using collective::Task;
using Words = std::vector<std::uint32_t>;

const platform::Platform& platform_of(const Communicator& communicator) {
  return communicator.factory().services().endpoint.platform();
}

std::vector<placement::Slot> slots_of(const Communicator& parent) {
  const platform::Bootstrap& bootstrap = platform_of(parent).bootstrap;
  std::vector<placement::Slot> slots;
  slots.reserve(parent.size());
  for (int rank = 0; rank < parent.size(); ++rank) {
    const ProcessId process = parent.group().at(rank);
    const platform::Seat seat = bootstrap.seat_of(process).value_or(platform::Seat{});
    slots.push_back({bootstrap.host_of(process), seat.socket, seat.cache});
  }
  return slots;
}

machine::Shape network_of(const Communicator& parent, std::span<const placement::Slot> slots) {
  return placement::network_for(platform_of(parent).bootstrap.job().network, slots);
}

Order order_of(std::span<const int> ranks, std::span<const int> shape) {
  for (int place = 0; const int rank : ranks) {
    if (rank != place++) return group::Selection::of(ranks, shape);
  }
  return std::nullopt;
}

Task broadcast(Peers peers, Words* words) {
  std::uint64_t count = words->size();
  Task counting = collective::bcast(peers, bytes_of(count), 0);
  co_await counting;
  if (count == 0) co_return;
  words->resize(count);
  Task filling = collective::bcast(peers, collective::ReceiveBuffer::of(std::span(*words)), 0);
  co_await filling;
}

}  // namespace

bool can_place(const Communicator& parent) {
  const platform::Bootstrap& bootstrap = platform_of(parent).bootstrap;
  // Of two ranks or fewer, any order is as good as the other.
  return parent.size() > 2 && !parent.spans_jobs() &&
         (bootstrap.job().host_count > 1 || bootstrap.seat_of(parent.factory().self()));
}

bool may_reorder(const Communicator& parent) {
  return parent.factory().services().endpoint.settings().reorder && can_place(parent);
}

Order find_order(const Communicator& parent, const placement::Grid& grid) {
  const std::vector<placement::Slot> slots = slots_of(parent);
  std::vector<int> shape;
  for (const placement::Grid::Axis& axis : grid.axes) shape.push_back(axis.length);
  return order_of(placement::choose_slots(grid, network_of(parent, slots), slots), shape);
}

Order find_order(const Communicator& parent, const placement::Graph& graph) {
  const std::vector<placement::Slot> slots = slots_of(parent);
  placement::Partitioner partitioner;
  if (platform::Partitioner* library = platform_of(parent).partitioner) {
    partitioner = std::bind_front(&platform::Partitioner::bisect, library);
  }
  const int size = graph.size();
  return order_of(placement::choose_slots(graph, network_of(parent, slots), slots, partitioner),
                  std::span(&size, 1));
}

Order share_order(Communicator& parent, collective::Kind kind, const std::function<Order()>& find) {
  Words words;
  try {
    if (const Order order = parent.rank() == 0 ? find() : Order()) words = order->words();
  } catch (const std::bad_alloc&) {
    // The others are waiting, and the old order is a correct one.
    words.clear();
  }
  run(parent.channel(), kind, [&](Peers peers) { return broadcast(peers, &words); });
  if (words.empty()) return std::nullopt;
  parent.factory().reordering().has_happened = true;
  return group::Selection(std::move(words));
}

Ref<const group::Group> arrange(const Communicator& parent, int places, Order order) {
  if (order) return group::Group::selected(parent.group(), std::move(*order));
  if (places == parent.size()) return &parent.group();
  if (places == 0) return group::Group::empty();
  const group::Range first_ranks{0, places - 1};
  return include_ranges(parent.group(), std::span(&first_ranks, 1));
}

Ref<Communicator> derive_arranged(Communicator& parent, collective::Kind kind, int places,
                                  bool reorder, const std::function<Order()>& find,
                                  const DescribeTopology& describe) {
  Order order = reorder && may_reorder(parent) ? share_order(parent, kind, find) : Order();
  const bool is_reordered = order.has_value();
  Membership membership{arrange(parent, places, std::move(order))};
  membership.rank = membership.local->rank_of(parent.factory().self());
  Agreement agreement = agree_on_context(parent, kind);
  const ContextId context = agreement.context;
  Ref<Communicator> child;
  if (membership.rank != undefined) {
    child = derive(parent, std::move(agreement), std::move(membership));
    child->set_reordered(is_reordered);
  }
  if (reorder) log_if_kept(parent, context, child.get(), describe);
  return child;
}

}  // namespace tutti::comm
