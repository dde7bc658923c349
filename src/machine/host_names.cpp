#include "machine/host_names.hpp"

#include <algorithm>
#include <limits>

#include "machine/limits.hpp"
#include "machine/text.hpp"

namespace tutti::machine {

std::vector<HostNames::Range> HostNames::parse_ranges(std::string_view radical) {
  if (static_cast<std::size_t>(std::ranges::count(radical, ',')) >= most_radical_ranges) {
    fail(ErrorClass::arg, "a platform has at most {} ranges", most_radical_ranges);
  }
  constexpr int largest = std::numeric_limits<int>::max();
  std::vector<Range> parsed;
  int hosts = 0;
  for (const std::string_view range : split(radical, ',')) {
    const std::size_t dash = range.find('-', 1);
    const int first = parse_whole_number(range.substr(0, dash), 0, largest);
    const int last = dash == std::string_view::npos
                         ? first
                         : parse_whole_number(range.substr(dash + 1), 0, largest);
    if (last < first) fail(ErrorClass::arg, "the range {} runs backwards", quote(range));
    if (last - first >= most_hosts - hosts) {
      fail(ErrorClass::arg, "a machine has at most {} hosts", most_hosts);
    }
    parsed.push_back({first, last, hosts});
    hosts += last - first + 1;
  }
  return parsed;
}

int HostNames::count() const {
  return ranges.back().first_host + (ranges.back().last - ranges.back().first) + 1;
}

std::string HostNames::name(int host) const {
  const Range& range = *(std::ranges::upper_bound(ranges, host, {}, &Range::first_host) - 1);
  return fmt::format("{}{}{}", prefix, range.first + (host - range.first_host), suffix);
}

void HostNames::keep(int hosts) {
  while (ranges.back().first_host >= hosts) ranges.pop_back();
  ranges.back().last -= count() - hosts;
}

}  // namespace tutti::machine
