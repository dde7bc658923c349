// The operations that move data.
#pragma once

#include <tutti/team/broadcast.hpp>
#include <tutti/team/forms.hpp>

namespace tutti::detail {

/// Each operation has a form that returns its result, and one that writes to a `destination`, which
/// may be longer than it needs to be. What only the root uses may be empty at the other roles.
template <class Form>
class Exchanges {
 public:
  auto barrier() const {
    return Form::perform(seat_, {.kind = Kind::barrier, .name = "barrier", .infallible = true},
                         Borrowed{}, Into{});
  }

  /// Overwrites `value` with the root's, resizing a string or a vector. A temporary is returned.
  template <class Value>
  auto bcast(Value&& value, int root) const {
    using Bare = std::remove_cvref_t<Value>;
    using Held = std::conditional_t<std::ranges::view<Bare>, Bare, Value>;
    if constexpr (Broadcast<Held>::require()) {
      return Form::perform(
          seat_, {.kind = Kind::bcast, .name = "bcast", .root = root}, Borrowed{},
          Broadcast<Held>(static_cast<Held>(std::forward<Value>(value)), seat_.role == root));
    }
  }

  /// Role r gets the root's `values[r]`.
  template <class Range>
  auto scatter(Range&& values, int root) const {
    if constexpr (require_items<Range>()) {
      return deal({.kind = Kind::scatter, .name = "scatter", .root = root, .count = 1},
                  std::forward<Range>(values), AsValue<ItemOf<Range>>{});
    }
  }

  /// The root's source has a block for each role, as long as each destination.
  template <class Source, class Destination>
  auto scatter(Source&& source, Destination&& destination, int root) const {
    return copy({.kind = Kind::scatter, .name = "scatter", .root = root},
                std::forward<Source>(source), std::forward<Destination>(destination));
  }

  /// Role r gets a vector of the next `counts[r]` of the root's items.
  template <class Range>
  auto scatterv(Range&& items, Counts counts, int root) const {
    if constexpr (require_items<Range>()) {
      return deal(varying(Kind::scatter, "scatterv", root, std::move(counts), {}),
                  std::forward<Range>(items), AsVector<ItemOf<Range>>{});
    }
  }

  /// The destination of role r is exactly `counts[r]` long.
  template <class Source, class Destination>
  auto scatterv(Source&& source, Counts counts, Destination&& destination, int root) const {
    return copy(varying(Kind::scatter, "scatterv", root, std::move(counts), {}),
                std::forward<Source>(source), std::forward<Destination>(destination));
  }

  /// The root gets a vector of each role's value, and the others an empty one.
  template <class Value>
  auto gather(const Value& value, int root) const {
    return collect({.kind = Kind::gather, .name = "gather", .root = root}, value);
  }

  template <class Source, class Destination>
  auto gather(Source&& source, Destination&& destination, int root) const {
    return copy({.kind = Kind::gather, .name = "gather", .root = root},
                std::forward<Source>(source), std::forward<Destination>(destination));
  }

  /// The root gets one vector of the items of all roles, and the others an empty one.
  template <class Range>
  auto gatherv(Range&& items, int root) const {
    return concatenate(varying(Kind::gather, "gatherv", root, {}, {}), std::forward<Range>(items));
  }

  /// The root's `counts[r]` is the length of role r's source.
  template <class Source, class Destination>
  auto gatherv(Source&& source, Destination&& destination, Counts counts, int root) const {
    return copy(varying(Kind::gather, "gatherv", root, {}, std::move(counts)),
                std::forward<Source>(source), std::forward<Destination>(destination));
  }

  template <class Value>
  auto allgather(const Value& value) const {
    return collect({.kind = Kind::allgather, .name = "allgather", .infallible = Plain<Value>},
                   value);
  }

  template <class Source, class Destination>
  auto allgather(Source&& source, Destination&& destination) const {
    return copy({.kind = Kind::allgather, .name = "allgather"}, std::forward<Source>(source),
                std::forward<Destination>(destination));
  }

