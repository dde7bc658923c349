// Where a call's data comes from. Each source fills in its part of a Call once it will move no
// more.
#pragma once

#include <concepts>
#include <tutti/team/codec.hpp>

namespace tutti {

/// One number of elements for each role: a braced list, or any range of integers.
class Counts {
 public:
  Counts() = default;
  Counts(std::initializer_list<detail::Count> counts) : counts_(counts) {}
  template <std::ranges::forward_range Range>
    requires std::integral<detail::ItemOf<Range>>
  Counts(const Range& counts) {
    for (const auto count : counts) counts_.push_back(static_cast<detail::Count>(count));
  }

  std::vector<detail::Count> take() { return std::move(counts_); }

 private:
  std::vector<detail::Count> counts_;
};

namespace detail {

template <class Range>
Count length_of(Range& range) {
  return static_cast<Count>(std::ranges::distance(range));
}

struct Borrowed {
  void describe(Call& call) const {
    call.source = data;
    call.source_length = length;
  }
  bool borrows() const { return data != nullptr; }

  const void* data = nullptr;
  Count length = 0;
};

template <class Container>
struct Kept {
  void describe(Call& call) const {
    Borrowed{std::ranges::data(items), length_of(items)}.describe(call);
  }
  /// A container of an unknown kind may only point to its items.
  bool borrows() const {
    return !is_std_array<Container> && !requires { typename Container::allocator_type; };
  }

  Container items;
};

struct Encoded {
  void describe(Call& call) const {
    Borrowed{bytes.data(), length_of(bytes) / call.element.size}.describe(call);
  }
  bool borrows() const { return false; }

  Bytes bytes;
};

template <class T>
Element wire_element() {
  if constexpr (Plain<T>) return element_of<T>();
  return Codec<T>::element();
}

/// If it is `lasting`, the source outlives any container that it was made from. Views are borrowed.
template <bool lasting, class Range>
auto source_of(Range&& items) {
  using Bare = std::remove_cvref_t<Range>;
  if constexpr (Flat<Range> && (!lasting || std::ranges::enable_borrowed_range<Bare>)) {
    return Borrowed{std::ranges::data(items), length_of(items)};
  } else if constexpr (Flat<Range> && std::is_class_v<Bare> && !refers<Bare> &&
                       std::is_constructible_v<Bare, Range>) {
    return Kept<Bare>{std::forward<Range>(items)};
  } else {
    Encoded source;
    for (const auto& item : items) Codec<ItemOf<Range>>::write(source.bytes, item);
    return source;
  }
}

template <class T>
auto source_of_one(const T& value) {
  if constexpr (Plain<T>) {
    return Kept<std::array<T, 1>>{{value}};
  } else {
    Encoded source;
    Codec<T>::write(source.bytes, value);
    return source;
  }
}

/// Encodes one block of items for each of `roles`, and turns the call into a `v` form on bytes.
template <class Range>
Encoded encode_blocks(Call& call, int roles, Range& items) {
  const Count length = length_of(items);
  call.fault = call.varying ? fault_in_counts(call.send_counts, roles, length, "source")
                            : fault_in_blocks(1, roles, length);
  if (!call.varying) call.send_counts.assign(static_cast<std::size_t>(roles), 1);
  call.varying = true;
  Encoded source;
  if (!call.fault.empty()) return source;
  auto item = std::ranges::begin(items);
  for (Count& count : call.send_counts) {
    const Count before = length_of(source.bytes);
    for (; count > 0; --count, ++item) Codec<ItemOf<Range>>::write(source.bytes, *item);
    count = length_of(source.bytes) - before;
  }
  return source;
}

/// False, after a message from the compiler, unless this is a range of things that can be sent.
template <class Range>
constexpr bool require_items() {
  constexpr bool several = std::ranges::forward_range<Range> && !Single<Range>;
  static_assert(several,
                "this tutti::Team operation takes a span or a container, not a single value. A "
                "trivially copyable struct is one value, even if it has begin() and end()");
  if constexpr (several) return require_sendable<ItemOf<Range>>();
  return false;
}

}  // namespace detail
}  // namespace tutti
