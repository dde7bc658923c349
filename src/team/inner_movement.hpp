#pragma once

#include "team/movement.hpp"

namespace tutti::detail {

/// A movement that an operation makes for its own purposes, between buffers of its own choice.
class InnerMovement {
 public:
  /// Makes a call like `model` for each of `slots`, for the caller to give buffers to.
  std::span<Call> prepare(const Call& model, std::size_t slots) {
    calls_.assign(slots, model);
    for (Call& call : calls_) pointers_.push_back(&call);
    return calls_;
  }
  void start(const Wire& wire) { movement_.start(wire, pointers_); }
  void deliver(const Membership& team) const { movement_.deliver(team, pointers_); }

 private:
  std::vector<Call> calls_;
  std::vector<Call*> pointers_;
  Movement movement_;
};

/// Brings the sources of all roles, which are equally long, to every place in role order.
class Collection {
 public:
  void start(const Wire& wire, Calls calls) {
    const Call& first = *calls[0];
    all_ = Scratch(first.count * first.element.size * wire.team.layout.size());
    const Call model{.kind = Kind::allgather,
                     .count = first.count,
                     .element = first.element,
                     .source_length = first.count,
                     .destination = all_.data()};
    for (std::size_t slot = 0; Call & call : movement_.prepare(model, calls.size())) {
      call.source = calls[slot++]->source;
    }
    movement_.start(wire);
  }

  std::byte* deliver(const Membership& team) const {
    movement_.deliver(team);
    return all_.data();
  }

 private:
  Scratch all_;
  InnerMovement movement_;
};

}  // namespace tutti::detail
