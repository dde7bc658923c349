#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "datatype/basic.hpp"

namespace tutti::datatype {

/// A type map as the standard defines it: a list, with nothing clever about it.
struct Model {
  struct Entry {
    Basic basic;
    Offset offset;
  };

  std::vector<Entry> entries;
  std::vector<Offset> lower_markers;
  std::vector<Offset> upper_markers;
  /// The one addition to the standard: where each type that was placed off its alignment ends.
  std::vector<Offset> padded_ends{};

  static Model of(Basic basic) {
    if (info(basic).category != Category::pair) return {{{basic, 0}}, {}, {}};
    const auto [value, index] = members(basic);
    return {{{value, 0}, {index, std::max(info(value).size, info(index).size)}}, {}, {}};
  }

  /// Appends `length` elements of `old`, from `offset` on.
  void add(const Model& old, Count length, Offset offset) {
    const Offset step = old.extent();
    for (Count element = 0; element < length; ++element, offset += step) {
      for (const Entry& entry : old.entries)
        entries.push_back({entry.basic, entry.offset + offset});
      for (const Offset marker : old.lower_markers) lower_markers.push_back(marker + offset);
      for (const Offset marker : old.upper_markers) upper_markers.push_back(marker + offset);
      for (const Offset end : old.padded_ends) padded_ends.push_back(end + offset);
      if (offset % old.alignment() != 0) padded_ends.push_back(offset + old.lower_bound() + step);
    }
  }

  void set_bounds(Offset lower, Offset new_extent) {
    lower_markers = {lower};
    upper_markers = {lower + new_extent};
  }

  /// The offset of each byte of `count` elements, in packed order.
  std::vector<Offset> bytes(Count count) const {
    std::vector<Offset> offsets;
    for (const Entry& entry : repeated(count).entries) {
      for (Count byte = 0; byte < info(entry.basic).size; ++byte) {
        offsets.push_back(entry.offset + byte);
      }
    }
    return offsets;
  }

  Model repeated(Count count) const {
    Model array;
    array.add(*this, count, 0);
    return array;
  }

  std::pair<Offset, Offset> true_bounds() const {
    if (entries.empty()) return {0, 0};
    std::pair bounds(entries[0].offset, entries[0].offset);
    for (const Entry& entry : entries) {
      bounds.first = std::min(bounds.first, entry.offset);
      bounds.second = std::max(bounds.second, entry.offset + info(entry.basic).size);
    }
    return bounds;
  }

  Count alignment() const {
    Count largest = 1;
    for (const Entry& entry : entries) largest = std::max(largest, info(entry.basic).alignment);
    return largest;
  }

  Offset lower_bound() const {
    return lower_markers.empty() ? true_bounds().first : std::ranges::min(lower_markers);
  }

  Offset extent() const {
    if (!upper_markers.empty()) return std::ranges::max(upper_markers) - lower_bound();
    Offset upper = true_bounds().second;
    for (const Offset end : padded_ends) upper = std::max(upper, end);
    return round_up(upper - lower_bound(), alignment());
  }
};

}  // namespace tutti::datatype
