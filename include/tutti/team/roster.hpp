#pragma once

#include <tutti/team/codec.hpp>

namespace tutti {

/// A team as a value, for its places to `Team::join`. Each of them builds an equal one, or one
/// caller builds it and sends it like any other value.
class Roster {
 public:
  Roster() = default;
  /// Role r is to live at `places[r]`, a rank of MPI_COMM_WORLD. Takes no communication. Its id is
  /// one more than the highest that this process has seen with the same places.
  explicit Roster(std::vector<int> places);
  /// The roster whose `places` and `id` these are.
  Roster(std::vector<int> places, std::int64_t id);

  const std::vector<int>& places() const { return places_; }
  /// Tells apart rosters with the same places, so that threads can join them at once.
  std::int64_t id() const { return id_; }

  friend bool operator==(const Roster&, const Roster&) = default;

 private:
  std::vector<int> places_;
  std::int64_t id_ = 0;
};

template <>
struct detail::Codec<Roster> {
  static Element element() { return {.family = Family::roster}; }
  static void write(Bytes& bytes, const Roster& roster) {
    Codec<std::vector<int>>::write(bytes, roster.places());
    Codec<std::int64_t>::write(bytes, roster.id());
  }
  static Roster read(Reader& reader) {
    return {Codec<std::vector<int>>::read(reader), Codec<std::int64_t>::read(reader)};
  }
};

}  // namespace tutti
