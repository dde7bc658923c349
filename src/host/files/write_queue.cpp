#include "host/files/write_queue.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "host/files/errors.hpp"

namespace tutti::host::posix {
namespace {

/// As many requests as a Linux client's session has slots for.
constexpr std::size_t queue_depth = 64;

}  // namespace

WriteQueue::~WriteQueue() { release(); }

void WriteQueue::try_to_write(int descriptor, std::span<platform::Piece> pieces) {
  const std::scoped_lock lock(mutex_);
  if (context_ == 0 && syscall(SYS_io_setup, queue_depth, &context_) != 0) return;
  while (!pieces.empty()) {
    const auto batch = pieces.first(std::min(pieces.size(), queue_depth));
    if (!write_batch(descriptor, batch)) return;
    pieces = pieces.subspan(batch.size());
  }
}

bool WriteQueue::write_batch(int descriptor, std::span<platform::Piece> batch) {
  std::array<iocb, queue_depth> writes{};
  std::array<iocb*, queue_depth> list{};
  for (std::size_t index = 0; index < batch.size(); ++index) {
    iocb& write = writes[index];
    write.aio_data = index;
    write.aio_lio_opcode = IOCB_CMD_PWRITE;
    write.aio_fildes = static_cast<std::uint32_t>(descriptor);
    write.aio_buf = reinterpret_cast<std::uintptr_t>(batch[index].memory.address);
    write.aio_nbytes = static_cast<std::uint64_t>(batch[index].memory.bytes);
    write.aio_offset = batch[index].offset;
    list[index] = &write;
  }
  std::array<io_event, queue_depth> results{};
  long running = syscall(SYS_io_submit, context_, batch.size(), list.data());
  while (running > 0) {
    const long ended = persistently([&] {
      return syscall(SYS_io_getevents, context_, running, running, results.data(), nullptr);
    });
    if (ended < 0) {
      release();
      return false;
    }
    for (const io_event& result : std::span(results).first(static_cast<std::size_t>(ended))) {
      Count& bytes = batch[result.data].memory.bytes;
      if (result.res == bytes) bytes = 0;
    }
    running -= ended;
  }
  return std::ranges::all_of(batch,
                             [](const platform::Piece& piece) { return piece.memory.bytes == 0; });
}

// The kernel waits for the writes that are under way.
void WriteQueue::release() {
  if (context_ != 0) syscall(SYS_io_destroy, std::exchange(context_, 0));
}

}  // namespace tutti::host::posix
