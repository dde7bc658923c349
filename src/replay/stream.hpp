#pragma once

#include <optional>
#include <tuple>
#include <unordered_map>

#include "replay/event.hpp"
#include "replay/notes.hpp"
#include "replay/numbers.hpp"

// One rank's calls, and what it did between them.

namespace tutti::replay {

/// The time before a call, in nanoseconds of the host that recorded it.
struct Gap {
  Count work = 0;
  Count sleep = 0;

  bool operator==(const Gap&) const = default;
};

/// What became of a send or a receive, if its event does not tell: the message that a wildcard
/// matched, or `nobody` for one that was cancelled.
struct Match {
  Count number = 0;  ///< Of the event, among the rank's sends, receives and exchanges.
  Count source = 0;
  Count tag = 0;

  bool operator==(const Match&) const = default;
  static auto fields(auto& self) { return std::tie(self.number, self.source, self.tag); }
};
constexpr bool may_have_match(Verb verb) { return verb >= Verb::send && verb <= Verb::exchange; }

/// A rank's stream, or a piece of one, on its way to the file.
struct Stream {
  int rank = 0;
  std::string events;  ///< Each distinct one.
  std::string calls;   ///< A sequence of places in `events`.
  std::string gaps;
  std::vector<Match> matches;  ///< In any order.

  // These cover all up to the end of the piece.
  double speed = 0;  ///< Of a simulated host, in flop/s. Zero for a real one.
  Count buffer_bytes = 0;
  Notes notes = 0;
  bool can_reorder = false;
  bool is_finished = false;  ///< The rank has finalised MPI.
  Count finished_at = 0;     ///< On its clock.
  Count last_work = 0;       ///< After that.
  std::string refusal;       ///< Why it cannot be replayed, if it cannot.

  void append(Stream piece);
  static auto fields(auto& self) {
    return std::tie(self.rank, self.events, self.calls, self.gaps, self.matches, self.speed,
                    self.buffer_bytes, self.notes, self.can_reorder, self.is_finished,
                    self.finished_at, self.last_work, self.refusal);
  }
};

/// Takes bounded memory, as long as its pieces are taken.
class StreamWriter {
 public:
  /// It forgets the events that it has seen once they fill `memory_bytes`, and writes them anew.
  explicit StreamWriter(std::size_t memory_bytes) : memory_bytes_(memory_bytes) {}

  /// `peers` is the number of ranks that a collective has blocks for.
  void put(Gap gap, const Event& event, Count peers = 0);
  void put(const Match& match) { piece_.matches.push_back(match); }
  void note(Note note) { piece_.notes |= bit_of(note); }

  /// About the bytes of the next piece.
  std::size_t size() const;
  Stream take_piece();
  /// The same, with nothing held back.
  Stream finish();

 private:
  Stream piece_;
  SequenceWriter calls_, gaps_;
  std::unordered_map<std::string, std::uint64_t> places_;
  std::size_t memory_bytes_;
  std::size_t remembered_bytes_ = 0;
  std::uint64_t events_end_ = 0;
  std::string encoded_;
};

/// The parts of a stream, in a file.
struct StreamView {
  double speed = 0;
  Count last_work = 0;
  std::string_view events, calls, gaps, matches;
};

/// Reads in place, and allocates only for the lists of an event.
class StreamReader {
 public:
  explicit StreamReader(const StreamView& stream);

  /// False at the end. The event has its match filled in. Throws an Error for damage.
  bool next(Gap& gap, Event& event);

 private:
  void read_match();

  std::string_view events_;
  SequenceReader calls_, gaps_, matches_;
  std::optional<Match> match_;  ///< The next.
  Count messages_ = 0;
};

/// As StreamReader wants them.
std::string encode_matches(std::vector<Match> matches);

}  // namespace tutti::replay
