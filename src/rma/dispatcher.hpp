#pragma once

#include <optional>
#include <unordered_map>

#include "rma/protocol.hpp"

namespace tutti::rma {

/// The request of MPI_Rput and its like. It is done unless a batch holds part of its operation.
class Ticket final : public message::Pooled<Ticket> {
 public:
  explicit Ticket(Pool& pool) : Pooled(pool) { complete_at_once(); }

  std::string failure() const override { return failure_; }
  void explain(message::Standstill& standstill) const override {
    standstill.add_service("a one-sided operation");
  }

  void add_part() {
    if (parts_++ == 0) begin();
  }
  void finish_part() {
    if (--parts_ == 0) complete();
  }
  void set_failure(std::string failure) {
    outcome().error = ErrorClass::rma_range;
    failure_ = std::move(failure);
  }

 private:
  void launch() override { complete_at_once(); }

  Count parts_ = 0;
  std::string failure_;
};

/// The origin's side of the protocol. Records for a target gather in an open batch, which leaves
/// when it is full, when it is waited for, or at the next poll.
class Dispatcher final : message::Activity {
  class Batch;

 public:
  /// Batches are numbered from 1, in the order in which they are opened.
  using Serial = std::uint64_t;

  /// A rank that is reached by messages.
  struct Target {
    int rank = 0;
    Access access;

   private:
    friend class Dispatcher;

    IntrusiveList<Batch, Target> batches_;
    int batch_count_ = 0;
    Batch* open_ = nullptr;
    Serial last_borrowing_ = 0;   ///< The last batch that needs this rank before it is answered.
    Ref<const Datatype> layout_;  ///< The one that the target has.
  };

  explicit Dispatcher(const comm::Communicator& comm);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  /// Made on first use, and never moved.
  Target& target(int rank);
  bool is_idle() const { return batches_.empty(); }

  /// A record that has no data. It never waits.
  void add(Target& target, Record::Action action);
  /// A put, a get or an update, of which `record` has all but what `place` says. It waits while too
  /// many batches are unanswered. `ticket` may be null.
  void add(Target& target, Record record, const Place& place, const SendBuffer& operand,
           const ReceiveBuffer& result, Ticket* ticket);
  void send_open_batch(Target& target);

  enum class Completion : bool { local, remote };
  /// Waits for the records that were added before the call.
  void flush(Target& target, Completion completion);
  void flush_all(Completion completion);
  /// Throws, once, if a target has refused an operation.
  void report_fault();

 private:
  Batch& open_batch(Target& target);
  void wait_for_room(const Target& target);
  void add_layout(Batch& batch, const Datatype& type);
  void append(Batch& batch, const Record& record, const SendBuffer& operand);
  void send(Batch& batch);
  void borrow(Batch& batch);
  void retire(Batch& batch);
  bool advance() override;

  const comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  std::unordered_map<int, Target> targets_;
  IntrusiveList<Batch, Batch> batches_;  ///< All that are not answered, oldest first.
  IntrusiveList<Batch, Dispatcher> open_batches_;
  int batch_count_ = 0;
  Serial last_opened_ = 0;
  Serial last_borrowing_ = 0;
  std::optional<std::string> fault_;
};

}  // namespace tutti::rma
