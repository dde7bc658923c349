#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <utility>

#include "platform/bootstrap.hpp"
#include "platform/sites.hpp"

namespace tutti::check {

/// One of the program's calls. It has no padding, so that it can be sent.
struct Origin {
  Origin() = default;
  Origin(std::string_view name, platform::Site where) : site(where) {
    name.copy(letters.data(), letters.size() - 1);
  }

  std::string_view call() const { return letters.data(); }

  friend auto operator<=>(const Origin&, const Origin&) = default;

  platform::Site site;
  std::array<char, 40> letters{};
};

/// What one rank did towards a fault.
struct Party {
  int rank;
  std::string deed;
  platform::Site site{};
};

/// Tells the user of a fault, in the layout of a deadlock's report.
class Reporter {
 public:
  Reporter(platform::Bootstrap& bootstrap, platform::Sites& sites)
      : bootstrap_(bootstrap), sites_(sites) {}

  int own_rank() const { return bootstrap_.job().self.rank; }
  /// As in " at heat.c:41", or nothing.
  std::string at(platform::Site site) const;

  [[noreturn]] void end_job(std::string_view fault, std::initializer_list<Party> parties) const;

  /// From now on, reports name reordering as a possible cause. False if they did already.
  bool suspect_reordering() { return !std::exchange(suspects_reordering_, true); }

 private:
  platform::Bootstrap& bootstrap_;
  platform::Sites& sites_;
  bool suspects_reordering_ = false;
};

}  // namespace tutti::check
