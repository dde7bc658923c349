#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

namespace tutti::cli {

/// Raise it with any change to the kinds of message or their fields.
inline constexpr int control_version = 1;

/// What the launcher and the hosts say to each other, with the fields of each kind. Agents pass on
/// all that is not for them unread, so a new kind needs code only at its two ends.
enum class Kind : std::uint8_t {
  // Between neighbours in the tree.
  heartbeat,
  order,  ///< The Order, and the numbers of the hosts that the agent answers for, its own first.

  // Up to the launcher.
  ready,         ///< The host's address, its usable cores, and its ranks' seats or nothing.
  failure,       ///< Exit status, text, and whether the job must end.
  round_opened,  ///< How many rounds the host has seen.
  rank_ended,    ///< The rank, and how many rounds it joined.
  cards,         ///< The round, and the cards of the host's ranks in order.
  kept,          ///< From the keeper to its agent only: no process of the job is left here.
  finished,      ///< That, and all output is on its way.
  lost,          ///< The hosts of the branch, whether its agent ever answered, and why it is lost.

  // Down from the launcher.
  start,       ///< The address of the launcher's host, all usable cores, and all seats or nothing.
  card_table,  ///< The round, and what wire::pack_cards made.
  signal,      ///< Its number, and whether it came from the launcher's terminal.
  wind_down,   ///< A rank has failed.
  hurry,       ///< A host is lost. The milliseconds between SIGTERM and SIGKILL.

  // Either way; see streams.hpp.
  data,    ///< The stream, and bytes. None are its end.
  credit,  ///< The stream, and how many bytes were passed on. None mean that its reader has gone.
};

inline constexpr int all_hosts = -1;

struct Message {
  Kind kind = Kind::heartbeat;
  int host = all_hosts;  ///< Where it comes from on its way up, and goes to on its way down.
  std::string body;
};

/// A structure can be a field if it lists its own, as in `static auto fields(auto& self)`.
template <class Value>
concept Record = requires(Value value) { Value::fields(value); };

/// Writes numbers seven bits to a byte, and puts its length before anything else.
class Packer {
 public:
  template <std::integral Number>
  void put(Number number) {
    put_number(static_cast<std::uint64_t>(number));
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

template <class... Fields>
Message compose(Kind kind, int host, const Fields&... fields) {
  Packer packer;
  (packer.put(fields), ...);
  return {kind, host, packer.take_bytes()};
}

/// The leading fields of `message`.
template <class... Fields>
std::tuple<Fields...> fields_of(const Message& message) {
  Unpacker unpacker(message.body);
  std::tuple<Fields...> values;
  std::apply([&](Fields&... fields) { (unpacker.get(fields), ...); }, values);
  return values;
}

}  // namespace tutti::cli