  template <class Range>
  auto allgatherv(Range&& items) const {
    return concatenate(varying(Kind::allgather, "allgatherv", 0, {}, {}),
                       std::forward<Range>(items));
  }

  template <class Source, class Destination>
  auto allgatherv(Source&& source, Destination&& destination, Counts counts) const {
    return copy(varying(Kind::allgather, "allgatherv", 0, {}, std::move(counts)),
                std::forward<Source>(source), std::forward<Destination>(destination));
  }

  /// Role r gets a vector of every role's `values[r]`.
  template <class Range>
  auto alltoall(Range&& values) const {
    if constexpr (require_items<Range>()) {
      return deal({.kind = Kind::alltoall, .name = "alltoall", .count = 1},
                  std::forward<Range>(values), AsVector<ItemOf<Range>>{});
    }
  }

  /// The source has an equal block for each role.
  template <class Source, class Destination>
  auto alltoall(Source&& source, Destination&& destination) const {
    return copy({.kind = Kind::alltoall, .name = "alltoall"}, std::forward<Source>(source),
                std::forward<Destination>(destination));
  }

  /// Sends the next `counts[r]` items to role r, and returns one vector of all that arrives.
  template <class Range>
  auto alltoallv(Range&& items, Counts counts) const {
    if constexpr (require_items<Range>()) {
      return deal(varying(Kind::alltoall, "alltoallv", 0, std::move(counts), {}),
                  std::forward<Range>(items), AsVector<ItemOf<Range>>{});
    }
  }

  template <class Source, class Destination>
  auto alltoallv(Source&& source, Counts send_counts, Destination&& destination,
                 Counts receive_counts) const {
    return copy(
        varying(Kind::alltoall, "alltoallv", 0, std::move(send_counts), std::move(receive_counts)),
        std::forward<Source>(source), std::forward<Destination>(destination));
  }

 protected:
  Seat seat_;

 private:
  static Call varying(Kind kind, const char* name, int root, Counts sent, Counts received) {
    return {.kind = kind,
            .name = name,
            .root = root,
            .varying = true,
            .send_counts = sent.take(),
            .receive_counts = received.take()};
  }

  template <class Source, class Destination>
  auto copy(Call&& call, Source&& source, Destination&& destination) const {
    if constexpr (require_buffers<Source, Destination>()) {
      call.element = element_of<ItemOf<Source>>();
      if (call.kind == Kind::scatter) call.count = length_of(destination);
      if (call.kind == Kind::alltoall) call.count = length_of(source) / std::max(seat_.size, 1);
      return Form::perform(seat_, std::move(call),
                           source_of<Form::lasting>(std::forward<Source>(source)),
                           into(destination));
    }
  }

  /// Divides `items` among the roles.
  template <class Range, class Sink>
  auto deal(Call&& call, Range&& items, Sink sink) const {
    call.element = wire_element<ItemOf<Range>>();
    if constexpr (Plain<ItemOf<Range>>) {
      return Form::perform(seat_, std::move(call),
                           source_of<Form::lasting>(std::forward<Range>(items)), std::move(sink));
    } else {
      const bool sends = call.kind == Kind::alltoall || seat_.role == call.root;
      Encoded source = sends ? encode_blocks(call, seat_.size, items) : Encoded{};
      call.varying = true;
      return Form::perform(seat_, std::move(call), std::move(source), std::move(sink));
    }
  }

  template <class Value>
  auto collect(Call&& call, const Value& value) const {
    if constexpr (require_sendable<Value>()) {
      call.element = wire_element<Value>();
      call.varying = !Plain<Value>;
      return Form::perform(seat_, std::move(call), source_of_one(value), AsVector<Value>{});
    }
  }

  template <class Range>
  auto concatenate(Call&& call, Range&& items) const {
    if constexpr (require_items<Range>()) {
      call.element = wire_element<ItemOf<Range>>();
      return Form::perform(seat_, std::move(call),
                           source_of<Form::lasting>(std::forward<Range>(items)),
                           AsVector<ItemOf<Range>>{});
    }
  }
};

}  // namespace tutti::detail
