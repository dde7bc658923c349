// Where a call's result goes. Each sink fills in its part of a Call once it will move no more, and
// `take` gives what the operation returns.
#pragma once

#include <optional>
#include <tutti/team/sources.hpp>

namespace tutti::detail {

/// The caller's own buffer.
struct Into {
  void describe(Call& call) const {
    call.destination = data;
    call.destination_length = length;
  }
  bool borrows() const { return data != nullptr; }
  void take() const {}

  void* data = nullptr;
  Count length = 0;
};

template <class Range>
Into into(Range& destination) {
  return {std::ranges::data(destination), length_of(destination)};
}

class Allocating : public Receiver {
 public:
  void describe(Call& call) { call.receiver = this; }
  bool borrows() const { return false; }

 protected:
  ~Allocating() = default;
};

template <class T>
class AsVector : public Allocating {
 public:
  void* make_room(Count elements) override {
    items_.resize(static_cast<std::size_t>(elements) * (Plain<T> && !Fillable<T> ? sizeof(T) : 1));
    return items_.data();
  }

  std::vector<Received<T>> take() {
    if constexpr (Fillable<T>) {
      return std::move(items_);
    } else {
      std::vector<Received<T>> decoded;
      for (Reader reader(items_); !reader.at_end();) decoded.push_back(Codec<T>::read(reader));
      return decoded;
    }
  }

 private:
  std::conditional_t<Fillable<T>, std::vector<T>, Bytes> items_;
};

template <class T>
class AsValue : public Allocating {
 public:
  void* make_room(Count bytes) override {
    bytes_.resize(static_cast<std::size_t>(bytes));
    return bytes_.data();
  }

  Received<T> take() { return decode<T>(bytes_); }

 private:
  Bytes bytes_;
};

template <Plain T>
class AsValue<T> : public Allocating {
 public:
  void* make_room(Count /*elements*/) override { return storage_.bytes; }
  T take() { return storage_.value(); }

 private:
  Storage<T> storage_{};
};

/// For operations that give some roles nothing.
template <class Sink>
class IfAny final : public Sink {
 public:
  void on_filled() override { filled_ = true; }
  auto take() { return filled_ ? std::optional(Sink::take()) : std::nullopt; }

 private:
  bool filled_ = false;
};

template <class Range>
concept Writable = !Single<Range> && Flat<Range> &&
                   !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>>;

/// False, after a message from the compiler, unless a Destination can take elements of type T.
template <class T, class Destination>
constexpr bool require_destination() {
  constexpr bool lasts = std::ranges::borrowed_range<Destination>;
  static_assert(Writable<Destination>,
                "a tutti::Team destination must be a span, array or vector that is not const, of "
                "numbers or trivially copyable structs");
  static_assert(!Writable<Destination> || lasts,
                "a tutti::Team destination must not be a temporary container: the result would be "
                "lost. Use the form that returns its result");
  if constexpr (Writable<Destination> && lasts) {
    constexpr bool alike = std::is_same_v<T, ItemOf<Destination>>;
    static_assert(alike, "a tutti::Team source and its destination need the same element type");
    return alike;
  }
  return false;
}

template <class Source, class Destination>
constexpr bool require_buffers() {
  if constexpr (require_items<Source>()) return require_destination<ItemOf<Source>, Destination>();
  return false;
}

}  // namespace tutti::detail
