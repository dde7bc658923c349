// MPI_Win_fence.

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "rma/message_target.hpp"
#include "rma/window.hpp"

namespace tutti::rma {

/// `has_neighbours` is whether any two ranks share a node.
void Window::choose_fence(bool has_neighbours) {
  // Up to here a message to each other rank is no more than a batch, a reply and a barrier take.
  constexpr int most_ranks_for_records = 5;
  if (exported_ || flavour_ == Flavour::shared ||
      (flavour_ == Flavour::allocated && has_neighbours)) {
    return;
  }
  // Neighbours have a barrier that is faster than any message.
  fence_ =
      size_ <= most_ranks_for_records && !has_neighbours ? Fence::records : Fence::closing_barrier;
}

void Window::fence(bool is_last, bool is_first) {
  check_closed();
  const bool only_opens = is_first && fence_ != Fence::barrier;
  const bool has_barrier = !only_opens && fence_ != Fence::records;
  if (only_opens && epoch_ == Epoch::fence) {
    fail(ErrorClass::rma_sync,
         "assert has MPI_MODE_NOPRECEDE, but this rank has accessed the window since its last "
         "MPI_Win_fence");
  }
  order_memory();
  if (has_barrier) {
    // Each rank sees its own operations through, so only the targets that it touched hear from it.
    flush_targets(Completion::remote);
    run(comm_->channel(), collective::Kind::barrier,
        [](collective::Peers peers) { return collective::barrier(peers); });
  } else if (!only_opens) {
    exchange_fence_records();
  }
  if (service_) {
    const Count passed = service_->pass_fence();
    if (!has_barrier) dispatcher_->require_fences(passed);
  }
  memory_->admit_stores_of_others();
  epoch_ = is_last ? Epoch::none : Epoch::after_fence;
  report_fault();
}

void Window::exchange_fence_records() {
  const auto other = [&](int distance) { return (comm_->rank() + distance) % size_; };
  for (int distance = 1; distance < size_; ++distance) {
    static_cast<MessageTarget&>(target(other(distance))).send_fence();
  }
  for (int distance = 1; distance < size_; ++distance) {
    const int rank = other(distance);
    endpoint_.progress().wait_until(
        [&] { return service_->has_reached_fence(rank); },
        [&](message::Standstill& standstill) {
          standstill.wants.push_back(
              {message::Want::Kind::joint, comm_->route_from(rank, batch_tag)});
        });
  }
  flush_targets(Completion::remote);
}

}  // namespace tutti::rma
