#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

// Values as bytes, for another process of the same version of Tutti.

namespace tutti {

/// Of all that Tutti's processes say to each other, or share in memory. Raise it with any change.
inline constexpr std::uint32_t protocol_version = 11;

/// A structure can be a field if it lists its own, as in `static auto fields(auto& self)`.
template <class Value>
concept Record = requires(Value value) { Value::fields(value); };

template <class Value>
concept Enumeration = std::is_enum_v<Value>;

/// Writes numbers seven bits to a byte, and puts its length before anything else.
class Packer {
 public:
  template <std::integral Number>
  void put(Number number) {
    put_number(static_cast<std::uint64_t>(number));
  }
  template <Enumeration Choice>
  void put(Choice choice) {
    put_number(static_cast<std::uint64_t>(choice));
  }
  template <std::same_as<double> Real>
  void put(Real real) {
    put_number(std::bit_cast<std::uint64_t>(real));
  }
  void put(std::string_view text);
  void put(const std::string& text) { put(std::string_view(text)); }
  template <class Item>
  void put(const std::optional<Item>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }
  void put(const std::map<std::string, std::string>& items);
  template <Record Value>
  void put(const Value& value) {
    std::apply([this](const auto&... fields) { (this->put(fields), ...); }, Value::fields(value));
  }

  std::string take_bytes() { return std::move(bytes_); }

 private:
  void put_number(std::uint64_t number);

  std::string bytes_;
};

/// Reads what a Packer wrote. Throws an Error if the bytes run out.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <std::integral Number>
  void get(Number& number) {
    number = static_cast<Number>(get_number());
  }
  template <Enumeration Choice>
  void get(Choice& choice) {
    choice = static_cast<Choice>(get_number());
  }
  void get(double& real) { real = std::bit_cast<double>(get_number()); }
  void get(std::string& text);
  template <class Item>
  void get(std::optional<Item>& item) {
    if (get_number() != 0) get(item.emplace());
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    items.resize(get_length());
    for (Item& item : items) get(item);
  }
  void get(std::map<std::string, std::string>& items);
  template <Record Value>
  void get(Value& value) {
    std::apply([this](auto&... fields) { (this->get(fields), ...); }, Value::fields(value));
  }

 private:
  std::uint64_t get_number();
  std::size_t get_length();

  std::string_view rest_;
};

template <class... Values>
std::string packed(const Values&... values) {
  Packer packer;
  (packer.put(values), ...);
  return packer.take_bytes();
}

template <class Value>
Value unpacked(std::string_view bytes) {
  Value value{};
  Unpacker(bytes).get(value);
  return value;
}

}  // namespace tutti
