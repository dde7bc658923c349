#pragma once

#include <string>

#include "host/recording/stopwatch.hpp"
#include "platform/bootstrap.hpp"
#include "platform/recorder.hpp"

// The spool is a temporary file of the launcher's, to which the ranks of a host append the pieces
// of their streams. Each is a packed string that holds a packed SpoolPiece.

namespace tutti::host::recording {

/// A host's streams reach the launcher in one message.
inline constexpr Count most_spool_bytes = 3072 * mebibyte;

struct SpoolPiece {
  Count number = 0;  ///< Among those of the rank's program.
  replay::Stream stream;

  static auto fields(auto& self) { return std::tie(self.number, self.stream); }
};

/// It holds no descriptor, as light ranks are many and a program may close what it does not know.
class SpoolWriter final : public platform::TraceSink {
 public:
  SpoolWriter(std::string path, const platform::JobInfo& job, platform::Clock& clock);

  void start() override;
  replay::Gap enter() override { return stopwatch_->stop(); }
  void leave() override { stopwatch_->resume(); }
  Count loop_overhead() const override;

  std::size_t piece_bytes() const override { return piece_bytes_; }
  /// If that fails, the rank warns once and goes on. The launcher misses the rest.
  void write(replay::Stream piece) override;

 private:
  void append(const SpoolPiece& piece) const;

  std::string path_;
  int rank_;
  platform::Clock& clock_;
  std::unique_ptr<Stopwatch> stopwatch_;
  double speed_ = stopwatch_->speed();
  std::size_t piece_bytes_;
  Count pieces_ = 0;
  bool has_started_ = false;
  bool has_failed_ = false;
};

}  // namespace tutti::host::recording
