#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "rig/rig.hpp"
#include "rma/window.hpp"

namespace tutti::rma {

using Cell = std::int64_t;
using Cells = std::vector<Cell>;
using op::Builtin;

/// Which ranks take the memory of a created or dynamic window from the mappable heap.
enum class Heap { none, even_ranks, all };

/// One rank, with a window of cells that start as zero.
class Party {
 public:
  explicit Party(message::Endpoint& endpoint) : services_(endpoint) {}

  void open(Flavour flavour, Count cells, Heap heap = Heap::none) {
    flavour_ = flavour;
    // Ranks differ in size, unless they are even in number, so that both kinds of check run.
    const Count bytes = (cells + size % 2 * rank) * Count{sizeof(Cell)};
    storage_.assign(static_cast<std::size_t>(cells + rank), 0);
    Extent own{reinterpret_cast<std::byte*>(storage_.data()), bytes, sizeof(Cell)};
    if (heap == Heap::all || (heap == Heap::even_ranks && rank % 2 == 0)) {
      own.base =
          endpoint().platform().process_memory->allocate(round_up(bytes, cache_line), cache_line);
    }
    window = make_window(flavour, flavour == Flavour::dynamic ? Extent() : own);
    if (flavour == Flavour::dynamic) window->attach(own.base, bytes);
    if (flavour != Flavour::dynamic) own = window->own();
    memory = {reinterpret_cast<Cell*>(own.base), static_cast<std::size_t>(cells)};
    std::ranges::fill(memory, 0);
    bases_.resize(static_cast<std::size_t>(size));
    bases_[rank] = reinterpret_cast<std::intptr_t>(own.base);
    run(world_->channel(), collective::Kind::allgather, [&](collective::Peers peers) {
      return allgather(peers, {}, collective::ReceiveBlocks::raw(bases_.data(), sizeof(Offset)));
    });
  }

  Ref<Window> make_window(Flavour flavour, Extent own) const {
    return make_ref<Window>(*world_, flavour, own, nullptr, handler_);
  }

  Place place(int target, Count first, Count count, const Datatype* type = nullptr) const {
    const Offset address = bases_[target] + first * Count{sizeof(Cell)};
    return {target, flavour_ == Flavour::dynamic ? address : first, count,
            type != nullptr ? *type : *cell};
  }

  /// An empty `result` fetches nothing.
  void update(Builtin builtin, std::span<const Cell> operand, std::span<Cell> result,
              const Place& at, OperationRequest* request = nullptr) const {
    const Ref<op::Operation> operation = op::make_builtin(builtin, op::InstructionSet::baseline);
    const auto fetched = ReceiveBuffer::of(result);
    window->accumulate(SendBuffer::of(operand), result.empty() ? nullptr : &fetched, at,
                       Update(Recipe::of(*operation, at.type, "type"), operation.get()), request);
  }

  Cell read(int target, Count index) const {
    Cell value = -1;
    window->get(ReceiveBuffer::raw(&value, sizeof value), place(target, index, 1));
    window->flush(target, Completion::local);
    return value;
  }
  void write(int target, Count index, Cell value) const {
    window->put(SendBuffer::raw(&value, sizeof value), place(target, index, 1));
    window->flush(target, Completion::remote);
  }

  void barrier() const {
    run(world_->channel(), collective::Kind::barrier,
        [](collective::Peers peers) { return collective::barrier(peers); });
  }
  const group::Group& everyone() const { return world_->group(); }
  message::Endpoint& endpoint() const { return services_.endpoint; }

 private:
  collective::Services services_;
  comm::Factory factory_{services_};
  Ref<comm::ErrorHandler> handler_ =
      make_ref<comm::ErrorHandler>(comm::ErrorHandler::Kind::errors_return);
  Ref<comm::Communicator> world_ = factory_.make_world(handler_);
  Flavour flavour_ = Flavour::created;
  Cells storage_;
  std::vector<Offset> bases_;

 public:
  const int rank = world_->rank();
  const int size = world_->size();
  const Ref<const Datatype> cell = datatype::make_basic(Basic::int64);
  Ref<Window> window;
  std::span<Cell> memory;
};

using Body = std::function<void(Party&)>;

inline rig::Traffic on_window(const rig::Job& job, Flavour flavour, Count cells, const Body& body,
                              Heap heap = Heap::none) {
  SCOPED_TRACE(fmt::format("{}, flavour {}, heap {}", job.describe(), static_cast<int>(flavour),
                           static_cast<int>(heap)));
  return rig::run(job, [&](message::Endpoint& endpoint) {
    Party party(endpoint);
    party.open(flavour, cells, heap);
    body(party);
    party.window->free();
  });
}

inline constexpr std::array remote_accesses{
    rig::RemoteAccess::complete, rig::RemoteAccess::no_int64_product, rig::RemoteAccess::no_atomics,
    rig::RemoteAccess::last_rank_cannot_export};

/// The program's own memory, where the kernel does not copy, and where neighbours can map it.
inline void on_other_memory(rig::Job job, Flavour flavour, Count cells, const Body& body) {
  on_window(job, flavour, cells, body, Heap::all);
  on_window(job, flavour, cells, body, Heap::even_ranks);
  job.mapping = rig::DirectCopy::fails_at_random;
  on_window(job, flavour, cells, body, Heap::all);
  job.direct_copy = rig::DirectCopy::denied;
  on_window(job, flavour, cells, body, Heap::all);
}

inline void on_each_way(rig::Job job, int layout, Flavour flavour, Count cells,
                        const std::function<void(Party&)>& body) {
  on_window(job, flavour, cells, body);
  if (layout % 2 == 0 && (flavour == Flavour::created || flavour == Flavour::dynamic)) {
    on_other_memory(job, flavour, cells, body);
  }
  if (layout == 0 || flavour >= Flavour::dynamic) return;
  for (const rig::RemoteAccess access : remote_accesses) {
    job.remote_access = access;
    on_window(job, flavour, cells, body);
  }
}

/// Every flavour, on each kind of layout that allows it, and of network that makes a difference.
inline void on_all_windows(int rounds, Count cells,
                           const std::function<void(Party&, unsigned)>& body) {
  unsigned seed = 0;
  for (int round = 0; round < rounds; ++round) {
    for (const Flavour flavour :
         {Flavour::created, Flavour::allocated, Flavour::dynamic, Flavour::shared}) {
      for (int layout = 0; layout < (flavour == Flavour::shared ? 2 : 4); ++layout) {
        rig::Job job{.ranks = 4 + round % 2, .seed = ++seed, .hosts_share_memory = layout != 1};
        if (layout == 2) job.ranks_per_node = 2;
        if (layout == 3) job.hosts = {0, 1, 0, 1};
        on_each_way(job, layout, flavour, cells, [&](Party& party) { body(party, seed); });
      }
    }
  }
}

}  // namespace tutti::rma
