#include "sim/rank/offload.hpp"

#include "collective/operands.hpp"

namespace tutti::sim {
namespace {

using collective::Peers;

constexpr std::size_t longest_error = 512;

const std::optional<ProcessId>& proxy_of(Peers peers) {
  return peers.endpoint().platform().bootstrap.job().proxy;
}

/// A proxy would move a nonblocking operation on while its rank computes, which nothing does in a
/// real run.
bool suits_proxy(Peers peers) {
  const collective::Channel& channel = peers.execution().channel();
  return proxy_of(peers) && peers.execution().waits_in_place() && peers.size() > 2 &&
         &peers.side() == &channel.local() && !channel.is_inter() &&
         peers.side().group->single_run() != nullptr;
}

}  // namespace

bool ProxyOffload::try_barrier(Peers peers) {
  if (!suits_proxy(peers)) return false;
  delegate(peers, {}, {}, {});
  return true;
}

bool ProxyOffload::try_allreduce(Peers peers, const void* in, void* out, Count count,
                                 op::Reducer reducer) {
  if (!suits_proxy(peers) || !reducer.is_builtin() ||
      count * reducer.type().size() > ProxyRequest::largest_operand) {
    return false;
  }
  delegate(peers,
           {.operation = *reducer.operation().builtin(),
            .type = *reducer.type().basic(),
            .count = count * reducer.type().array_length()},
           collective::elements(in, {0, count}, reducer),
           collective::elements(out, {0, count}, reducer));
  return true;
}

void ProxyOffload::delegate(Peers peers, ProxyRequest request, const datatype::SendBuffer& operand,
                            const datatype::ReceiveBuffer& result) {
  collective::Execution& execution = peers.execution();
  request.context = execution.channel().context();
  request.members = *peers.side().group->single_run();
  request.rank = peers.rank();
  request.tag = execution.tag();
  request.kind = execution.kind();

  message::Endpoint& endpoint = peers.endpoint();
  const message::Route route{*proxy_of(peers),
                             {proxy_context, 0, static_cast<int>(requests_++ % INT32_MAX)}};
  endpoint.send(route, datatype::SendBuffer::raw(&request, sizeof request));
  if (request.count > 0) endpoint.send(route, operand);
  const Ref<message::Request> answer = endpoint.start_receive(route, result);
  endpoint.progress().wait_until(
      [&] { return answer->done(); },
      [&](message::Standstill& standstill) {
        standstill.wants.push_back({message::Want::Kind::joint, {route.peer, {request.context}}});
      });
  const auto error = static_cast<ErrorClass>(answer->status().label);
  if (error == ErrorClass::success) return;
  std::string text(longest_error, '\0');
  text.resize(static_cast<std::size_t>(
      endpoint.receive(route, datatype::ReceiveBuffer::of(std::span(text))).bytes));
  execution.note_error(error, std::move(text));
}

}  // namespace tutti::sim
