#pragma once

#include <memory>

#include "host/recording/profiler.hpp"
#include "host/recording/spool.hpp"
#include "platform/bootstrap.hpp"

namespace tutti::host::recording {

/// A rank's part of --report, --trace and --record.
class SheetRecorder final : public platform::Recorder {
 public:
  SheetRecorder(std::unique_ptr<SheetProfiler> profiler, std::unique_ptr<SpoolWriter> spool)
      : profiler_(std::move(profiler)), spool_(std::move(spool)) {}

  platform::Profiler* profiler() override { return profiler_.get(); }
  platform::TraceSink* trace_sink() override { return spool_.get(); }

  void note_network(std::string_view provider, std::string_view device) const {
    if (profiler_) profiler_->note_network(provider, device);
  }

 private:
  std::unique_ptr<SheetProfiler> profiler_;
  std::unique_ptr<SpoolWriter> spool_;
};

/// Null unless the launcher asked for a record of this job. If it did and none can be made, the job
/// goes on with a warning. The sheet stays mapped for good.
std::unique_ptr<SheetRecorder> start_recording(const platform::JobInfo& job, platform::Clock& clock,
                                               platform::Sites& sites);

}  // namespace tutti::host::recording
