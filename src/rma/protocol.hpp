#pragma once

#include <algorithm>
#include <cstring>

#include "rma/memory.hpp"

// The messages of a window, on its own communicator.
//
// An origin sends batches of records. The target carries them out in order, and answers each batch
// when all of it is complete. Small operands follow their records, and small results follow the
// reply. Larger ones are messages of their own, which both sides start in the order of the records:
// operands after their batch, and results before the reply.

namespace tutti::rma {

enum Tag : int {
  batch_tag,
  reply_tag,
  operand_tag,
  result_tag,
  post_tag,
  complete_tag,  ///< From an origin that reaches the target directly, and so sends no batches.
  allocation_tag,
  export_tag,
  first_lock_tag,  ///< All from here on are those of NetworkLocks.
};

/// Above this, a message of its own costs less than two more copies.
inline constexpr Count largest_inline = 2 * kibibyte;
/// A batch leaves once it, or its reply, has reached this size.
inline constexpr Count full_batch = 11 * kibibyte;
inline constexpr Count batch_capacity = 16 * kibibyte;

struct Record {
  enum class Action : std::uint8_t {
    put,
    get,
    update,
    layout,  ///< Its operand is the layout of the origin's typed records from here on.
    lock_exclusive,
    lock_shared,
    unlock,
    complete,
    await_fence,  ///< What follows needs the target to have returned from `count` fences.
    fence,        ///< The origin is in a fence that has no barrier. It ends its batch.
  };

  Action action = Action::put;
  bool typed = false;
  bool fetches = false;
  Recipe recipe;
  bool waives_reply = false;  ///< For the whole batch.
  std::uint8_t unused = 0;    ///< In place of padding, which would be sent unset.
  Offset displacement = 0;
  Count count = 0;  ///< Of the whole operation: elements if `typed`, and otherwise bytes.
  // The part of its packed bytes that this record is for.
  Count skipped = 0;
  Count bytes = 0;

  bool is_inline() const { return bytes <= largest_inline; }
  Count operand_bytes() const { return action == Action::get ? 0 : recipe.operand_bytes(bytes); }
  Count result_bytes() const { return fetches ? bytes : 0; }
  /// In its batch.
  Count length() const { return Count{sizeof(Record)} + (is_inline() ? operand_bytes() : 0); }
};
// A layout and the operation that needs it are added together.
static_assert(full_batch + 2 * (sizeof(Record) + largest_inline) <= batch_capacity);

/// A reply is the inline results, and then a Fault if an operation had one.
constexpr Count longest_reply(Count result_bytes) { return result_bytes + Count{sizeof(Fault)}; }

/// A message that is being put together.
class Draft {
 public:
  Count size() const { return size_; }
  SendBuffer contents() const { return SendBuffer::raw(room_.data(), size_); }

  /// Valid until the next call.
  std::byte* extend(Pool& pool, Count bytes) {
    if (size_ + bytes > room_.size()) {
      Scratch larger(pool, std::max({size_ + bytes, 4 * size_, 4 * cache_line}));
      datatype::pack(contents(), larger.data());
      room_ = std::move(larger);
    }
    return room_.data() + std::exchange(size_, size_ + bytes);
  }
  void shorten(Count bytes) { size_ -= bytes; }

 private:
  Scratch room_;
  Count size_ = 0;
};

}  // namespace tutti::rma
