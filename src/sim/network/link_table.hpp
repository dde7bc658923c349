#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "machine/machine.hpp"

namespace tutti::sim {

/// For the tables that every message looks into. Their keys differ in few bits, so they are mixed.
struct MixedHash {
  std::size_t operator()(std::int64_t key) const {
    return static_cast<std::uint64_t>(key) * 0x9e37'79b9'7f4a'7c15 >> 32;
  }
};
template <class Value>
using FlatMap = tsl::robin_map<std::int64_t, Value, MixedHash>;

/// A `State` for each link that is used. Links with close numbers share a page, and links with the
/// same figures share one copy of them. A State has an integer `kind` for that, which starts at 0.
template <class State>
class LinkTable {
 public:
  explicit LinkTable(const machine::Machine& machine) : machine_(machine), kinds_(1) {}

  /// It stays in its place.
  State& operator[](machine::LinkId link) {
    if (link >> page_bits != last_number_) turn_to(link >> page_bits);
    State& state = (*last_page_)[link & (page_size - 1)];
    if (state.kind == 0) state.kind = kind_of(machine_.link(link));
    return state;
  }

  /// Valid until another link is first used.
  const machine::Link& figures(const State& state) const { return kinds_[state.kind]; }

  /// Calls `visit(link, state)`, in no particular order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [number, page] : pages_) {
      for (machine::LinkId link = number << page_bits; const State& state : *page) {
        if (state.kind != 0) visit(link, state);
        ++link;
      }
    }
  }

 private:
  static constexpr int page_bits = 7;
  static constexpr int page_size = 1 << page_bits;
  using Page = std::array<State, page_size>;

  void turn_to(std::int64_t number) {
    auto found = pages_.find(number);
    if (found == pages_.end()) found = pages_.emplace(number, std::make_unique<Page>()).first;
    last_number_ = number;
    last_page_ = found->second.get();
  }

  std::uint32_t kind_of(const machine::Link& link) {
    const auto [found, is_new] = kind_numbers_.try_emplace(link, kinds_.size());
    if (is_new) kinds_.push_back(link);
    return found->second;
  }

  const machine::Machine& machine_;
  FlatMap<std::unique_ptr<Page>> pages_;
  std::int64_t last_number_ = -1;
  Page* last_page_ = nullptr;
  std::vector<machine::Link> kinds_;
  std::map<machine::Link, std::uint32_t> kind_numbers_;
};

}  // namespace tutti::sim
