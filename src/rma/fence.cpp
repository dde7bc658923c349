// MPI_Win_fence.

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "collective/shortcuts.hpp"
#include "rma/message_target.hpp"
#include "rma/neighbourhood.hpp"
#include "rma/window.hpp"

namespace tutti::rma {

/// `has_neighbours` is whether any two ranks share a node.
void Window::choose_fence(bool has_neighbours) {
  // Up to here a message to each other rank is no more than a batch, a reply and a barrier take.
  constexpr int most_ranks_for_records = 5;
  // Neighbours have a barrier that is faster than any message.
  fences_by_records_ = !exported_ && flavour_ != Flavour::shared && !has_neighbours &&
                       size_ <= most_ranks_for_records;
}

// MPI_MODE_NOPRECEDE could save the wait. But other libraries forgive a program that gives it on
// only some ranks, which would then read stale data.
void Window::fence(bool is_last, bool is_first) {
  check_closed();
  order_memory();
  if (neighbourhood_ && neighbourhood_->has_fence()) {
    neighbourhood_->fence(is_first, is_last);
  } else if (fences_by_records_) {
    exchange_fence_records();
    if (service_) dispatcher_->require_fences(service_->pass_fence());
  } else {
    // Each rank sees its own operations through, so only the targets that it touched hear from it.
    flush_targets(Completion::remote);
    collective::Channel& channel = comm_->channel();
    if (!collective::shortcut::may_apply(channel) || !collective::shortcut::barrier(channel)) {
      run(channel, collective::Kind::barrier, collective::barrier);
    }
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
