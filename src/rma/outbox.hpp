#pragma once

#include <optional>

#include "rma/mailbox.hpp"
#include "rma/operation_request.hpp"

namespace tutti::rma {

/// A rank of the node, as one window knows it.
struct Neighbour {
  int rank;
  Listing& listing;
  WindowArea& area;
  MailboxSlots& slots;
  platform::Presence& presence;
};

/// The operations on one neighbour that are not complete.
///
/// They are written to command buffers and offered to the neighbour, since it copies in far less
/// time than a system call takes. If it does not respond in the time that the kernel would need,
/// this rank withdraws them, and lets the kernel copy until the neighbour is seen to poll again.
///
/// Nothing here waits, polls or lets go of the rank's lock.
class Outbox : public ListHook<Outbox> {
 public:
  /// What all outboxes of a window share.
  struct Shared {
    Ref<Mailbox> mailbox;
    std::uint32_t fences = 0;  ///< That this rank has passed, as a Listing counts them.
    Count operations = 0;      ///< That are not complete.
    std::uint64_t last_serial = 0;
    Count kernel_copies = 0;  ///< Grows whenever the kernel has to stand in for a target.
    std::optional<std::string> fault;
  };

  /// An operation whose range has been checked. `target` has the neighbour's addresses.
  struct Transfer {
    Command::Action action;
    Recipe recipe;
    const ReceiveBuffer& target;
    const SendBuffer& operand;
    const ReceiveBuffer& result;
    OperationRequest* request;
  };

  enum class State : std::uint8_t {
    blocked,  ///< Another rank has to act, and wakes this one when it has.
    waiting,  ///< For the neighbour to take an offer. That must not become a sleep.
    moved,
  };

  Outbox(Shared& shared, const Neighbour& neighbour);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox();

  const Neighbour& neighbour() const { return neighbour_; }
  bool is_empty() const { return size_ == 0; }
  /// Whether so many operations have gathered that they should set out with no flush.
  bool is_due() const { return is_due_; }
  /// Whether the operations up to a serial number are complete.
  bool has_finished(std::uint64_t serial) {
    return (batches_.empty() || batches_.front().serial > serial) &&
           (operations_.empty() || operations_.front().serial > serial);
  }
  /// The last operation that still needs the caller's buffers.
  std::uint64_t last_borrowing() const { return last_borrowing_; }
  /// Whether the neighbour has passed this rank's fences. If not, it wakes this rank when it has.
  bool is_exposed();

  /// A short operand is copied.
  void add(const Transfer& transfer) {
    if (!try_add_short(transfer)) enqueue(transfer);
  }
  /// `waited` is the time since the last call, if nothing moved in that. `is_fencing` means that
  /// the neighbour is bound to poll before this rank can go on.
  State advance(platform::Nanoseconds waited, bool is_fencing);

  /// Whether all operations are on offer, and none has a result.
  bool can_abandon() const { return unwritten_ == nullptr && unoffered_ == 0 && fetches_ == 0; }
  /// Leaves them to the neighbour's fence.
  void abandon();

 private:
  /// What one command has of an operation.
  struct Piece {
    std::uint16_t bytes = 0;
    std::uint16_t result = 0;
  };

  struct Operation : ListHook<> {
    Operation(const Transfer& transfer, std::uint64_t number);

    std::uint64_t serial;
    Command::Action action;
    Recipe recipe;
    Piece first_piece;
    ReceiveBuffer target;
    SendBuffer operand;
    ReceiveBuffer result;
    // Of the target's packed bytes.
    Count written = 0;
    Count finished = 0;
    Ref<const Datatype> target_layout;
    Ref<const Datatype> operand_layout;
    Ref<const Datatype> result_layout;
    Ref<OperationRequest> request;
    Scratch copied_operand;
  };

  /// A command buffer with pieces of consecutive operations, or else with short operations that
  /// were written straight to it, and are known nowhere else.
  struct Batch : ListHook<> {
    Batch(CommandBuffer& written, int index, std::uint64_t first_serial)
        : commands(&written), serial(first_serial), buffer(index) {}

    CommandBuffer* commands;
    Crate* crate = nullptr;  ///< With the first operand.
    std::uint64_t serial;
    int buffer;                 ///< If none, the commands are in `private_room`.
    int place = Mailbox::none;  ///< In the mailbox, if it is on offer or taken.
    int piece_count = 0;        ///< Zero for short operations.
    Piece first_piece;          ///< The others are the first of their operations.
    Span updated;
    Scratch private_room;
  };

  bool try_add_short(const Transfer& transfer);
  bool try_open_batch();
  void close_batch();
  void enqueue(const Transfer& transfer);
  void count_entry();

  Count piece_of(const Operation& operation) const;
  Batch& write_batch(int buffer);
  void write_operand(Batch& batch, const Command& command, const SendBuffer& operand);
  void step_to_next(Operation& operation);
  bool collect();
  void retire(Batch& batch);
  void retire_short_operations(Batch& batch);
  void retire_pieces(Batch& batch);
  void finish(Operation& operation);

  bool offer_all();
  bool try_offer(Batch& batch);
  bool avoids_neighbour(bool is_fencing);
  State wait(platform::Nanoseconds waited);
  bool work_alone();
  bool try_run(Batch& batch);
  bool try_copy_in_place(Operation& operation);

  Shared& shared_;
  Mailbox& mailbox_;
  Pool& pool_;
  const Neighbour neighbour_;
  Listing* const remote_listing_ = neighbour_.listing.self;
  const bool is_crowded_;
  shm::Copier copier_;

  // Oldest first. Both finish in order.
  IntrusiveList<Operation> operations_;
  IntrusiveList<Batch> batches_;
  Operation* unwritten_ = nullptr;  ///< The first that is not all in batches.
  /// Of the last batch, while that takes more short operations.
  std::optional<CommandWriter> writer_;
  int short_operations_ = 0;  ///< In that batch.
  bool is_due_ = false;
  // These count a batch of short operations as one.
  Count size_ = 0;
  Count fetches_ = 0;
  int unoffered_ = 0;  ///< Of the batches.
  std::uint64_t last_borrowing_ = 0;

  // Of the operations since the outbox was last empty.
  Count bytes_ = 0;
  platform::Nanoseconds kernel_overhead_ = 0;

  platform::Nanoseconds waited_ = 0;
  std::uint32_t rounds_seen_ = 0;
  bool has_missed_ = false;      ///< The neighbour let an offer lie, when it was at `rounds_seen_`.
  bool is_withdrawing_ = false;  ///< Until no batch is left.
  bool kernel_works_;
};

}  // namespace tutti::rma
