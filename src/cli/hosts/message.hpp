#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "base/packer.hpp"

namespace tutti::cli {

/// Raise it with any change to the kinds of message or their fields.
inline constexpr int control_version = 4;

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
  testimony,     ///< A diagnosis::Testimony.
  record,        ///< A report::HostRecord, once the host's ranks have gone.

  // Down from the launcher.
  start,       ///< The address of the launcher's host, all usable cores, and all seats or nothing.
  card_table,  ///< The round, and what wire::pack_cards made.
  signal,      ///< Its number, and whether it came from the launcher's terminal.
  wind_down,   ///< A rank has failed.
  hurry,       ///< A host is lost. The milliseconds between SIGTERM and SIGKILL.
  question,    ///< A diagnosis::Question.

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
