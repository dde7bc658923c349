#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/types.hpp"

namespace tutti::platform {

/// A network's own one-sided operations. They end with no call by the target's program, and any
/// process of the job can be their target, this one too. They keep no order among each other.
class RemoteMemory {
 public:
  /// What an origin needs to reach exported memory. It is plain data.
  struct Key {
    std::uint64_t key = 0;
    std::uint64_t address = 0;  ///< Of the first byte, as the network counts.
  };

  /// The memory is open to the job while this lives.
  class Export {
   public:
    virtual ~Export() = default;
    virtual Key key() const = 0;
  };

  struct Place {
    ProcessId process;
    Key key;
    Offset offset = 0;
  };

  /// Is told, from inside `Transport::peek`, and must not call the transport then. By that time the
  /// operation is visible at its target. A rank that sleeps wakes for it.
  class Completion {
   public:
    virtual void on_complete(bool has_succeeded) = 0;

   protected:
    ~Completion() = default;
  };

  enum class Type : std::uint8_t {
    int8,
    uint8,
    int16,
    uint16,
    int32,
    uint32,
    int64,
    uint64,
    float32,
    float64
  };
  enum class Operation : std::uint8_t {
    read,
    replace,
    compare_and_swap,  ///< Its operand is the new value and then the expected one.
    sum,
    product,
    min,
    max,
    logical_and,
    logical_or,
    logical_xor,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
  };

  /// Null if the network cannot take it.
  virtual std::unique_ptr<Export> export_memory(std::span<std::byte> memory) = 0;

  /// The most elements that one `update` takes, or 0 if the network lacks the operation. Updates
  /// are atomic for each element with respect to each other, but not to a processor's own atomics.
  virtual Count longest_update(Type type, Operation operation) const = 0;

  // These take any size and any local memory, which stays in use until the completion. They return
  // false, having done nothing, if they are to be tried again after a poll.

  virtual bool put(const Place& to, std::span<const std::byte> data, Completion& completion) = 0;
  virtual bool get(const Place& from, std::span<std::byte> buffer, Completion& completion) = 0;
  /// `place` is aligned for `type`. `result` gets the old values, unless it is null.
  virtual bool update(const Place& place, Type type, Operation operation, Count count,
                      const std::byte* operand, std::byte* result, Completion& completion) = 0;

 protected:
  ~RemoteMemory() = default;
};

}  // namespace tutti::platform
