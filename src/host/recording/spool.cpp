#include "host/recording/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/packer.hpp"
#include "os/system.hpp"

namespace tutti::host::recording {

SpoolWriter::SpoolWriter(std::string path, const platform::JobInfo& job, platform::Clock& clock)
    : path_(std::move(path)),
      rank_(job.self.rank),
      clock_(clock),
      stopwatch_(make_stopwatch(clock)),
      piece_bytes_(std::clamp<Count>(256 * mebibyte / job.size, 512, 64 * kibibyte)) {}

// The time between two sessions is the program's.
void SpoolWriter::start() {
  if (!std::exchange(has_started_, true)) stopwatch_->start();
}

// A simulation charges nothing for a bare loop.
Count SpoolWriter::loop_overhead() const { return speed_ > 0 ? 0 : 200; }

void SpoolWriter::write(replay::Stream piece) {
  if (has_failed_) return;
  piece.rank = rank_;
  piece.speed = speed_;
  piece.finished_at = clock_.now();
  try {
    append({pieces_++, std::move(piece)});
  } catch (const Error& error) {
    has_failed_ = true;
    (void)std::fprintf(stderr, "tutti: warning: rank %d is no longer recorded: %s\n", rank_,
                       error.what());
  }
}

void SpoolWriter::append(const SpoolPiece& piece) const {
  const std::string bytes = packed(packed(piece));
  const os::Descriptor file = os::checked_descriptor(
      open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), "open the temporary file");
  const Count end = lseek(file.get(), 0, SEEK_END) + std::ssize(bytes);
  if (end > std::min(most_spool_bytes, os::file_size_limit())) {
    fail(ErrorClass::other, "the calls of its host take more than {}",
         end > most_spool_bytes ? "3 GiB" : "`ulimit -f` allows");
  }
  // In one write, so that no other rank's piece gets in between.
  errno = ENOSPC;
  if (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
    os::fail_to("write to the temporary file in $TMPDIR");
  }
}

}  // namespace tutti::host::recording
