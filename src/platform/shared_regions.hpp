#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/types.hpp"

namespace tutti::platform {

/// One process's hold on memory that processes of a host share. One of them creates it and sends it
/// to the others, who listen and receive. No step waits for another process: messages tell each
/// when it is its turn. The memory is mapped while this object lives.
///
/// Every step throws an Error: ErrorClass::no_mem if memory is short, and any other class if the
/// processes cannot share it.
class Region {
 public:
  /// Names a process that listens.
  using Address = std::uint64_t;

  virtual ~Region() = default;

  /// Backed only where it is touched.
  virtual void create(Count bytes) = 0;
  /// False if too many regions are on their way just now. The next try is for the same receiver.
  virtual bool try_send(Address receiver) = 0;

  virtual Address listen() = 0;
  /// Follows the creator's `try_send`.
  virtual void receive() = 0;

  /// Follows `create` or `receive`. `alignment` is a power of two, and counts as a page at least.
  virtual std::byte* map(Count alignment) = 0;
  /// Gives back all but the mapping.
  virtual void end_sharing() = 0;
};

/// The source of shared memory beyond the node's fixed mapping.
class SharedRegions {
 public:
  virtual std::unique_ptr<Region> open() = 0;

 protected:
  ~SharedRegions() = default;
};

}  // namespace tutti::platform
