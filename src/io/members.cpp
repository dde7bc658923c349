#include "io/members.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "collective/host_layout.hpp"
#include "collective/operations.hpp"
#include "comm/derivation.hpp"

namespace tutti::io {
namespace {

int count_hosts(comm::Communicator& communicator) {
  collective::Channel& channel = communicator.channel();
  if (const collective::HostLayout* layout = channel.layout()) return layout->hosts();
  const platform::Bootstrap& bootstrap = channel.endpoint().platform().bootstrap;
  const group::Group& group = communicator.group();
  const bool together = !group.spans_jobs() && bootstrap.host_of(group.at(0)) ==
                                                   bootstrap.host_of(group.at(group.size() - 1));
  return together ? 1 : group.size();
}

Task spread_failure(Peers peers, Failure* failure, int root) {
  std::string text = peers.rank() == root ? failure->error().what() : "";
  std::array<Count, 2> header{std::ssize(text), 0};
  if (peers.rank() == root) header[1] = static_cast<Count>(failure->error().error_class());
  Task step = bcast(peers, comm::bytes_of(header), root);
  co_await step;
  text.resize(static_cast<std::size_t>(header[0]));
  step = bcast(peers, collective::ReceiveBuffer::raw(text.data(), header[0]), root);
  co_await step;
  failure->note({static_cast<ErrorClass>(header[1]), fmt::format("on rank {}, {}", root, text)});
}

}  // namespace

Members::Members(comm::Communicator& parent)
    : communicator_(comm::derive(parent, comm::agree_on_context(parent, Kind::file_open),
                                 parent.membership())),
      hosts_(count_hosts(*communicator_)),
      number_(datatype::make_basic(datatype::Basic::int64)),
      max_(op::make_builtin(op::Builtin::max)),
      sum_(op::make_builtin(op::Builtin::sum)) {}

int Members::spread(Count index, Count count) const {
  const collective::HostLayout* layout = channel().layout();
  if (layout != nullptr && count <= hosts_) {
    return layout->rank_at(static_cast<int>(index * hosts_ / count), 0);
  }
  const auto position = static_cast<int>(index * size() / count);
  return layout != nullptr ? layout->rank_at_position(position) : position;
}

Task Members::maxima(Peers peers, std::span<Count> values) const {
  return allreduce(peers, values.data(), values.data(), std::ssize(values), {*max_, *number_});
}

Task Members::sums(Peers peers, std::span<Count> values) const {
  return allreduce(peers, values.data(), values.data(), std::ssize(values), {*sum_, *number_});
}

Task Members::running_sum(Peers peers, Count* value) const {
  return scan(peers, value, value, 1, {*sum_, *number_});
}

namespace {

// A coroutine cannot be a member, as its first parameter must be Peers.
Task share_among(Peers peers, const Members* members, Failure* failure, std::span<Count> values) {
  std::vector<Count> votes(values.begin(), values.end());
  votes.push_back(*failure ? peers.size() - peers.rank() : 0);
  Task step = members->maxima(peers, votes);
  co_await step;
  std::copy(votes.begin(), votes.end() - 1, values.begin());
  if (votes.back() == 0) co_return;
  step = spread_failure(peers, failure, peers.size() - static_cast<int>(votes.back()));
  co_await step;
}

}  // namespace

Task Members::share(Peers peers, Failure* failure, std::span<Count> values) const {
  return share_among(peers, this, failure, values);
}

void Members::together(Kind kind, const std::function<void()>& step,
                       std::span<Count> values) const {
  Failure failure;
  failure.attempt(step);
  run(channel(), kind, [&](Peers peers) { return share(peers, &failure, values); });
  failure.raise();
}

void Members::require_same(Kind kind, const char* name, Count value,
                           const std::function<void()>& step) const {
  std::array bounds{value, ~value};
  together(kind, step, bounds);
  if (bounds[0] != ~bounds[1]) refuse_difference(name);
}

void refuse_difference(const char* name) {
  fail(ErrorClass::not_same, "{} differs between the ranks, but must be the same on all", name);
}

}  // namespace tutti::io
