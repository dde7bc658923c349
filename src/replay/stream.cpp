#include "replay/stream.hpp"

#include <algorithm>
#include <climits>
#include <utility>

namespace tutti::replay {
namespace {

/// 36 years.
constexpr Count longest_gap = Count{1} << 60;
/// What the table of events takes for each, beside its bytes.
constexpr std::size_t entry_bytes = 80;

std::uint64_t bounded_time(Count time) {
  return static_cast<std::uint64_t>(std::clamp<Count>(time, 0, longest_gap));
}

}  // namespace

void Stream::append(Stream piece) {
  piece.events = std::move(events.append(piece.events));
  piece.calls = std::move(calls.append(piece.calls));
  piece.gaps = std::move(gaps.append(piece.gaps));
  matches.insert(matches.end(), piece.matches.begin(), piece.matches.end());
  piece.matches = std::move(matches);
  *this = std::move(piece);
}

void StreamWriter::put(Gap gap, const Event& event, Count peers) {
  encoded_.clear();
  put_event(encoded_, event);
  if (remembered_bytes_ > memory_bytes_) {
    places_.clear();
    remembered_bytes_ = 0;
  }
  const auto [place, is_new] = places_.try_emplace(encoded_, events_end_);
  if (is_new) {
    piece_.events += encoded_;
    events_end_ += encoded_.size();
    remembered_bytes_ += encoded_.size() + entry_bytes;
  }
  calls_.put(place->second);
  gaps_.put(bounded_time(gap.work) << 1 | (gap.sleep > 0 ? 1 : 0));
  if (gap.sleep > 0) gaps_.put(bounded_time(gap.sleep));
  piece_.buffer_bytes = std::max(piece_.buffer_bytes, buffer_bytes_for(event, peers));
  piece_.can_reorder |= is_topology_of_all(event);
}

std::size_t StreamWriter::size() const {
  return piece_.events.size() + calls_.size() + gaps_.size() +
         piece_.matches.size() * sizeof(Match);
}

Stream StreamWriter::take_piece() {
  Stream piece = std::exchange(piece_, {.buffer_bytes = piece_.buffer_bytes,
                                        .notes = piece_.notes,
                                        .can_reorder = piece_.can_reorder});
  piece.calls = calls_.take_bytes();
  piece.gaps = gaps_.take_bytes();
  return piece;
}

Stream StreamWriter::finish() {
  calls_.flush();
  gaps_.flush();
  return take_piece();
}

std::string encode_matches(std::vector<Match> matches) {
  std::ranges::sort(matches, {}, &Match::number);
  SequenceWriter writer;
  for (Count last = 0; const Match& match : matches) {
    writer.put(static_cast<std::uint64_t>(match.number - std::exchange(last, match.number)));
    writer.put(static_cast<std::uint64_t>(match.source - nobody));
    writer.put(static_cast<std::uint64_t>(match.tag - wildcard));
  }
  writer.flush();
  return writer.take_bytes();
}

StreamReader::StreamReader(const StreamView& stream)
    : events_(stream.events), calls_(stream.calls), gaps_(stream.gaps), matches_(stream.matches) {
  read_match();
}

void StreamReader::read_match() {
  if (matches_.at_end()) return match_.reset();
  const auto take = [&] {
    return static_cast<Count>(std::min<std::uint64_t>(matches_.take(), longest_gap));
  };
  const Count number = (match_ ? match_->number : 0) + take();
  const Count source = take() + nobody;
  match_ = {number, source, take() + wildcard};
}

bool StreamReader::next(Gap& gap, Event& event) {
  if (calls_.at_end()) return false;
  const std::uint64_t place = calls_.take();
  if (place >= events_.size()) refuse_damage("a call is out of range");
  std::string_view bytes = events_.substr(place);
  take_event(bytes, event);
  const std::uint64_t word = gaps_.take();
  gap = {static_cast<Count>(word >> 1), word % 2 != 0 ? static_cast<Count>(gaps_.take()) : 0};
  if (!may_have_match(event.verb)) return true;
  if (match_ && match_->number == messages_) {
    if (event.verb == Verb::send) event.peer = match_->source;
    event.source = match_->source;
    event.source_tag = match_->tag;
    read_match();
  }
  ++messages_;
  return true;
}

}  // namespace tutti::replay
