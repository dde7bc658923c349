#pragma once

#include <tutti/team/codec.hpp>

namespace tutti {

/// A team as a value: one caller makes it, sends it like any other, and its places `Team::join` it.
class Roster {
 public:
  Roster() = default;
  /// Role r is to live at `places[r]`, a rank of MPI_COMM_WORLD. Takes no communication.
  explicit Roster(std::vector<int> places);
  /// The roster whose `places` and `id` these are.
  Roster(std::vector<int> places, std::int64_t id) : places_(std::move(places)), id_(id) {}

  const std::vector<int>& places() const { return places_; }
  /// Tells apart rosters that were made separately, so that threads can join them at once.
  std::int64_t id() const { return id_; }

  friend bool operator==(const Roster&, const Roster&) = default;

 private:
  std::vector<int> places_;
  std::int64_t id_ = 0;
};

template <>
struct detail::Codec<Roster> {
  static void write(Bytes& bytes, const Roster& roster) {
    Codec<std::vector<int>>::write(bytes, roster.places());
    Codec<std::int64_t>::write(bytes, roster.id());
  }
  static Roster read(Reader& reader) {
    return {Codec<std::vector<int>>::read(reader), Codec<std::int64_t>::read(reader)};
  }
};

}  // namespace tutti
