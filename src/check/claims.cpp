#include "check/claims.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tutti::check {
namespace {

template <class Visit>
bool walk_runs(const datatype::Pattern& pattern, std::uintptr_t origin, Visit& visit) {
  const std::uintptr_t first = origin + static_cast<std::uintptr_t>(pattern.offset);
  if (pattern.node == nullptr)
    return visit(first, first + static_cast<std::uintptr_t>(pattern.bytes));
  for (Count index = 0; index < pattern.node->count; ++index) {
    if (!walk_runs(pattern.node->part(index), first, visit)) return false;
  }
  return true;
}

/// Until `visit(first, end)` returns false.
template <class Visit>
void for_each_run(const Region& region, Visit visit) {
  const datatype::SendBuffer buffer = region.buffer();
  auto origin = reinterpret_cast<std::uintptr_t>(buffer.address);
  if (buffer.contiguous()) {
    visit(origin, origin + static_cast<std::uintptr_t>(buffer.bytes));
    return;
  }
  for (Count index = 0; index < region.count && walk_runs(region.type->pattern(), origin, visit);
       ++index) {
    origin += static_cast<std::uintptr_t>(region.type->extent());
  }
}

}  // namespace

std::uint64_t hash_of_contents(const Region& region) {
  std::array<std::byte, 4 * kibibyte> staging;
  std::uint64_t hash = 0;
  const datatype::SendBuffer whole = region.buffer();
  for (Count first = 0; first < whole.bytes; first += std::ssize(staging)) {
    const auto piece =
        whole.window(first, std::min<Count>(std::ssize(staging), whole.bytes - first));
    if (!piece.contiguous()) datatype::pack(piece, staging.data());
    const auto* bytes =
        reinterpret_cast<const char*>(piece.contiguous() ? piece.address : staging.data());
    hash = hash * 0x9e37'79b9'7f4a'7c15 +
           std::hash<std::string_view>()({bytes, static_cast<std::size_t>(piece.bytes)});
  }
  return hash;
}

void Claims::Claim::release() {
  for (const Runs::iterator run : own_) all_->erase(run);
  own_.clear();
}

Claims::Runs::iterator Claims::first_ending_after(std::uintptr_t address) {
  const auto next = runs_.upper_bound(address);
  return next != runs_.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

const Operation* Claims::stake(const Region& region, Claim& claim) {
  if (region.bytes() == 0) return nullptr;
  const bool has_gaps = !region.buffer().contiguous();
  if (has_gaps && region.type->pattern().runs() > most_runs / region.count) return nullptr;
  claim.all_ = &runs_;
  std::uintptr_t lowest = UINTPTR_MAX;
  std::uintptr_t end = 0;
  bool ascends = true;
  for_each_run(region, [&](std::uintptr_t first, std::uintptr_t last) {
    ascends = ascends && first >= end;
    lowest = std::min(lowest, first);
    end = std::max(end, last);
    return true;
  });
  auto rival = first_ending_after(lowest);
  if (ascends && (rival == runs_.end() || rival->first >= end)) {
    claim.own_.push_back(
        runs_.emplace_hint(rival, lowest, Run{end, &claim, has_gaps ? region : Region()}));
    return nullptr;
  }
  return take_runs(region, claim);
}

// Its entry stays, as its first run.
void Claims::split(Runs::iterator span) {
  const auto after = std::next(span);
  Claim& claim = *span->second.claim;
  for_each_run(std::exchange(span->second.unsplit, {}),
               [&](std::uintptr_t first, std::uintptr_t end) {
                 if (first == span->first) {
                   span->second.end = end;
                 } else {
                   claim.own_.push_back(runs_.emplace_hint(after, first, Run{end, &claim}));
                 }
                 return true;
               });
}

const Operation* Claims::take_runs(const Region& region, Claim& claim) {
  const Operation* rival = nullptr;
  for_each_run(region, [&](std::uintptr_t first, std::uintptr_t end) {
    auto next = first_ending_after(first);
    const auto is_in_the_way = [&] { return next != runs_.end() && next->first < end; };
    for (; is_in_the_way() && next->second.unsplit.type; next = first_ending_after(first))
      split(next);
    if (is_in_the_way()) {
      rival = &next->second.claim->holder_;
    } else {
      claim.own_.push_back(runs_.emplace_hint(next, first, Run{end, &claim}));
    }
    return rival == nullptr;
  });
  return rival;
}

}  // namespace tutti::check
