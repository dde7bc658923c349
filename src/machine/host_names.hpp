#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tutti::machine {

/// The names of a cluster's hosts: a prefix, a number from a list of ranges, and a suffix.
struct HostNames {
  struct Range {
    int first = 0;
    int last = 0;
    int first_host = 0;  ///< How many hosts the ranges before it name.
  };

  std::string prefix;
  std::string suffix;
  std::vector<Range> ranges;

  /// Reads a list like "0-7,12,20-23". Throws an Error that names the fault.
  static std::vector<Range> parse_ranges(std::string_view radical);

  int count() const;
  std::string name(int host) const;
  /// Drops all names after the first `hosts`.
  void keep(int hosts);
};

}  // namespace tutti::machine
