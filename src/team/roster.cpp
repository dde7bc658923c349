#include "team/roster.hpp"

#include <mutex>
#include <unordered_map>

#include "team/text.hpp"

namespace tutti {
namespace {

/// FNV-1a, which unlike std::hash is the same in every program.
std::uint64_t digest_of(const std::vector<int>& places) {
  std::uint64_t digest = 0xcbf29ce484222325;
  for (const std::byte byte : std::as_bytes(std::span(places))) {
    digest = (digest ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  }
  return digest;
}

/// The highest id so far for each list of places. Rosters that arrive count too, so that their
/// receivers stay in step with the place that built them.
class RosterIds {
 public:
  static RosterIds& instance() {
    static auto* const ids = new RosterIds;
    return *ids;
  }

  std::int64_t next(const std::vector<int>& places) {
    const std::lock_guard lock(mutex_);
    return static_cast<std::int64_t>(++highest_[digest_of(places)]);
  }

  void note(const std::vector<int>& places, std::int64_t id) {
    const std::lock_guard lock(mutex_);
    std::uint64_t& highest = highest_[digest_of(places)];
    if (std::cmp_greater(id, highest)) highest = id;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, std::uint64_t> highest_;
};

}  // namespace

Roster::Roster(std::vector<int> places)
    : places_(std::move(places)), id_(RosterIds::instance().next(places_)) {}

Roster::Roster(std::vector<int> places, std::int64_t id) : places_(std::move(places)), id_(id) {
  RosterIds::instance().note(places_, id);
}

std::string detail::tag_of(const Roster& roster) {
  return text("tutti.team.", digest_of(roster.places()), ".", roster.id());
}

}  // namespace tutti
