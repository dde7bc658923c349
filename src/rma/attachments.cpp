#include "rma/attachments.hpp"

#include <algorithm>
#include <bit>

namespace tutti::rma {
namespace {

std::size_t recent_index(Count change) {
  return static_cast<std::size_t>(change % LogHead::recent_count);
}

}  // namespace

bool Attachments::apply(const Attachment& change) {
  if (change.kind == Attachment::Kind::apart) {
    apart_.emplace(change.lower, change);
  } else if (change.kind == Attachment::Kind::besides) {
    besides_.emplace(change.lower, change);
  } else if (const auto other = besides_.lower_bound(change.lower);
             other != besides_.end() && other->first == change.lower) {
    besides_.erase(other);
  } else {
    return apart_.erase(change.lower) > 0;
  }
  return true;
}

const Attachment* Attachments::find_overlap(Span bytes) const {
  const auto next = apart_.lower_bound(bytes.upper);
  if (next == apart_.begin()) return nullptr;
  const Attachment& block = std::prev(next)->second;
  return block.upper > bytes.lower ? &block : nullptr;
}

bool Attachments::covers(Span bytes) const {
  auto block = apart_.upper_bound(bytes.lower);
  if (block != apart_.begin()) --block;
  for (; block != apart_.end() && block->first <= bytes.lower; ++block) {
    if (block->second.upper >= bytes.upper) return true;
    bytes.lower = std::max(bytes.lower, block->second.upper);
  }
  return std::ranges::any_of(besides_, [&](const auto& other) {
    return other.first <= bytes.lower && bytes.upper <= other.second.upper;
  });
}

// One datatype may reach into several blocks, with gaps between them.
bool Attachments::covers(const ReceiveBuffer& buffer) const {
  for (Count done = 0; done < buffer.bytes;) {
    const std::span<std::byte> run = run_at(buffer, done);
    const auto start = std::bit_cast<Offset>(run.data());
    if (!covers(Span{start, start + std::ssize(run)})) return false;
    done += std::ssize(run);
  }
  return true;
}

std::vector<Attachment> Attachments::list() const {
  std::vector<Attachment> blocks;
  blocks.reserve(static_cast<std::size_t>(size()));
  for (const auto& [start, block] : apart_) blocks.push_back(block);
  for (const auto& [start, block] : besides_) blocks.push_back(block);
  return blocks;
}

void AttachmentLog::append(LogHead& head, const Attachment& change, const Attachments& table) {
  constexpr Count slack = 256;
  Count end = head.end.load(std::memory_order_relaxed);
  if (std::ssize(changes_) > 2 * table.size() + slack) {
    changes_ = table.list();
    head.begin = ++end;
    for (const Attachment& block : changes_) head.recent[recent_index(end++)] = block;
  } else {
    changes_.push_back(change);
    head.recent[recent_index(end++)] = change;
  }
  head.address = std::bit_cast<std::uintptr_t>(changes_.data());
  head.end.store(end, std::memory_order_release);
}

std::optional<std::vector<Attachment>> AttachmentsCopy::fetch(
    const LogHead& head, platform::ProcessMemory& memory, const platform::MemoryCard& owner) const {
  const Count first = std::max(end_, head.begin);
  const Count count = head.end.load(std::memory_order_relaxed) - first;
  std::vector<Attachment> changes(static_cast<std::size_t>(count));
  if (count <= LogHead::recent_count) {
    Count next = first;
    for (Attachment& change : changes) change = head.recent[recent_index(next++)];
    return changes;
  }
  const auto skipped = static_cast<std::uintptr_t>(first - head.begin) * sizeof(Attachment);
  if (!memory.read(owner, head.address + skipped, reinterpret_cast<std::byte*>(changes.data()),
                   count * Count{sizeof(Attachment)})) {
    return {};
  }
  return changes;
}

void AttachmentsCopy::replay(const LogHead& head, const std::vector<Attachment>& changes) {
  if (std::exchange(begin_, head.begin) != head.begin) table_ = {};
  for (const Attachment& change : changes) table_.apply(change);
  end_ = head.end.load(std::memory_order_relaxed);
}

}  // namespace tutti::rma
