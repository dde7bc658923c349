#pragma once

#include <memory>

#include "platform/clock.hpp"
#include "replay/stream.hpp"

namespace tutti::host::recording {

/// Measures what a rank does outside MPI.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;

  /// At the end of MPI_Init.
  virtual void start() = 0;
  /// A call begins. Returns what came before it.
  virtual replay::Gap stop() = 0;
  virtual void resume() = 0;

  /// As in replay::Stream.
  virtual double speed() const = 0;
};

/// For a real rank or a simulated one.
std::unique_ptr<Stopwatch> make_stopwatch(platform::Clock& clock);

}  // namespace tutti::host::recording
