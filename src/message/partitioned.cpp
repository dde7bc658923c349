#include "message/partitioned.hpp"

#include <algorithm>

namespace tutti::message {

Partitioned::Partitioned(Endpoint& endpoint, Route route, int partitions,
                         const datatype::Datatype* layout)
    : endpoint_(endpoint), route_(route), partitions_(partitions), layout_(layout) {
  route_.envelope.context += partitioned_context;
  set_persistent();
}

void Partitioned::cancel() {
  fail(ErrorClass::request, "request is partitioned, and so cannot be cancelled");
}

// A send may lack only its own MPI_Pready, which another thread would have to call.
void Partitioned::explain(Standstill& standstill) const {
  standstill.wants.push_back({Want::Kind::joint, route_, "a partitioned transfer"});
}

void Partitioned::follow_introduction(const Ref<Request>& transfer) {
  introduced_ = !transfer || transfer->done();
  if (transfer) note_ = transfer->status().note;
  if (introduced_) return;
  retain();
  transfer->set_listener(introduction_follower_);
}

void Partitioned::end_introduction(const Request& transfer) {
  note_ = transfer.status().note;
  introduced_ = true;
  on_introduced();
  release();
}

void Partitioned::follow_partition(const Ref<Request>& transfer) {
  if (transfer && !transfer->done()) {
    transfer->set_listener(partition_follower_);
  } else {
    count_done();
  }
}

void Partitioned::expect_partitions(Count partitions) {
  unfinished_ = partitions + 1;
  count_done();
}

void Partitioned::count_done() {
  if (--unfinished_ > 0) return;
  endpoint_.progress().notify_threads();
  complete();
}

void Partitioned::check_partition(int partition) const {
  if (partition < 0 || partition >= partitions_) {
    fail(ErrorClass::arg, "there is no partition {}, as the request has {}", partition,
         partitions_);
  }
}

PartitionedSend::PartitionedSend(Endpoint& endpoint, const Route& route, const SendBuffer& data,
                                 int partitions, ContextId context)
    : Partitioned(endpoint, route, partitions, data.layout),
      data_(data),
      introduction_{context + partitioned_context, partitions,
                    partitions > 0 ? data.bytes / partitions : 0},
      ready_(static_cast<std::size_t>(partitions)) {}

Ref<Request> PartitionedSend::prepare(Endpoint& endpoint, const Route& route,
                                      const SendBuffer& data, int partitions, ContextId context) {
  const auto send = make_ref<PartitionedSend>(endpoint, route, data, partitions, context);
  send->follow_introduction(endpoint.send_or_start(
      send->route(), SendBuffer::raw(&send->introduction_, sizeof(Introduction)), {}));
  return send;
}

void PartitionedSend::launch() {
  ready_.assign(ready_.size(), false);
  begin();
  expect_partitions(partitions());
}

void PartitionedSend::mark_ready(std::span<const int> list) {
  mark_each_ready(list.size(), [&](std::size_t index) { return list[index]; });
}

void PartitionedSend::mark_ready(int first, int last) {
  check_partition(first);
  check_partition(last);
  if (first > last) {
    fail(ErrorClass::arg, "partition_low is {}, but partition_high is only {}", first, last);
  }
  mark_each_ready(static_cast<std::size_t>(last - first) + 1,
                  [&](std::size_t index) { return first + static_cast<int>(index); });
}

template <class At>
void PartitionedSend::mark_each_ready(std::size_t count, At at) {
  if (!active()) fail(ErrorClass::request, "request is {:#x}, which is not started", handle());
  std::size_t marked = 0;
  try {
    for (; marked < count; ++marked) {
      check_unready(at(marked));
      ready_[static_cast<std::size_t>(at(marked))] = true;
    }
  } catch (const Error&) {
    while (marked > 0) ready_[static_cast<std::size_t>(at(--marked))] = false;
    throw;
  }
  for (std::size_t index = 0; index < count; ++index) send(at(index));
  endpoint().progress().keep_moving();
}

void PartitionedSend::check_unready(int partition) const {
  check_partition(partition);
  if (ready_[static_cast<std::size_t>(partition)]) {
    fail(ErrorClass::arg, "partition {} is marked as ready already", partition);
  }
}

void PartitionedSend::send(int partition) {
  const Count bytes = introduction_.partition_bytes;
  const Route to{route().peer, {introduction_.context, route().envelope.source, partition}};
  follow_partition(endpoint().send_or_start(to, data_.window(partition * bytes, bytes), {}));
}

PartitionedReceive::PartitionedReceive(Endpoint& endpoint, const Route& route,
                                       const ReceiveBuffer& buffer, int partitions)
    : Partitioned(endpoint, route, partitions, buffer.layout), buffer_(buffer) {}

Ref<Request> PartitionedReceive::prepare(Endpoint& endpoint, const Route& route,
                                         const ReceiveBuffer& buffer, int partitions) {
  const auto receive = make_ref<PartitionedReceive>(endpoint, route, buffer, partitions);
  receive->follow_introduction(endpoint.start_receive(
      receive->route(), ReceiveBuffer::raw(&receive->introduction_, sizeof(Introduction))));
  return receive;
}

void PartitionedReceive::launch() {
  receives_.clear();
  begin();
  if (is_introduced()) {
    post_receives();
  } else {
    endpoint().progress().count_reactive(1);
  }
}

// The receiver is in the middle of a packet, so the receives are left to the poll.
void PartitionedReceive::on_introduced() {
  if (!done()) endpoint().progress().schedule(*this);
}

bool PartitionedReceive::advance() {
  endpoint().progress().count_reactive(-1);
  post_receives();
  return true;
}

void PartitionedReceive::post_receives() {
  const Ref<const Request> alive = this;
  const auto [context, count, bytes] = introduction_;
  const int source = route().envelope.source;
  Status& status = outcome();
  if (source != no_process) status.tag = route().envelope.tag;
  status.source = source;
  status.note = note();
  status.message_bytes = count * bytes;
  status.bytes = std::min(status.message_bytes, buffer_.bytes);
  if (status.bytes < status.message_bytes) status.error = ErrorClass::truncate;

  expect_partitions(count);
  for (int partition = 0; partition < count; ++partition) {
    const Count first = std::min(partition * bytes, buffer_.bytes);
    receives_.push_back(
        endpoint().start_receive({route().peer, {context, source, partition}},
                                 buffer_.window(first, std::min(bytes, buffer_.bytes - first))));
    follow_partition(receives_.back());
  }
}

bool PartitionedReceive::test_arrival(int partition) {
  check_partition(partition);
  return endpoint().progress().test([&] { return has_arrived(partition); });
}

// A partition that gets no data has arrived when all have.
bool PartitionedReceive::has_arrived(int partition) const {
  if (done()) return true;
  const Count own_bytes = buffer_.bytes / partitions();
  const Count first = partition * own_bytes;
  const Count end = std::min(first + own_bytes, status().bytes);
  if (first >= end) return false;
  const Count step = introduction_.partition_bytes;
  return std::all_of(receives_.begin() + first / step, receives_.begin() + divide_up(end, step),
                     [](const Ref<Request>& receive) { return receive->done(); });
}

}  // namespace tutti::message
