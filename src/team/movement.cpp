#include "team/movement.hpp"

#include <utility>

namespace tutti::detail {
namespace {

/// The calls of the roles for which `takes_part` holds.
std::vector<const Call*> select(const Membership& team, Calls calls,
                                bool (*takes_part)(const Call&, int)) {
  std::vector<const Call*> selected;
  for (std::size_t slot = 0; slot < calls.size(); ++slot) {
    if (takes_part(*calls[slot], team.roles[slot])) selected.push_back(calls[slot]);
  }
  return selected;
}

/// For each call, the byte at which each role's block starts.
std::vector<std::vector<Count>> offsets_of(const std::vector<const Call*>& calls, int size,
                                           Count (*length)(const Call&, int)) {
  std::vector<std::vector<Count>> offsets;
  for (const Call* call : calls) {
    std::vector<Count>& starts = offsets.emplace_back(1, 0);
    for (int role = 0; role < size; ++role) {
      starts.push_back(starts.back() + length(*call, role) * call->element.size);
    }
  }
  return offsets;
}

/// The buffer that a place gives to MPI_Bcast.
void* broadcast_buffer(const Membership& team, Calls calls) {
  for (std::size_t slot = 0; slot < calls.size(); ++slot) {
    if (sends(*calls[slot], team.roles[slot])) return const_cast<void*>(calls[slot]->source);
  }
  return calls[0]->destination;
}

void unpack_blocks(const Layout& layout, const std::vector<const Call*>& receivers,
                   const std::byte* next) {
  if (receivers.empty()) return;
  // In an allgather the receivers share one copy of each block.
  const bool shared = receivers[0]->kind == Kind::allgather;
  const auto offsets = offsets_of(receivers, layout.size(), received_from);
  for (int rank = 0; rank < layout.place_count(); ++rank) {
    for (const int sender : layout.roles_at(rank)) {
      for (std::size_t index = 0; index < receivers.size(); ++index) {
        const Count start = offsets[index][sender];
        const Count bytes = offsets[index][sender + 1] - start;
        copy_bytes(static_cast<std::byte*>(receivers[index]->destination) + start, next, bytes);
        if (!shared || index + 1 == receivers.size()) next += bytes;
      }
    }
  }
}

}  // namespace

const void* separate_source(const Call& call, Count written, Scratch& spare) {
  const auto source = reinterpret_cast<std::intptr_t>(call.source);
  const auto destination = reinterpret_cast<std::intptr_t>(call.destination);
  const Count bytes = call.source_length * call.element.size;
  const bool overlaps = written > 0 && source < destination + written * call.element.size &&
                        destination < source + bytes;
  if (!overlaps && source != destination) return call.source;
  spare = Scratch(call.source, bytes);
  return spare.data();
}

void Movement::Blocks::add(Count count) {
  starts.push_back(total());
  counts.push_back(count);
}

void Movement::start(const Wire& wire, Calls calls) {
  const Call& call = *calls[0];
  if (call.kind == Kind::barrier) {
    wire(MPI_Barrier, MPI_Ibarrier);
  } else if (call.kind == Kind::bcast) {
    start_bcast(wire, calls);
  } else if (wire.team.layout.is_direct()) {
    start_direct(wire, call);
  } else {
    pack(wire.team, calls);
    expect(wire.team, calls);
    start_varying(wire, call, outgoing_.data(), incoming_.data());
  }
}

void Movement::start_bcast(const Wire& wire, Calls calls) const {
  const Call& call = *calls[0];
  wire(MPI_Bcast_c, MPI_Ibcast_c, broadcast_buffer(wire.team, calls), call.count, call.element.type,
       wire.team.layout.rank_of(call.root));
}

void Movement::start_direct(const Wire& wire, const Call& call) {
  const int role = wire.team.rank;
  const int size = wire.team.layout.size();
  const bool gets = receives(call, role);
  const Count written = gets ? received_in_all(call, size) : 0;
  const void* in = sends(call, role) ? separate_source(call, written, outgoing_) : nullptr;
  void* out = gets ? call.destination : nullptr;
  if (call.varying) {
    const int blocks_out = !sends(call, role) ? 0 : divides_source(call.kind) ? size : 1;
    const int blocks_in = !gets ? 0 : divides_destination(call.kind) ? size : 1;
    for (int other = 0; other < blocks_out; ++other) sent_.add(sent_to(call, other));
    for (int other = 0; other < blocks_in; ++other) received_.add(received_from(call, other));
    return start_varying(wire, call, in, out);
  }
  const Count count = call.count;
  const MPI_Datatype type = call.element.type;
  switch (call.kind) {
    case Kind::scatter:
      return wire(MPI_Scatter_c, MPI_Iscatter_c, in, count, type, out, count, type, call.root);
    case Kind::gather:
      return wire(MPI_Gather_c, MPI_Igather_c, in, count, type, out, count, type, call.root);
    case Kind::allgather:
      return wire(MPI_Allgather_c, MPI_Iallgather_c, in, count, type, out, count, type);
    default: return wire(MPI_Alltoall_c, MPI_Ialltoall_c, in, count, type, out, count, type);
  }
}

void Movement::pack(const Membership& team, Calls calls) {
  const std::vector<const Call*> senders = select(team, calls, sends);
  const Count element_size = calls[0]->element.size;
  std::vector<std::span<const std::byte>> pieces;
  Count unassigned = 0;
  const auto add_piece = [&](const Call& call, Count offset, Count count) {
    pieces.emplace_back(static_cast<const std::byte*>(call.source) + offset, count * element_size);
    unassigned += count;
  };
  if (divides_source(calls[0]->kind)) {
    const auto offsets = offsets_of(senders, team.layout.size(), sent_to);
    for (int rank = 0; rank < team.layout.place_count(); ++rank) {
      for (std::size_t index = 0; index < senders.size(); ++index) {
        for (const int receiver : team.layout.roles_at(rank)) {
          add_piece(*senders[index], offsets[index][receiver], sent_to(*senders[index], receiver));
        }
      }
      sent_.add(std::exchange(unassigned, 0));
    }
  } else {
    for (const Call* sender : senders) add_piece(*sender, 0, sender->count);
    sent_.add(unassigned);
  }
  outgoing_ = Scratch(sent_.total() * element_size);
  for (std::byte* next = outgoing_.data(); const auto piece : pieces) {
    copy_bytes(next, piece.data(), std::ssize(piece));
    next += piece.size();
  }
}

void Movement::expect(const Membership& team, Calls calls) {
  std::vector<const Call*> receivers = select(team, calls, receives);
  if (calls[0]->kind == Kind::allgather) receivers.resize(1);
  const auto expected_from = [&](std::span<const int> senders) {
    Count count = 0;
    for (const int sender : senders) {
      for (const Call* receiver : receivers) count += received_from(*receiver, sender);
    }
    return count;
  };
  if (divides_destination(calls[0]->kind)) {
    for (int rank = 0; rank < team.layout.place_count(); ++rank) {
      received_.add(expected_from(team.layout.roles_at(rank)));
    }
  } else {
    received_.add(expected_from({&calls[0]->root, 1}));
  }
  incoming_ = Scratch(received_.total() * calls[0]->element.size);
}

void Movement::start_varying(const Wire& wire, const Call& call, const void* source,
                             void* destination) {
  const MPI_Datatype type = call.element.type;
  const int root = wire.team.layout.rank_of(call.root);
  switch (call.kind) {
    case Kind::scatter:
      return wire(MPI_Scatterv_c, MPI_Iscatterv_c, source, sent_.counts.data(), sent_.starts.data(),
                  type, destination, received_.total(), type, root);
    case Kind::gather:
      return wire(MPI_Gatherv_c, MPI_Igatherv_c, source, sent_.total(), type, destination,
                  received_.counts.data(), received_.starts.data(), type, root);
    case Kind::allgather:
      return wire(MPI_Allgatherv_c, MPI_Iallgatherv_c, source, sent_.total(), type, destination,
                  received_.counts.data(), received_.starts.data(), type);
    default:
      return wire(MPI_Alltoallv_c, MPI_Ialltoallv_c, source, sent_.counts.data(),
                  sent_.starts.data(), type, destination, received_.counts.data(),
                  received_.starts.data(), type);
  }
}

void Movement::deliver(const Membership& team, Calls calls) const {
  const Kind kind = calls[0]->kind;
  if (team.layout.is_direct() || kind == Kind::barrier) return;
  const std::vector<const Call*> receivers = select(team, calls, receives);
  if (divides_destination(kind)) return unpack_blocks(team.layout, receivers, incoming_.data());
  const auto* next = kind == Kind::bcast ? static_cast<std::byte*>(broadcast_buffer(team, calls))
                                         : incoming_.data();
  for (const Call* receiver : receivers) {
    const Count bytes = receiver->count * receiver->element.size;
    copy_bytes(receiver->destination, next, bytes);
    if (kind == Kind::scatter) next += bytes;
  }
}

}  // namespace tutti::detail
