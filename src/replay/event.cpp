#include "replay/event.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "replay/numbers.hpp"

namespace tutti::replay {
namespace {

/// In the order of their bits in an event's mask, which the two lists follow.
constexpr std::array<Count Event::*, 11> number_fields{
    &Event::object,  &Event::peer,   &Event::bytes,      &Event::tag,
    &Event::request, &Event::source, &Event::source_tag, &Event::flags,
    &Event::made,    &Event::count,  &Event::unit};
constexpr std::array<std::vector<Count> Event::*, 2> list_fields{&Event::first, &Event::second};

constexpr std::uint64_t longest_list = std::uint64_t{1} << 27;

void put_signed(std::string& bytes, Count number) {
  put_varint(bytes,
             static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63));
}

Count take_signed(std::string_view& bytes) {
  const std::uint64_t word = take_varint(bytes);
  return static_cast<Count>(word >> 1 ^ -(word & 1));
}

/// As runs of equal steps, since most lists are of equal sizes or of evenly spaced ranks.
void put_list(std::string& bytes, const std::vector<Count>& list) {
  put_varint(bytes, list.size());
  Count last = 0;
  for (std::size_t index = 0; index < list.size();) {
    const Count step = list[index] - last;
    const std::size_t start = index;
    while (index < list.size() && list[index] - last == step) last = list[index++];
    put_signed(bytes, step);
    put_varint(bytes, index - start);
  }
}

void take_list(std::string_view& bytes, std::vector<Count>& list) {
  const std::uint64_t length = take_varint(bytes);
  if (length > longest_list) refuse_damage("a list is too long");
  for (Count last = 0; list.size() < length;) {
    const Count step = take_signed(bytes);
    std::uint64_t run = take_varint(bytes);
    if (run > length - list.size()) refuse_damage("a list is longer than it says");
    for (; run > 0; --run) {
      if (__builtin_add_overflow(last, step, &last)) refuse_damage("a number is too large");
      list.push_back(last);
    }
  }
}

bool is_known(std::uint64_t verb) {
  constexpr std::array<std::pair<Verb, Verb>, 6> chapters{
      {{Verb::pause, Verb::flush_buffer},
       {Verb::send, Verb::arrived},
       {Verb::barrier, Verb::neighbor_alltoallw},
       {Verb::comm_dup, Verb::comm_disconnect},
       {Verb::win_create, Verb::win_flush_local},
       {Verb::file_open, Verb::file_sync}}};
  return std::ranges::any_of(chapters, [verb](const auto& chapter) {
    return verb >= static_cast<std::uint64_t>(chapter.first) &&
           verb <= static_cast<std::uint64_t>(chapter.second);
  });
}

}  // namespace

void put_event(std::string& bytes, const Event& event) {
  std::uint64_t mask = 0;
  std::uint64_t bit = 1;
  for (const auto field : number_fields) mask |= std::exchange(bit, 2 * bit) * (event.*field != 0);
  for (const auto field : list_fields)
    mask |= std::exchange(bit, 2 * bit) * !(event.*field).empty();
  put_varint(bytes, static_cast<std::uint64_t>(event.verb));
  put_varint(bytes, mask << 2 | static_cast<std::uint64_t>(event.form));
  for (const auto field : number_fields) {
    if (event.*field != 0) put_signed(bytes, event.*field);
  }
  for (const auto field : list_fields) {
    if (!(event.*field).empty()) put_list(bytes, event.*field);
  }
}

void take_event(std::string_view& bytes, Event& event) {
  const std::uint64_t verb = take_varint(bytes);
  std::uint64_t mask = take_varint(bytes);
  if (!is_known(verb) || mask % 4 > static_cast<std::uint64_t>(Form::persistent)) {
    refuse_damage("it has an unknown call");
  }
  event.verb = static_cast<Verb>(verb);
  event.form = static_cast<Form>(mask % 4);
  mask >>= 2;
  for (const auto field : number_fields) {
    event.*field = std::exchange(mask, mask >> 1) % 2 != 0 ? take_signed(bytes) : 0;
  }
  for (const auto field : list_fields) {
    (event.*field).clear();
    if (std::exchange(mask, mask >> 1) % 2 != 0) take_list(bytes, event.*field);
  }
  if (mask != 0) refuse_damage("a call has an unknown field");
}

Count buffer_bytes_for(const Event& event, Count peers) {
  if (event.verb < Verb::barrier || event.verb > Verb::neighbor_alltoallw) return event.bytes;
  // A list of one size may stand for a block for each peer.
  const auto total = [&](const std::vector<Count>& blocks) {
    return blocks.size() == 1 ? blocks[0] * std::max<Count>(peers, 1)
                              : std::reduce(blocks.begin(), blocks.end());
  };
  return std::max({event.bytes, total(event.first), total(event.second)});
}

}  // namespace tutti::replay
