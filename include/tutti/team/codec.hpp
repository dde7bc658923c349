// Values of no fixed size, as bytes. An encoding shows where it ends, so several can be joined.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <tutti/team/element.hpp>
#include <tutti/team/error.hpp>
#include <vector>

namespace tutti::detail {

using Bytes = std::vector<std::byte>;

void append(Bytes& bytes, const void* data, std::size_t size);

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  const std::byte* take(std::size_t count, std::size_t size) {
    if (count > rest_.size() / size) refuse();
    const std::byte* taken = rest_.data();
    rest_ = rest_.subspan(count * size);
    return taken;
  }

  [[noreturn]] static void refuse() {
    throw TeamError("what arrived is not of this role's type: all roles must use the same one");
  }

 private:
  std::span<const std::byte> rest_;
};

/// Has `write` and `read` for the types that can be sent. `read` returns the type that arrives, and
/// `element` describes the bytes, for the roles to compare.
template <class T>
struct Codec {};

template <class T>
concept Sendable = requires(Reader& reader) { Codec<T>::read(reader); };

template <class T>
using Received = decltype(Codec<T>::read(std::declval<Reader&>()));

/// A vector of these can be sized first and filled afterwards.
template <class T>
concept Fillable = Plain<T> && std::is_default_constructible_v<T> && !std::is_same_v<T, bool>;

template <Plain T>
struct Codec<T> {
  static Element element() {
    return {.family = family_of<T>, .leaf_size = sizeof(T), .structure = structure_of<T>()};
  }
  static void write(Bytes& bytes, const T& value) { append(bytes, &value, sizeof(T)); }
  static T read(Reader& reader) { return load<T>(reader.take(1, sizeof(T))); }
};

template <class Item, class Container>
struct SequenceCodec {
  static Element element() {
    Element nested = Codec<Item>::element();
    ++nested.depth;
    return nested;
  }

  template <class Range>
  static void write(Bytes& bytes, const Range& items) {
    Codec<std::size_t>::write(bytes, items.size());
    if constexpr (Flat<Range>) {
      append(bytes, items.data(), items.size() * sizeof(Item));
    } else {
      for (const auto& item : items) Codec<Item>::write(bytes, item);
    }
  }

  static Container read(Reader& reader) {
    const std::size_t count = Codec<std::size_t>::read(reader);
    Container items;
    if constexpr (Fillable<Item>) {
      const std::byte* data = reader.take(count, sizeof(Item));
      items.resize(count);
      std::copy_n(data, count * sizeof(Item), reinterpret_cast<std::byte*>(items.data()));
    } else {
      while (items.size() < count) items.push_back(Codec<Item>::read(reader));
    }
    return items;
  }
};

template <Sendable T>
struct Codec<std::vector<T>> : SequenceCodec<T, std::vector<Received<T>>> {};

template <class T, std::size_t extent>
  requires Sendable<std::remove_cv_t<T>>
struct Codec<std::span<T, extent>> : Codec<std::vector<std::remove_cv_t<T>>> {};

template <class Letter>
struct Codec<std::basic_string<Letter>> : SequenceCodec<Letter, std::basic_string<Letter>> {};

template <class Letter>
struct Codec<std::basic_string_view<Letter>> : Codec<std::basic_string<Letter>> {};

/// Reads a value that takes up all of `bytes`.
template <class T>
Received<T> decode(const Bytes& bytes) {
  Reader reader(bytes);
  Received<T> value = Codec<T>::read(reader);
  if (!reader.at_end()) Reader::refuse();
  return value;
}

/// False, after a message from the compiler, if a T cannot be sent.
template <class T>
constexpr bool require_sendable() {
  static_assert(Sendable<T>,
                "tutti::Team cannot send this type. It sends numbers, trivially copyable structs, "
                "strings, and vectors of all these, but no pointers");
  return Sendable<T>;
}

}  // namespace tutti::detail
