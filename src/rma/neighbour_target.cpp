#include "rma/neighbour_target.hpp"

#include "rma/protocol.hpp"

namespace tutti::rma {
namespace {

// A target that serves an offer has a core, so there is less reason to give way.
constexpr Count cost_of_look(bool is_mapped) {
  return is_mapped ? DirectState::cost_of_look : DirectState::cost_of_look / 32;
}

}  // namespace

NeighbourTarget::NeighbourTarget(int rank, Neighbourhood& neighbourhood, Memory& memory,
                                 DirectState& state)
    : Target(rank, nullptr),
      neighbourhood_(neighbourhood),
      endpoint_(memory.node().endpoint()),
      memory_(memory),
      state_(state),
      outbox_(neighbourhood.shared(), neighbourhood.find(rank)),
      part_(listing().part),
      is_dynamic_(memory.flavour() == Flavour::dynamic) {
  if (listing().key != platform::MemoryKey::none) {
    mapped_base_ =
        endpoint_.platform().process_memory->map(outbox_.neighbour().presence.card, listing().key);
  }
}

// The part of a dynamic window has no size.
[[gnu::always_inline]] inline std::byte* NeighbourTarget::locate_quickly(const Place& place) const {
  Offset offset = 0;
  if (mapped_base_ != nullptr || !place.type.is_contiguous(place.count) ||
      place.type.true_lower_bound() != 0 ||
      __builtin_mul_overflow(place.displacement, part_.unit, &offset) || offset < 0 ||
      offset > part_.size - place.bytes()) {
    return nullptr;
  }
  return displaced(part_.base, offset);
}

[[gnu::always_inline]] inline NeighbourTarget::Location NeighbourTarget::locate(
    const Place& place) {
  std::byte* run = locate_quickly(place);
  return run != nullptr ? Location{ReceiveBuffer::raw(run, place.bytes()), false}
                        : locate_slowly(place);
}

NeighbourTarget::Location NeighbourTarget::locate_slowly(const Place& place) {
  if (is_dynamic_ && !attachments_.is_current(listing().attachments)) read_attachments();
  ReceiveBuffer memory = memory_.require(part_, place, &attachments_.table());
  std::byte* mapped = map(memory, place);
  if (mapped == nullptr) return {memory, false};
  memory.address = mapped;
  endpoint_.progress().wait_until([&] { return outbox_.is_exposed(); },
                                  message::awaiting_service("the target's MPI_Win_fence"));
  return {memory, true};
}

/// Where `memory.address` is in this process, or null unless all of the place is mapped.
std::byte* NeighbourTarget::map(const ReceiveBuffer& memory, const Place& place) {
  const auto moved = [&](std::byte* base, Offset remote_base) {
    return base == nullptr ? nullptr : displaced(base, address_of(memory.address) - remote_base);
  };
  if (!is_dynamic_) return moved(mapped_base_, address_of(part_.base));
  Span touched = span_of(place.count, place.type).value_or(Span());
  touched = {place.displacement + touched.lower, place.displacement + touched.upper};
  const Attachment* block = attachments_.table().find_overlap(touched);
  if (block == nullptr || block->key == platform::MemoryKey::none || touched.lower < block->lower ||
      touched.upper > block->upper) {
    return nullptr;
  }
  const platform::MemoryCard& card = outbox_.neighbour().presence.card;
  return moved(endpoint_.platform().process_memory->map(card, block->key), block->lower);
}

void NeighbourTarget::read_attachments() {
  const auto replay = [&] {
    const LogHead& head = listing().attachments;
    const auto changes = attachments_.fetch(head, *endpoint_.platform().process_memory,
                                            outbox_.neighbour().presence.card);
    if (!changes) {
      fail(ErrorClass::other,
           "the kernel refuses to read what rank {} has attached; set TUTTI_SINGLE_COPY=off",
           rank());
    }
    attachments_.replay(head, *changes);
  };
  endpoint_.progress().wait_until(
      [&] { return memory_.node().try_guarded(listing().control, replay); });
}

void NeighbourTarget::put(const SendBuffer& from, const Place& to, OperationRequest* request) {
  const Location location = locate(to);
  const ReceiveBuffer target = location.memory.window(0, from.bytes);
  if (!location.is_mapped) {
    return neighbourhood_.add(outbox_, {Command::Action::put, {}, target, from, {}, request});
  }
  datatype::copy(from, target);
  state_.has_stored = true;
}

void NeighbourTarget::get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) {
  const Location location = locate(from);
  state_.patience -= cost_of_look(location.is_mapped);
  if (location.is_mapped) return datatype::copy(location.memory, to);
  neighbourhood_.add(outbox_, {Command::Action::get, {}, location.memory, {}, to, request});
}

// The kernel has no atomic instructions, so every update of such a part takes the guard.
void NeighbourTarget::update(const Accumulation& accumulation, Span part) {
  const Location location = locate(accumulation.place);
  const Update& update = accumulation.update;
  state_.patience -= cost_of_look(location.is_mapped);
  if (!location.is_mapped) {
    const Count bytes = part.upper - part.lower;
    return neighbourhood_.add(
        outbox_,
        {Command::Action::update, update.recipe(), location.memory.window(part.lower, bytes),
         accumulation.operand_for(part.lower, bytes), accumulation.result_for(part.lower, bytes),
         accumulation.request});
  }
  // One that spans several blocks of a dynamic window may still be under way.
  neighbourhood_.flush(outbox_, Completion::remote);
  update.for_each_piece(part, [&](Count first, Count bytes) {
    const ReceiveBuffer target = location.memory.window(first, bytes);
    with_packed(endpoint_.pool(), accumulation.operand_for(first, bytes),
                accumulation.result_for(first, bytes), [&](const std::byte* in, std::byte* out) {
                  const auto apply = [&] {
                    update.apply_guarded(target, in, out, {}, endpoint_.pool());
                  };
                  endpoint_.progress().wait_until(
                      [&] { return memory_.node().try_guarded(listing().control, apply); });
                });
  });
}

void NeighbourTarget::flush(Completion completion) {
  const Count copies = neighbourhood_.shared().kernel_copies;
  neighbourhood_.flush(outbox_, completion);
  if (neighbourhood_.shared().kernel_copies != copies) state_.patience -= DirectState::cost_of_look;
  if (completion == Completion::remote && std::exchange(state_.has_stored, false)) order_memory();
}

bool NeighbourTarget::lock(LockType type) {
  endpoint_.progress().wait_until([&] { return memory_.node().try_lock(listing().control, type); },
                                  awaiting_lock(neighbourhood_.communicator(), rank()));
  return true;
}

bool NeighbourTarget::unlock(LockType type) {
  flush(Completion::remote);
  return memory_.node().unlock(listing().control, type);
}

Ref<message::Request> NeighbourTarget::complete() {
  flush(Completion::remote);
  return endpoint_.start_send(neighbourhood_.communicator().route_to(rank(), complete_tag), {});
}

}  // namespace tutti::rma
