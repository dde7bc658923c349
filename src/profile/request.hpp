#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "base/types.hpp"

namespace tutti::profile {

/// These are of all ranks together.
inline constexpr int page_events = 1 << 18;
inline constexpr int default_trace_events = 1 << 20;
inline constexpr int most_trace_events = 1 << 24;

/// What --report, --trace, --trace-events and --record ask for.
struct Request {
  std::optional<std::string> page;
  std::optional<std::string> trace;
  std::optional<int> events;
  std::optional<std::string> record;
  std::optional<std::string> title;  ///< For the files, in place of the command.

  bool has_profile() const { return page || trace; }
  bool is_wanted() const { return has_profile() || record; }
  /// Throws a CommandError for flags that make no sense.
  void check() const;
  /// How many the job's ranks keep together.
  Count job_events() const { return events.value_or(trace ? default_trace_events : page_events); }

  static auto fields(auto& self) {
    return std::tie(self.page, self.trace, self.events, self.record, self.title);
  }
};

}  // namespace tutti::profile
