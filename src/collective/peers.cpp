#include "collective/peers.hpp"

#include "op/operation.hpp"

namespace tutti::collective {
namespace {

/// `sender` is a rank of the whole group.
void note_size_error(Execution& execution, int sender, Count sent_bytes, Count expected_bytes) {
  const bool truncated = sent_bytes > expected_bytes;
  execution.note_error(
      truncated ? ErrorClass::truncate : ErrorClass::count,
      fmt::format("{}rank {} sent {} bytes where {} were expected. Do the ranks' counts and "
                  "datatypes agree?",
                  truncated ? "the data is truncated: " : "", sender, sent_bytes, expected_bytes));
}

}  // namespace

Problem Peers::problem(Family family, Count bytes, const op::Operation* operation) const {
  Channel& channel = execution_->channel();
  return {.family = family,
          .ranks = size(),
          .bytes = bytes,
          .layout = layout(),
          .commutative = operation != nullptr && operation->commutative(),
          .rails = channel.has_host_for_each() ? 1 : side_->selection.rails,
          .group_ranks = channel.local().size,
          .measured = execution_->measured_costs()};
}

Algorithm Peers::choose_by_messages(Family family, Count bytes,
                                    const op::Operation* operation) const {
  return tuning().choose(problem(family, bytes, operation));
}

void Peers::note_wrong_size(int sender, Count sent_bytes, Count expected_bytes) const {
  note_size_error(*execution_, side_->selection.rank_in_group(sender), sent_bytes, expected_bytes);
}

void Batch::send(int to, const SendBuffer& data) {
  const Side& side = peers_.side();
  const Execution& execution = peers_.execution();
  const int source = execution.channel().local().own_rank;
  const message::Route route{side.process(to), {side.context, source, execution.tag()}};
  const Ref<message::Request> request = peers_.endpoint().send_or_start(
      route, data, {.label = static_cast<std::uint8_t>(execution.kind())});
  if (request && !request->done()) track(*request);
}

void Batch::receive(int from, const ReceiveBuffer& buffer) {
  const Side& side = peers_.side();
  const int source = side.selection.rank_in_group(from);
  const message::Route route{side.group->at(source),
                             {side.context, source, peers_.execution().tag()}};
  const Ref<message::Request> request = peers_.endpoint().start_receive(route, buffer);
  missing_bytes_ += buffer.bytes;
  if (request->done()) {
    check(request->status());
    // As a wait would, so that the next operation's message does not count as part of a burst.
    peers_.endpoint().progress().flush_network();
  } else {
    track(*request);
    ++pending_receives_;
  }
}

void Batch::track(message::Request& request) {
  request.set_listener(*this);
  ++pending_;
}

void Batch::check(const message::Status& status) {
  Execution& execution = peers_.execution();
  if (status.error == ErrorClass::proc_aborted) execution.end_job(status.failure());
  if (status.label != static_cast<std::uint8_t>(execution.kind())) {
    execution.report_other_call(peers_.side().group->at(status.source), status.label);
    ++pending_;
  }
  if (status.error == ErrorClass::truncate) {
    note_size_error(peers_.execution(), status.source, status.message_bytes, status.bytes);
  }
  missing_bytes_ -= status.bytes;
}

void Batch::note_missing_bytes() {
  peers_.execution().note_error(
      ErrorClass::count,
      fmt::format("the other ranks sent {} bytes fewer than were expected. Do the ranks' counts "
                  "and datatypes agree?",
                  std::exchange(missing_bytes_, 0)));
}

void Batch::on_done(const message::Request& request) {
  const bool is_receive = request.status().source != any_source;
  if (is_receive) {
    check(request.status());
    --pending_receives_;
  } else if (request.status().error != ErrorClass::success) {
    peers_.execution().end_job(request.failure());
  }
  if (--pending_ == 0 && std::exchange(awaited_, false)) peers_.execution().wake();
}

bool Batch::wait_in_place() {
  if (!peers_.execution().waits_in_place()) return false;
  peers_.endpoint().progress().expect_receives(pending_receives_);
  peers_.endpoint().progress().wait_until(
      [this] { return pending_ == 0; },
      [this](message::Standstill& standstill) { peers_.execution().explain_messages(standstill); });
  return true;
}

// Only an exception gets here. The messages cannot be called back, and their buffers are going.
void Batch::abandon() const {
  peers_.execution().end_job("the rank ran out of memory while messages were under way");
}

}  // namespace tutti::collective
