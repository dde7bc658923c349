#include "collective/deputy.hpp"

#include "collective/operands.hpp"

namespace tutti::collective {
namespace {

constexpr std::size_t longest_error = 512;

void delegate(Peers peers, Order order, const SendBuffer& operand, const ReceiveBuffer& result) {
  Execution& execution = peers.execution();
  Services& services = execution.channel().services();
  order.context = execution.channel().context();
  order.members = *peers.side().group->single_run();
  order.rank = peers.rank();
  order.tag = execution.tag();
  order.kind = execution.kind();

  message::Endpoint& endpoint = peers.endpoint();
  const message::Route route{*services.deputy,
                             {deputy_context, 0, static_cast<int>(services.orders++ % INT32_MAX)}};
  endpoint.send(route, SendBuffer::raw(&order, sizeof order));
  if (order.count > 0) endpoint.send(route, operand);
  const Ref<message::Request> answer = endpoint.start_receive(route, result);
  endpoint.progress().wait_until(
      [&] { return answer->done(); },
      [&](message::Standstill& standstill) {
        standstill.wants.push_back({message::Want::Kind::joint, {route.peer, {order.context}}});
      });
  const auto error = static_cast<ErrorClass>(answer->status().label);
  if (error == ErrorClass::success) return;
  std::string text(longest_error, '\0');
  text.resize(
      static_cast<std::size_t>(endpoint.receive(route, ReceiveBuffer::of(std::span(text))).bytes));
  execution.note_error(error, std::move(text));
}

}  // namespace

Task barrier_by_deputy(Peers peers) {
  delegate(peers, {}, {}, {});
  return {};
}

Task allreduce_by_deputy(Peers peers, const void* in, void* out, Count count, op::Reducer reducer) {
  delegate(peers,
           {.operation = *reducer.operation().builtin(),
            .type = *reducer.type().basic(),
            .count = count * reducer.type().array_length()},
           elements(in, {0, count}, reducer), elements(out, {0, count}, reducer));
  return {};
}

}  // namespace tutti::collective
