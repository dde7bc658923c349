#include "rma/dispatcher.hpp"

#include <list>

namespace tutti::rma {
namespace {

// These bound the memory that a flood of operations takes, here and at the target.
constexpr int most_batches_per_target = 16;
constexpr int most_batches = 1024;
constexpr int most_large_records = 8;  ///< In one batch.
/// A shorter operand waits for the call that ends its epoch, whose record then saves a message.
constexpr Count shortest_urgent_operand = 64 * kibibyte;

}  // namespace

class Dispatcher::Batch final : public message::Listener,
                                public ListHook<Batch>,
                                public ListHook<Queue>,
                                public ListHook<Dispatcher> {
 public:
  /// Where an inline result goes.
  struct Fetch {
    ReceiveBuffer buffer;
    Ref<const Datatype> layout;
  };

  /// One that is a message of its own.
  struct Operand {
    SendBuffer buffer;
    Ref<const Datatype> layout;
  };

  Batch(Dispatcher& owner, Queue& to, Serial number)
      : dispatcher(owner), queue(to), serial(number) {}

  bool is_full() const {
    return records.size() >= full_batch || result_bytes >= full_batch ||
           large_records >= most_large_records;
  }

  /// Keeps the batch until `request` is done. It may be null.
  void await(const Ref<message::Request>& request) {
    if (!request || request->done()) return;
    ++missing;
    request->set_listener(*this);
  }
  void count_down() {
    if (--missing == 0) dispatcher.retire(*this);
  }

  Dispatcher& dispatcher;
  Queue& queue;
  const Serial serial;
  int missing = 1;  ///< Requests that are running, and one more while the batch is open.
  int large_records = 0;
  bool waives_reply = false;
  Draft records;
  std::vector<Operand> operands;
  std::list<std::vector<Count>> large_layouts;
  Count result_bytes = 0;
  std::vector<Fetch> fetches;
  std::vector<Ref<OperationRequest>> requests;
  Scratch reply;
  Ref<message::Request> reply_request;

 private:
  void on_done(const message::Request& /*request*/) override { count_down(); }
};

Dispatcher::Dispatcher(const comm::Communicator& comm)
    : comm_(comm), endpoint_(comm.factory().services().endpoint) {}

Dispatcher::~Dispatcher() {
  if (linked()) unlink();
}

Dispatcher::Batch& Dispatcher::open_batch(Queue& queue) {
  if (queue.open_ != nullptr) return *queue.open_;
  auto* batch = endpoint_.pool().create<Batch>(*this, queue, ++last_opened_);
  batches_.push_back(*batch);
  open_batches_.push_back(*batch);
  queue.batches_.push_back(*batch);
  ++batch_count_;
  ++queue.batch_count_;
  endpoint_.progress().schedule(*this);
  if (std::exchange(queue.required_fences_, required_fences_) != required_fences_) {
    append(*batch, {.action = Record::Action::await_fence, .count = required_fences_}, {});
  }
  return *(queue.open_ = batch);
}

void Dispatcher::wait_for_room(const Queue& queue) {
  endpoint_.progress().wait_until(
      [&] {
        return queue.open_ != nullptr ||
               (queue.batch_count_ < most_batches_per_target && batch_count_ < most_batches);
      },
      message::awaiting_service("the answers to earlier operations"));
}

void Dispatcher::add(Queue& queue, Record::Action action) {
  Batch& batch = open_batch(queue);
  append(batch, {.action = action}, {});
  if (batch.is_full()) send(batch);
}

void Dispatcher::add(Queue& queue, Record record, const Place& place, const SendBuffer& operand,
                     const ReceiveBuffer& result, OperationRequest* request) {
  wait_for_room(queue);
  Batch& batch = open_batch(queue);
  record.typed = !place.type.is_contiguous(place.count) || place.type.true_lower_bound() != 0;
  record.displacement = place.displacement;
  record.count = record.typed ? place.count : place.bytes();
  if (record.typed && queue.layout_.get() != &place.type) add_layout(batch, place.type);
  append(batch, record, operand);
  if (record.fetches && record.is_inline()) {
    batch.fetches.push_back({result, result.layout});
    batch.result_bytes += result.bytes;
  } else if (record.fetches) {
    batch.await(endpoint_.start_receive(comm_.route_from(queue.rank_, result_tag), result));
  }
  if (record.fetches || !record.is_inline()) {
    borrow(batch);
    if (request != nullptr) {
      batch.requests.emplace_back(request);
      request->add_part(OperationRequest::Agent::target);
    }
  }
  // Large data should start to move now, unless the target is busy with earlier batches anyway.
  const bool is_urgent =
      record.fetches ? !record.is_inline() : record.bytes >= shortest_urgent_operand;
  if (batch.is_full() || (is_urgent && queue.batch_count_ == 1)) send(batch);
}

void Dispatcher::add_layout(Batch& batch, const Datatype& type) {
  const std::vector<Count>& words = batch.large_layouts.emplace_back(encode_layout(type));
  const auto encoded = SendBuffer::of(std::span(words));
  const Record record{.action = Record::Action::layout, .bytes = encoded.bytes};
  append(batch, record, encoded);
  if (record.is_inline()) {
    batch.large_layouts.pop_back();
  } else {
    borrow(batch);
  }
  batch.queue.layout_ = &type;
}

void Dispatcher::append(Batch& batch, const Record& record, const SendBuffer& operand) {
  TUTTI_ASSERT(operand.bytes == record.operand_bytes());
  std::byte* room = batch.records.extend(endpoint_.pool(), record.length());
  std::memcpy(room, &record, sizeof record);
  if (record.is_inline()) {
    datatype::pack(operand, room + sizeof record);
    return;
  }
  ++batch.large_records;
  if (operand.bytes > 0) batch.operands.push_back({operand, operand.layout});
}

void Dispatcher::borrow(Batch& batch) {
  batch.queue.last_borrowing_ = batch.serial;
  last_borrowing_ = std::max(last_borrowing_, batch.serial);
}

void Dispatcher::send(Batch& batch) {
  const int rank = batch.queue.rank_;
  batch.queue.open_ = nullptr;
  IntrusiveList<Batch, Dispatcher>::remove(batch);
  if (!batch.waives_reply) {
    batch.reply = Scratch(endpoint_.pool(), longest_reply(batch.result_bytes));
    batch.reply_request =
        endpoint_.start_receive(comm_.route_from(rank, reply_tag),
                                ReceiveBuffer::raw(batch.reply.data(), batch.reply.size()));
    batch.await(batch.reply_request);
  }
  const message::Cork cork(endpoint_.progress());
  const Ref<message::Request> sending =
      endpoint_.send_or_start(comm_.route_to(rank, batch_tag), batch.records.contents(), {});
  if (sending && !sending->done()) borrow(batch);
  batch.await(sending);
  for (const Batch::Operand& operand : batch.operands) {
    batch.await(endpoint_.send_or_start(comm_.route_to(rank, operand_tag), operand.buffer, {}));
  }
  batch.count_down();
}

void Dispatcher::send_open_batch(Queue& queue) {
  if (queue.open_ != nullptr) send(*queue.open_);
}

void Dispatcher::send_fence(Queue& queue, bool may_be_refused) {
  Batch& batch = open_batch(queue);
  batch.waives_reply = !may_be_refused && batch.result_bytes == 0;
  append(batch, {.action = Record::Action::fence, .waives_reply = batch.waives_reply}, {});
  send(batch);
}

bool Dispatcher::advance() {
  const bool any = !open_batches_.empty();
  while (!open_batches_.empty()) send(open_batches_.front());
  return any;
}

// Runs inside the endpoint, so it sends and receives nothing.
void Dispatcher::retire(Batch& batch) {
  const std::byte* cursor = batch.reply.data();
  for (const Batch::Fetch& fetch : batch.fetches) {
    datatype::unpack(cursor, fetch.buffer);
    cursor += fetch.buffer.bytes;
  }
  if (batch.reply_request && batch.reply_request->status().bytes > batch.result_bytes) {
    Fault fault;
    std::memcpy(&fault, cursor, sizeof fault);
    const std::string words = "an operation was refused: " + fault.describe(batch.queue.rank_);
    for (const Ref<OperationRequest>& request : batch.requests)
      request->set_failure(ErrorClass::rma_range, words);
    if (!fault_) fault_ = words;
  }
  for (const Ref<OperationRequest>& request : batch.requests)
    request->finish_part(OperationRequest::Agent::target);
  IntrusiveList<Batch, Batch>::remove(batch);
  IntrusiveList<Batch, Queue>::remove(batch);
  --batch_count_;
  --batch.queue.batch_count_;
  endpoint_.pool().destroy(&batch);
  endpoint_.progress().notify_threads();
}

void Dispatcher::flush(Queue& queue, Completion completion) {
  send_open_batch(queue);
  const Serial last = completion == Completion::remote ? last_opened_ : queue.last_borrowing_;
  const auto flushed = [&] {
    return queue.batches_.empty() || queue.batches_.front().serial > last;
  };
  if (flushed()) return;
  endpoint_.progress().wait_until(flushed, [&](message::Standstill& standstill) {
    standstill.wants.push_back(
        {message::Want::Kind::service, comm_.route_from(queue.rank_, reply_tag)});
  });
}

void Dispatcher::flush_all(Completion completion) {
  advance();
  const Serial last = completion == Completion::remote ? last_opened_ : last_borrowing_;
  endpoint_.progress().wait_until(
      [&] { return batches_.empty() || batches_.front().serial > last; },
      message::awaiting_service("the targets' answers"));
}

void Dispatcher::report_fault() {
  if (fault_) fail(ErrorClass::rma_range, "{}", *std::exchange(fault_, std::nullopt));
}

}  // namespace tutti::rma
