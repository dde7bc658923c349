#include "rma/network_transfers.hpp"

#include "rma/protocol.hpp"

namespace tutti::rma {
namespace {

/// Bounds the memory for packing, and the search for updates that overlap.
constexpr int most_transfers = 128;

bool updates_overlap(const NetworkOperation& one, const NetworkOperation& other) {
  return one.is_update() && other.is_update() &&
         one.place.offset < other.place.offset + other.bytes &&
         other.place.offset < one.place.offset + one.bytes;
}

}  // namespace

class NetworkTransfers::Transfer final : public RemoteMemory::Completion,
                                         public ListHook<Queue>,
                                         public ListHook<NetworkTransfers> {
 public:
  Transfer(NetworkTransfers& transfers, Queue& to, const NetworkOperation& what)
      : owner(transfers), queue(to), operation(what), layout(what.result.layout) {
    Pool& pool = owner.endpoint_.pool();
    if (!what.operand.contiguous() || what.operand.bytes <= largest_inline) {
      packed_operand = Scratch(pool, what.operand.bytes);
      datatype::pack(what.operand, packed_operand.data());
      operation.operand = SendBuffer::raw(packed_operand.data(), what.operand.bytes);
    }
    if (!what.result.contiguous()) packed_result = Scratch(pool, what.result.bytes);
  }

  bool borrows() const {
    return operation.result.bytes > 0 || operation.operand.bytes > packed_operand.size();
  }
  void on_complete(bool has_succeeded) override { owner.retire(*this, has_succeeded); }

  NetworkTransfers& owner;
  Queue& queue;
  NetworkOperation operation;
  Ref<const Datatype> layout;  ///< Of the result.
  Scratch packed_operand;
  Scratch packed_result;
  Serial serial = 0;
  Ref<OperationRequest> request;
};

NetworkTransfers::NetworkTransfers(message::Endpoint& endpoint, RemoteMemory& network)
    : endpoint_(endpoint), network_(network) {}

NetworkTransfers::~NetworkTransfers() {
  if (linked()) unlink();
}

template <class Ready>
void NetworkTransfers::wait_until(Ready ready) {
  // A rank that expects a neighbour seldom polls the network.
  endpoint_.progress().expect(nullptr);
  endpoint_.progress().wait_until(ready);
}

void NetworkTransfers::start(Queue& queue, const NetworkOperation& operation,
                             OperationRequest* request) {
  Transfer& transfer = *endpoint_.pool().create<Transfer>(*this, queue, operation);
  const auto is_taken = [&] { return may_start(queue, operation) && try_start(transfer); };
  if (!is_taken()) wait_until(is_taken);
  transfer.serial = ++last_started_;
  transfers_.push_back(transfer);
  queue.transfers_.push_back(transfer);
  ++count_;
  if (!transfer.borrows()) return;
  queue.last_borrowing_ = last_borrowing_ = transfer.serial;
  transfer.request = request;
  if (request != nullptr) request->add_part(OperationRequest::Agent::network);
}

bool NetworkTransfers::may_start(Queue& queue, const NetworkOperation& operation) const {
  if (count_ >= most_transfers) return false;
  if (!operation.is_update()) return true;
  // NOLINTNEXTLINE(readability-use-anyofallof): the list's iterator is no standard one.
  for (const Transfer& earlier : queue.transfers_) {
    if (updates_overlap(earlier.operation, operation)) return false;
  }
  return true;
}

bool NetworkTransfers::try_start(Transfer& transfer) {
  const NetworkOperation& what = transfer.operation;
  std::byte* result =
      what.result.contiguous() ? what.result.address : transfer.packed_result.data();
  bool is_taken = false;
  if (what.is_update()) {
    is_taken = network_.update(what.place, what.type, what.operation, what.count,
                               what.operand.address, result, transfer);
  } else if (what.result.bytes > 0) {
    is_taken =
        network_.get(what.place, {result, static_cast<std::size_t>(what.result.bytes)}, transfer);
  } else {
    is_taken = network_.put(
        what.place, {what.operand.address, static_cast<std::size_t>(what.operand.bytes)}, transfer);
  }
  // Nothing need announce that the network has room again, so the rank must not sleep.
  if (!is_taken) endpoint_.platform().waiting.notify(endpoint_.peers().own_presence());
  return is_taken;
}

void NetworkTransfers::run(Queue& queue, const NetworkOperation& operation) {
  TUTTI_ASSERT(operation.result.bytes > 0);
  const Ref<OperationRequest> request = endpoint_.pool().create<OperationRequest>(endpoint_.pool());
  start(queue, operation, request.get());
  wait_until([&] { return request->done(); });
  if (request->status().error == ErrorClass::success) return;
  fault_.reset();
  fail(request->status().error, "{}", request->failure());
}

// Runs inside the transport, so it starts nothing.
void NetworkTransfers::retire(Transfer& transfer, bool has_succeeded) {
  const ReceiveBuffer& result = transfer.operation.result;
  if (!has_succeeded) {
    fault_ = fmt::format("the network could not reach the window of rank {}", transfer.queue.rank_);
    if (transfer.request) transfer.request->set_failure(ErrorClass::other, *fault_);
  } else if (!result.contiguous()) {
    datatype::unpack(transfer.packed_result.data(), result);
  }
  if (transfer.request) transfer.request->finish_part(OperationRequest::Agent::network);
  IntrusiveList<Transfer, Queue>::remove(transfer);
  IntrusiveList<Transfer, NetworkTransfers>::remove(transfer);
  --count_;
  endpoint_.pool().destroy(&transfer);
  // No packet has arrived, so the poll would otherwise count as idle, and a sleep could follow.
  endpoint_.progress().schedule(*this);
  endpoint_.progress().notify_threads();
}

void NetworkTransfers::flush(Queue& queue, Completion completion) {
  const Serial last = completion == Completion::remote ? last_started_ : queue.last_borrowing_;
  wait_until([&] { return queue.transfers_.empty() || queue.transfers_.front().serial > last; });
}

void NetworkTransfers::flush_all(Completion completion) {
  const Serial last = completion == Completion::remote ? last_started_ : last_borrowing_;
  wait_until([&] { return transfers_.empty() || transfers_.front().serial > last; });
}

void NetworkTransfers::report_fault() {
  if (fault_) fail(ErrorClass::other, "{}", *std::exchange(fault_, std::nullopt));
}

}  // namespace tutti::rma
