// The one argument of a broadcast, which is the source at the root and the destination elsewhere.
#pragma once

#include <tutti/team/sinks.hpp>

namespace tutti::detail {

/// `Held` is a reference to the caller's variable, a view, or else a value that `take` returns.
template <class Held>
class Broadcast final : public Receiver {
  using Value = std::remove_reference_t<Held>;
  static constexpr bool has_resize =
      Writable<Value&> && requires(Value& value) { value.resize(1); };
  static constexpr bool resizes =
      has_resize && requires { requires std::is_default_constructible_v<ItemOf<Value>>; };
  static constexpr bool encodes = !Plain<Value> && (has_resize ? !resizes : !Writable<Value&>);

 public:
  /// False, after a message from the compiler, if a Held cannot be broadcast.
  static constexpr bool require() {
    constexpr bool writable =
        std::ranges::view<std::remove_cv_t<Value>> ? Writable<Value&> : !std::is_const_v<Value>;
    static_assert(writable,
                  "tutti::Team::bcast writes to its argument, which must not be const. If it is a "
                  "view, it must be a span of numbers or trivially copyable structs");
    if constexpr (writable && encodes) return require_sendable<Value>();
    return writable;
  }

  Broadcast(Held&& value, bool is_root) : value_(std::forward<Held>(value)), is_root_(is_root) {}

  void describe(Call& call) {
    Into buffer;
    if constexpr (encodes) {
      call.element = Codec<Value>::element();
      if (is_root_) Codec<Value>::write(bytes_, value_);
      buffer = into(bytes_);
    } else if constexpr (Writable<Value&>) {
      call.element = element_of<ItemOf<Value>>();
      buffer = into(value_);
    } else {
      call.element = element_of<Value>();
      buffer = {&value_, 1};
    }
    buffer.describe(call);
    Borrowed{buffer.data, buffer.length}.describe(call);
    call.count = buffer.length;
    if (resizes || encodes) call.receiver = this;
  }

  void* make_room(Count elements) override {
    if constexpr (resizes) {
      value_.resize(static_cast<std::size_t>(elements));
      return std::ranges::data(value_);
    } else {
      bytes_.resize(static_cast<std::size_t>(elements));
      return bytes_.data();
    }
  }

  void on_filled() override {
    if constexpr (encodes) value_ = decode<Value>(bytes_);
  }

  bool borrows() const { return std::is_reference_v<Held> || std::ranges::view<Held>; }

  auto take() {
    if constexpr (!std::is_reference_v<Held> && !std::ranges::view<Held>) return std::move(value_);
  }

 private:
  Held value_;
  bool is_root_;
  Bytes bytes_;
};

}  // namespace tutti::detail
