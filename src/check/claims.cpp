#include "check/claims.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tutti::check {
namespace {

/// Until `visit(first, bytes)` returns false.
template <class Visit>
bool for_each_run(const datatype::Pattern& pattern, std::uintptr_t origin, Visit& visit) {
  const std::uintptr_t first = origin + static_cast<std::uintptr_t>(pattern.offset);
  if (pattern.node == nullptr) return visit(first, pattern.bytes);
  for (Count index = 0; index < pattern.node->count; ++index) {
    if (!for_each_run(pattern.node->part(index), first, visit)) return false;
  }
  return true;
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

const Operation* Claims::stake(const Region& region, const Operation& holder, Claim& claim) {
  if (region.bytes() == 0) return nullptr;
  claim.all_ = &runs_;
  const Operation* rival = nullptr;
  auto take = [&](std::uintptr_t first, Count bytes) {
    const std::uintptr_t end = first + static_cast<std::uintptr_t>(bytes);
    const auto next = runs_.upper_bound(first);
    if (next != runs_.end() && next->first < end) rival = next->second.holder;
    if (next != runs_.begin() && std::prev(next)->second.end > first)
      rival = std::prev(next)->second.holder;
    if (rival == nullptr) claim.own_.push_back(runs_.emplace_hint(next, first, Run{end, &holder}));
    return rival == nullptr;
  };
  const datatype::SendBuffer buffer = region.buffer();
  const auto origin = reinterpret_cast<std::uintptr_t>(buffer.address);
  if (buffer.contiguous()) {
    take(origin, buffer.bytes);
  } else if (region.type->pattern().runs() <= most_runs / region.count) {
    for (Count index = 0; index < region.count && rival == nullptr; ++index) {
      for_each_run(region.type->pattern(),
                   origin + static_cast<std::uintptr_t>(index * region.type->extent()), take);
    }
  }
  return rival;
}

}  // namespace tutti::check
