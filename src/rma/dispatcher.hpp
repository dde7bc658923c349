#pragma once

#include <optional>

#include "rma/protocol.hpp"
#include "rma/target.hpp"

namespace tutti::rma {

/// The origin's side of the protocol. Records for a target gather in an open batch, which leaves
/// when it is full, when it is waited for, or at the next poll.
class Dispatcher final : message::Activity {
  class Batch;

 public:
  /// Batches are numbered from 1, in the order in which they are opened.
  using Serial = std::uint64_t;

  /// The batches for one target.
  class Queue {
   public:
    explicit Queue(int rank) : rank_(rank) {}

   private:
    friend class Dispatcher;

    int rank_;
    IntrusiveList<Batch, Queue> batches_;
    int batch_count_ = 0;
    Batch* open_ = nullptr;
    Count required_fences_ = 0;   ///< As the target has been told.
    Serial last_borrowing_ = 0;   ///< The last batch that needs this rank before it is answered.
    Ref<const Datatype> layout_;  ///< The one that the target has.
  };

  explicit Dispatcher(const comm::Communicator& comm);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  bool is_idle() const { return batches_.empty(); }

  /// A record that has no data. It never waits.
  void add(Queue& queue, Record::Action action);
  /// A put, a get or an update, of which `record` has all but what `place` says. It waits while too
  /// many batches are unanswered. `request` may be null.
  void add(Queue& queue, Record record, const Place& place, const SendBuffer& operand,
           const ReceiveBuffer& result, OperationRequest* request);
  void send_open_batch(Queue& queue);

  /// Sends the open batch with a `fence` record. If nothing in it `may_be_refused` and the reply
  /// would be empty, there is none, and a flush waits only until it has left.
  void send_fence(Queue& queue, bool may_be_refused);
  /// Has each target put off later records until it has returned from so many fences.
  void require_fences(Count count) { required_fences_ = count; }

  /// Waits for the records that were added before the call.
  void flush(Queue& queue, Completion completion);
  void flush_all(Completion completion);
  /// Throws, once, if a target has refused an operation.
  void report_fault();

 private:
  Batch& open_batch(Queue& queue);
  void wait_for_room(const Queue& queue);
  void add_layout(Batch& batch, const Datatype& type);
  void append(Batch& batch, const Record& record, const SendBuffer& operand);
  void send(Batch& batch);
  void borrow(Batch& batch);
  void retire(Batch& batch);
  bool advance() override;

  const comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  IntrusiveList<Batch, Batch> batches_;  ///< All that are not answered, oldest first.
  IntrusiveList<Batch, Dispatcher> open_batches_;
  int batch_count_ = 0;
  Count required_fences_ = 0;
  Serial last_opened_ = 0;
  Serial last_borrowing_ = 0;
  std::optional<std::string> fault_;
};

}  // namespace tutti::rma
