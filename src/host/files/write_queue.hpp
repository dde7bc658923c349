#pragma once

#include <linux/aio_abi.h>

#include <mutex>
#include <span>

#include "platform/files.hpp"

namespace tutti::host::posix {

/// Keeps many direct writes under way at once, through Linux's asynchronous I/O, so that they wait
/// for the server together.
class WriteQueue {
 public:
  WriteQueue() = default;
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue();

  /// Empties the pieces that were written whole: none, if the kernel has no queue to spare.
  void try_to_write(int descriptor, std::span<platform::Piece> pieces);

 private:
  /// False unless all were written.
  bool write_batch(int descriptor, std::span<platform::Piece> batch);
  void release();

  std::mutex mutex_;           ///< A thread must not collect another's results.
  aio_context_t context_ = 0;  ///< Made on first use.
};

}  // namespace tutti::host::posix
