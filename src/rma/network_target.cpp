#include "rma/network_target.hpp"

#include <algorithm>

namespace tutti::rma {
namespace {

/// A run costs the network about as much as packing a kibibyte costs a processor. So many short
/// ones are worth waiting for the target.
bool is_fragmented(const ReceiveBuffer& target) {
  constexpr Count few_runs = 1024;
  constexpr Count short_run = 128;
  if (target.contiguous()) return false;
  const Count mean_run = target.layout->size() / target.layout->pattern().runs();
  return mean_run < short_run && target.bytes > few_runs * mean_run;
}

/// Calls `action(address, first, bytes)` for each run of `target` within the packed bytes `part`,
/// in pieces of at most `longest`.
template <class Action>
void for_each_run(const ReceiveBuffer& target, Span part, Count longest, Action action) {
  for (Count first = part.lower; first < part.upper;) {
    const std::span<std::byte> run = run_at(target, first);
    const Count bytes = std::min({Count{std::ssize(run)}, part.upper - first, longest});
    action(run.data(), first, bytes);
    first += bytes;
  }
}

Count longest_piece_of(const SendBuffer& origin) {
  return origin.contiguous() ? origin.bytes : NetworkTransfers::longest_packed;
}

}  // namespace

NetworkTarget::NetworkTarget(ExportedWindow& window, const Memory& memory, Segment* segment,
                             bool on_node, std::unique_ptr<Target> other_way)
    : Target(other_way->rank(), segment),
      window_(window),
      transfers_(window.transfers()),
      memory_(memory),
      other_way_(std::move(other_way)),
      is_on_node_(on_node),
      process_(window.communicator().group().at(rank())),
      queue_(rank()) {
  if (window.types().has_locks()) lock_.emplace(window, rank());
}

ReceiveBuffer NetworkTarget::locate(const Place& place) {
  if (entry_ == nullptr) entry_ = &window_.entry_of(rank());
  return memory_.require(entry_->part, place);
}

RemoteMemory::Place NetworkTarget::place_of(const std::byte* address) const {
  return {process_, entry_->part_key, address_of(address) - address_of(entry_->part.base)};
}

void NetworkTarget::put(const SendBuffer& from, const Place& to, OperationRequest* request) {
  if (is_on_node_) return other_way_->put(from, to, request);
  const ReceiveBuffer target = locate(to).window(0, from.bytes);
  if (is_fragmented(target)) return other_way_->put(from, to, request);
  for_each_run(target, {0, from.bytes}, longest_piece_of(from),
               [&](const std::byte* address, Count first, Count bytes) {
                 transfers_.start(queue_, {place_of(address), from.window(first, bytes)}, request);
               });
}

void NetworkTarget::get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) {
  if (is_on_node_) return other_way_->get(to, from, request);
  const ReceiveBuffer source = locate(from);
  if (is_fragmented(source)) return other_way_->get(to, from, request);
  for_each_run(
      source, {0, to.bytes}, longest_piece_of(to),
      [&](const std::byte* address, Count first, Count bytes) {
        transfers_.start(queue_, {place_of(address), {}, to.window(first, bytes)}, request);
      });
}

// An element's way depends on its type and its address alone, so all who update it agree.
void NetworkTarget::update(const Accumulation& accumulation, Span part) {
  const ReceiveBuffer target = locate(accumulation.place);
  const auto form = window_.types().form_of(accumulation.update.recipe());
  if (!form) return other_way_->update(accumulation, part);
  for_each_run(target, part, target.bytes, [&](const std::byte* address, Count first, Count bytes) {
    if (is_aligned(address, accumulation.update.element_bytes())) {
      update_run(accumulation, *form, address, {first, first + bytes});
    } else {
      other_way_->update(accumulation, {first, first + bytes});
    }
  });
  if (!is_near()) return;
  transfers_.flush(queue_, Completion::remote);
  transfers_.report_fault();
}

void NetworkTarget::update_run(const Accumulation& accumulation, const NetworkTypes::Form& form,
                               const std::byte* address, Span run) {
  const Count width = accumulation.update.element_bytes();
  const Count longest = std::min(form.longest, NetworkTransfers::longest_packed / width) * width;
  for (Count first = run.lower; first < run.upper; first += longest) {
    const Count bytes = std::min(longest, run.upper - first);
    transfers_.start(queue_,
                     {.place = place_of(displaced(address, first - run.lower)),
                      .operand = accumulation.operand_for(first, bytes),
                      .result = accumulation.result_for(first, bytes),
                      .count = bytes / width,
                      .bytes = bytes,
                      .type = form.type,
                      .operation = form.operation},
                     accumulation.request);
  }
}

void NetworkTarget::flush(Completion completion) {
  other_way_->flush(completion);
  transfers_.flush(queue_, completion);
}

// The network's operations would overtake a lock that is still on its way.
bool NetworkTarget::lock(LockType type) {
  if (lock_) {
    lock_->acquire(type);
  } else if (!other_way_->lock(type)) {
    other_way_->flush(Completion::remote);
  }
  return true;
}

bool NetworkTarget::try_lock_shared() {
  return lock_ ? lock_->try_acquire_shared() : other_way_->try_lock_shared();
}

bool NetworkTarget::unlock(LockType type) {
  flush(Completion::remote);
  return lock_ ? lock_->release(type) : other_way_->unlock(type);
}

Ref<message::Request> NetworkTarget::complete() {
  transfers_.flush(queue_, Completion::remote);
  return other_way_->complete();
}

}  // namespace tutti::rma
