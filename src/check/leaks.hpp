#pragma once

#include <unordered_map>
#include <vector>

#include "check/reporter.hpp"
#include "collective/channel.hpp"

namespace tutti::check {

/// Remembers which call made each communicator and datatype that the program still holds.
class Leaks {
 public:
  enum class Kind : std::uint8_t { communicator, datatype };

  explicit Leaks(const Reporter& reporter) : reporter_(reporter) {}

  void on_made(const Object& object, Kind kind, const Origin& origin) {
    made_.try_emplace(&object, kind, origin);
  }
  void on_freed(const Object& object) { made_.erase(&object); }

  /// A warning for each call whose objects are left, which are then forgotten.
  std::vector<std::string> take_warnings();
  /// The same for all ranks of `world`, which all call this, on its first. A rank that is not
  /// `finished` may still free its objects, and adds none.
  std::vector<std::string> gather_warnings(collective::Channel& world, bool finished);

 private:
  struct Tally {
    Origin origin;
    Kind kind{};
    Count objects = 0;
    int ranks = 1;
    int first_rank = 0;
  };

  std::vector<Tally> take_tallies();
  std::vector<std::string> put_into_words(const std::vector<Tally>& tallies) const;

  const Reporter& reporter_;
  std::unordered_map<const Object*, std::pair<Kind, Origin>> made_;
};

}  // namespace tutti::check
