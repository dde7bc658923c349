// The queue of an Outbox: from operations to command buffers, and back. delivery.cpp has the rest.

#include "rma/outbox.hpp"

#include <algorithm>

#include "rma/protocol.hpp"
#include "shm/prefetch.hpp"
#include "transport/payload.hpp"

namespace tutti::rma {
namespace {

/// So many operations set out together.
constexpr int operations_per_batch = 256;
constexpr int shortest_burst = 4;

/// The kernel looks up and pins the pages of each run on its own.
constexpr platform::Nanoseconds kernel_time_per_run = 150;
/// An update is a read and a write, and shares them with no other.
constexpr platform::Nanoseconds kernel_time_per_update = 2500;

[[gnu::always_inline]] inline platform::Nanoseconds kernel_overhead_of(
    const Outbox::Transfer& transfer) {
  const ReceiveBuffer& target = transfer.target;
  Count runs = 1;
  if (!target.contiguous()) {
    runs += target.bytes / (target.layout->size() / target.layout->pattern().runs());
  }
  if (transfer.action != Command::Action::update) return runs * kernel_time_per_run;
  return kernel_time_per_update + 2 * runs * kernel_time_per_run;
}

}  // namespace

Outbox::Operation::Operation(const Transfer& transfer, std::uint64_t number)
    : serial(number),
      action(transfer.action),
      recipe(transfer.recipe),
      target(transfer.target),
      operand(transfer.operand),
      result(transfer.result),
      target_layout(target.layout),
      operand_layout(operand.layout),
      result_layout(result.layout) {}

Outbox::Outbox(Shared& shared, const Neighbour& neighbour)
    : shared_(shared),
      mailbox_(*shared.mailbox),
      pool_(mailbox_.node().endpoint().pool()),
      neighbour_(neighbour),
      is_crowded_(mailbox_.node().endpoint().platform().waiting.crowded()),
      copier_(mailbox_.node().endpoint().platform().clock,
              mailbox_.node().endpoint().settings().bypass_cache),
      kernel_works_(mailbox_.node().endpoint().platform().process_memory->can_reach(
          neighbour.presence.card)) {}

// Operations are left only if the program has ended in the middle of an epoch.
Outbox::~Outbox() {
  for (Batch& batch : batches_) {
    if (batch.place != Mailbox::none)
      mailbox_.withdraw(batch.buffer, neighbour_.slots, batch.place);
  }
  abandon();
  if (linked()) unlink();
}

bool Outbox::try_add_short(const Transfer& transfer) {
  const Count bytes = transfer.target.bytes;
  const bool fetches = transfer.result.bytes > 0;
  if (bytes > largest_inline || !transfer.target.contiguous() || unwritten_ != nullptr ||
      (fetches && (transfer.request != nullptr || !transfer.result.contiguous()))) {
    return false;
  }
  if (writer_ && writer_->room() < transfer.operand.bytes + transfer.result.bytes) {
    close_batch();
    is_due_ = true;
  }
  if (!writer_ && !try_open_batch()) return false;
  Batch& batch = batches_.back();
  const Command& command = writer_->append(transfer.action, transfer.recipe, fetches,
                                           address_of(transfer.target.address), {0, bytes});
  if (fetches) {
    std::vector<Mailbox::Fetch>& list = mailbox_.fetches(batch.buffer);
    if (list.empty()) ++fetches_;
    Mailbox::Fetch& fetch = list.emplace_back();
    fetch.to = transfer.result.address;
    fetch.at = command.result;
    fetch.bytes = command.bytes;
    last_borrowing_ = batch.serial;
  }
  if (command.operand != 0) {
    std::byte* to = batch.commands->at(command.operand);
    transfer.operand.contiguous() ? copy_run(to, transfer.operand.address, transfer.operand.bytes)
                                  : datatype::pack(transfer.operand, to);
  }
  bytes_ += bytes;
  kernel_overhead_ += kernel_overhead_of(transfer);
  if (++short_operations_ >= shortest_burst) writer_->fetch_ahead();
  if (short_operations_ == operations_per_batch) is_due_ = true;
  return true;
}

bool Outbox::try_open_batch() {
  const int buffer = mailbox_.has_buffers_to_spare() ? mailbox_.take_buffer() : Mailbox::none;
  if (buffer == Mailbox::none) return false;
  CommandBuffer& commands = mailbox_.buffer(buffer);
  batches_.push_back(*pool_.create<Batch>(commands, buffer, ++shared_.last_serial));
  ++unoffered_;
  writer_.emplace(commands, remote_listing_, shared_.fences);
  short_operations_ = 0;
  count_entry();
  return true;
}

void Outbox::close_batch() {
  if (!writer_) return;
  batches_.back().updated.lower = writer_->updated().lower;
  batches_.back().updated.upper = writer_->updated().upper;
  writer_.reset();
}

void Outbox::count_entry() {
  if (size_++ == 0) bytes_ = kernel_overhead_ = waited_ = 0;
  ++shared_.operations;
}

void Outbox::enqueue(const Transfer& transfer) {
  close_batch();
  Operation& operation = *pool_.create<Operation>(transfer, ++shared_.last_serial);
  const Count operand_bytes = transfer.operand.bytes;
  if (operand_bytes > 0 && operand_bytes <= largest_inline) {
    operation.copied_operand = Scratch(pool_, operand_bytes);
    datatype::pack(transfer.operand, operation.copied_operand.data());
    operation.operand = SendBuffer::raw(operation.copied_operand.data(), operand_bytes);
  }
  if (transfer.result.bytes > 0) ++fetches_;
  if (transfer.result.bytes > 0 || operand_bytes > largest_inline) {
    last_borrowing_ = operation.serial;
    operation.request = transfer.request;
    if (operation.request) operation.request->add_part(OperationRequest::Agent::target);
  }
  count_entry();
  if (size_ % operations_per_batch == 0) is_due_ = true;
  bytes_ += transfer.target.bytes;
  kernel_overhead_ += kernel_overhead_of(transfer);
  operations_.push_back(operation);
  if (unwritten_ == nullptr) unwritten_ = &operation;
}

void Outbox::step_to_next(Operation& operation) {
  unwritten_ =
      &operation == &operations_.back() ? nullptr : static_cast<Operation*>(operation.next);
}

// With a core each, the neighbour copies one piece while this rank copies the next. Between far
// cores a hand-over costs as much as a plain copy of 10 KiB, so only slower copies get short
// pieces.
Count Outbox::piece_of(const Operation& operation) const {
  const Count whole = operation.target.bytes;
  if (is_crowded_ || has_missed_) return whole;
  constexpr Count longest = 32 * kibibyte;
  if (operation.target.contiguous() && operation.operand.contiguous() &&
      operation.result.contiguous())
    return longest;
  return std::clamp<Count>(whole / 4, longest / 2, longest) & -cache_line;
}

/// Without a buffer, the batch is one for the kernel.
Outbox::Batch& Outbox::write_batch(int buffer) {
  Scratch room(pool_, buffer == Mailbox::none ? sizeof(CommandBuffer) + alignof(CommandBuffer) : 0);
  const Offset padding = -address_of(room.data()) & Offset{alignof(CommandBuffer) - 1};
  CommandBuffer& commands = buffer == Mailbox::none
                                ? *reinterpret_cast<CommandBuffer*>(room.data() + padding)
                                : mailbox_.buffer(buffer);
  Batch& batch = *pool_.create<Batch>(commands, buffer, unwritten_->serial);
  if (buffer == Mailbox::none) batch.private_room = std::move(room);
  batches_.push_back(batch);
  ++unoffered_;
  CommandWriter writer(commands, remote_listing_, shared_.fences);
  while (unwritten_ != nullptr) {
    Operation& operation = *unwritten_;
    const Count first = operation.written;
    const Count rest = operation.target.bytes - first;
    const Command* command =
        writer.add(operation.action, operation.recipe, operation.result.bytes > 0,
                   operation.target.window(first, rest), piece_of(operation));
    if (command == nullptr) break;
    if (command->operand != 0) {
      write_operand(
          batch, *command,
          operation.operand.window(first, operation.recipe.operand_bytes(command->bytes)));
    }
    (batch.piece_count++ == 0 ? batch.first_piece : operation.first_piece) = {command->bytes,
                                                                              command->result};
    operation.written += command->bytes;
    if (command->bytes < rest) break;
    step_to_next(operation);
  }
  batch.updated = writer.updated();
  return batch;
}

void Outbox::write_operand(Batch& batch, const Command& command, const SendBuffer& operand) {
  std::byte* to = batch.commands->at(command.operand);
  if (batch.buffer == Mailbox::none) return datatype::pack(operand, to);
  if (batch.piece_count == 0 && command.bytes > largest_inline) {
    batch.crate = mailbox_.crates().take(neighbour_.area);
    if (batch.crate != nullptr) {
      batch.commands->header.operand_crate =
          CrateExchange::number_of(batch.crate, mailbox_.own_area(), neighbour_.area) & 0x7fU;
      to = batch.crate->data.data();
      return operand.contiguous() ? copy_crated(to, operand.address, operand.bytes)
                                  : datatype::pack(operand, to);
    }
  }
  transport::write_shared(copier_, pool_, operand, to);
}

bool Outbox::collect() {
  bool any = false;
  while (!batches_.empty() && batches_.front().place != Mailbox::none &&
         mailbox_.is_served(batches_.front().buffer)) {
    retire(batches_.front());
    any = true;
    // The buffer goes out again first, or the neighbour would idle while this rank copies results.
    if (unwritten_ != nullptr && fetches_ > 0) break;
  }
  return any;
}

void Outbox::retire(Batch& batch) {
  batch.piece_count == 0 ? retire_short_operations(batch) : retire_pieces(batch);
  if (batch.buffer != Mailbox::none) {
    mailbox_.give_back(batch.buffer);
    // The next batch will most likely be written here.
    shm::prefetch_for_writing(&batch.commands->header);
  }
  if (batch.place == Mailbox::none) {
    --unoffered_;
    if (batch.crate != nullptr) batch.crate->is_taken.store(false, std::memory_order_release);
  }
  batch.unlink();
  pool_.destroy(&batch);
  if (batches_.empty()) is_withdrawing_ = false;
}

void Outbox::retire_short_operations(Batch& batch) {
  std::vector<Mailbox::Fetch>& list = mailbox_.fetches(batch.buffer);
  for (const Mailbox::Fetch& fetch : list) {
    copy_run(fetch.to, batch.commands->at(fetch.at), fetch.bytes);
  }
  if (!list.empty()) --fetches_;
  list.clear();
  --size_;
  --shared_.operations;
}

void Outbox::retire_pieces(Batch& batch) {
  for (int index = 0; index < batch.piece_count; ++index) {
    Operation& operation = operations_.front();
    const Piece piece = index == 0 ? batch.first_piece : operation.first_piece;
    if (piece.result != 0) {
      const ReceiveBuffer to = operation.result.window(operation.finished, piece.bytes);
      const bool may_be_crated =
          index == 0 && piece.bytes > largest_inline && batch.place != Mailbox::none;
      Crate* crate = CrateExchange::find(may_be_crated ? batch.commands->result_crate : 0,
                                         mailbox_.own_area(), neighbour_.area);
      if (crate != nullptr && to.contiguous()) {
        copy_crated(to.address, crate->data.data(), to.bytes);
      } else {
        transport::read_shared(
            crate != nullptr ? crate->data.data() : batch.commands->at(piece.result), to);
      }
      if (may_be_crated) mailbox_.crates().on_read(neighbour_.area, crate);
    }
    operation.finished += piece.bytes;
    if (operation.finished == operation.target.bytes) finish(operation);
  }
}

void Outbox::finish(Operation& operation) {
  if (operation.request) operation.request->finish_part(OperationRequest::Agent::target);
  if (operation.result.bytes > 0) --fetches_;
  --size_;
  --shared_.operations;
  operation.unlink();
  pool_.destroy(&operation);
}

void Outbox::abandon() {
  while (!batches_.empty()) {
    Batch& batch = batches_.pop_front();
    if (batch.buffer != Mailbox::none) {
      mailbox_.fetches(batch.buffer).clear();
      mailbox_.give_back_later(batch.buffer);
    }
    pool_.destroy(&batch);
  }
  while (!operations_.empty()) finish(operations_.front());
  shared_.operations -= std::exchange(size_, 0);
  is_withdrawing_ = false;
}

}  // namespace tutti::rma
