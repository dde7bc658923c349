#pragma once

#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <vector>

#include "platform/process_memory.hpp"
#include "rma/layouts.hpp"

namespace tutti::rma {

/// One MPI_Win_attach or MPI_Win_detach. It is plain data.
struct Attachment {
  enum class Kind : std::uint64_t {
    apart,
    besides,  ///< The block is empty, or overlaps one that is `apart`.
    removal,
  };

  Kind kind;
  Offset lower;
  Offset upper;
  platform::MemoryKey key;
};

/// The memory that one rank has attached to a dynamic window.
class Attachments {
 public:
  /// False if it removes what is not there.
  bool apply(const Attachment& change);

  /// A block that is apart from the others, and has some of the bytes.
  const Attachment* find_overlap(Span bytes) const;
  bool covers(Span bytes) const;
  bool covers(const ReceiveBuffer& buffer) const;

  Count size() const { return std::ssize(apart_) + std::ssize(besides_); }
  /// What would make an empty table into this one.
  std::vector<Attachment> list() const;

 private:
  // By their starts.
  std::map<Offset, Attachment> apart_;
  std::multimap<Offset, Attachment> besides_;
};

/// The shared end of a log of a rank's attachments, which its neighbours replay to keep their
/// copies up to date. The rest lies in the rank's own memory. Both change under the UpdateGuard.
struct LogHead {
  /// So many changes can be read with no system call.
  static constexpr Count recent_count = 6;

  std::atomic<Count> end = 0;  ///< Counts all changes that were ever logged.
  Count begin = 0;             ///< Grows when the log is written anew, without the removals.
  std::uintptr_t address = 0;  ///< Of the change `begin`.
  std::array<Attachment, recent_count> recent{};
};

class AttachmentLog {
 public:
  /// `table` has the change already.
  void append(LogHead& head, const Attachment& change, const Attachments& table);

 private:
  std::vector<Attachment> changes_;
};

/// A copy of a neighbour's table.
class AttachmentsCopy {
 public:
  const Attachments& table() const { return table_; }
  bool is_current(const LogHead& head) const {
    return head.end.load(std::memory_order_acquire) == end_;
  }
  /// The changes that the copy lacks, or nothing if the kernel refuses to read them.
  std::optional<std::vector<Attachment>> fetch(const LogHead& head, platform::ProcessMemory& memory,
                                               const platform::MemoryCard& owner) const;
  void replay(const LogHead& head, const std::vector<Attachment>& changes);

 private:
  Attachments table_;
  Count begin_ = 0;
  Count end_ = 0;
};

}  // namespace tutti::rma
