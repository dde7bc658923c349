#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "machine/host_names.hpp"
#include "machine/text.hpp"
#include "machine/zone.hpp"

namespace tutti::machine {

/// Finds hosts, routers and zones by name. A cluster takes one entry for each range of its hosts.
class Directory {
 public:
  struct Entry {
    Point point;
    FileLine place;
    std::optional<HostId> host;  ///< If it is one.
    const Zone* zone = nullptr;  ///< If it is one.
  };

  void add(std::string_view name, const Entry& entry);
  /// Adds hosts that follow each other, as members of a zone and in the machine.
  void add(const HostNames& names, const Entry& first);
  /// Refuses clashes that `add` cannot see: with a name that another prefix or suffix spells.
  void refuse_duplicates() const;

  std::optional<Entry> find(std::string_view name) const;

 private:
  struct Range {
    int first;
    Entry entry;  ///< Of the first.
  };
  template <class Value>
  using ByText = std::map<std::string, Value, std::less<>>;
  /// By the last number of each.
  using Ranges = std::map<int, Range>;

  std::vector<Entry> find_all(std::string_view name) const;
  void refuse_if_duplicate(std::string_view name) const;
  void refuse_overlaps(std::string_view prefix, const Ranges& ranges,
                       std::string_view suffix) const;

  ByText<Entry> single_;
  ByText<ByText<Ranges>> numbered_;  ///< By prefix, then by suffix.
  std::size_t range_count_ = 0;
};

}  // namespace tutti::machine
