#include "rma/direct_target.hpp"

#include "rma/protocol.hpp"

namespace tutti::rma {

DirectTarget::DirectTarget(const comm::Communicator& comm, Memory& memory, Segment& segment,
                           DirectState& state, bool uses_zone)
    : Target(segment.rank, &segment),
      comm_(comm),
      endpoint_(comm.factory().services().endpoint),
      memory_(memory),
      segment_(segment),
      state_(state),
      uses_zone_(uses_zone) {}

void DirectTarget::put(const SendBuffer& from, const Place& to, OperationRequest* /*request*/) {
  datatype::copy(from, memory_.require(segment_, to).window(0, from.bytes));
  state_.has_stored = true;
}

void DirectTarget::get(const ReceiveBuffer& to, const Place& from, OperationRequest* /*request*/) {
  datatype::copy(memory_.require(segment_, from), to);
  state_.patience -= DirectState::cost_of_look;
}

void DirectTarget::update(const Accumulation& accumulation, Span part) {
  const ReceiveBuffer target = memory_.require(segment_, accumulation.place);
  accumulation.update.for_each_piece(part, [&](Count first, Count bytes) {
    update_piece(target.window(first, bytes), accumulation.operand_for(first, bytes),
                 accumulation.result_for(first, bytes), accumulation.update);
  });
}

void DirectTarget::update_piece(const ReceiveBuffer& target, const SendBuffer& operand,
                                const ReceiveBuffer& result, const Update& update) {
  message::Progress& progress = endpoint_.progress();
  with_packed(endpoint_.pool(), operand, result, [&](const std::byte* in, std::byte* out) {
    if (uses_zone_ && target.bytes == update.element_bytes() && target.contiguous() &&
        update.is_lock_free_at(target.address)) {
      const Offset offset = target.address - segment_.base;
      Control& control = *segment_.control;
      progress.wait_until([&] {
        return control.zone.covers(offset, target.bytes) ||
               memory_.node().try_guarded(control,
                                          [&] { control.zone.include(offset, target.bytes); });
      });
      update.apply_atomically(target.address, in, out);
    } else {
      progress.wait_until([&] { return memory_.try_update(segment_, update, target, in, out); });
      state_.has_stored = true;
    }
  });
  if (result.bytes > 0) state_.patience -= DirectState::cost_of_look;
}

bool DirectTarget::lock(LockType type) {
  endpoint_.progress().wait_until([&] { return memory_.node().try_lock(*segment_.control, type); },
                                  awaiting_lock(comm_, rank()));
  return true;
}

Ref<message::Request> DirectTarget::complete() {
  return endpoint_.start_send(comm_.route_to(rank(), complete_tag), {});
}

}  // namespace tutti::rma
