#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "diagnosis/testimony.hpp"
#include "host/stillness.hpp"
#include "launch/supervision/supervisor.hpp"

namespace tutti::sim {

/// Runs the ranks for the scheduler: as processes, or as fibers in its own.
class Executor {
 public:
  struct Exit {
    int rank;
    int wait_status;
  };

  /// What has happened outside the simulation.
  struct News {
    std::vector<Exit> exits;
    std::optional<launch::Failure> stop;     ///< The simulation is to end at once.
    std::optional<launch::Failure> timeout;  ///< The same, with a picture of the ranks.
    bool wants_picture = false;
    int ticks = 0;  ///< Of a real clock.
  };
  static constexpr int ticks_per_second = 10;

  /// Precedes the rank's first turn.
  virtual void start(int rank) = 0;
  /// Says that the rank is likely to have the turn after the next.
  virtual void expect(int /*rank*/) {}
  /// Gives the rank the turn.
  virtual void resume(int rank) = 0;
  /// True when the rank has given the turn back, and false if there is news first.
  virtual bool await_turn(int rank) = 0;
  /// Returns when there is news or a wake request, or earlier.
  virtual void await_event() = 0;
  /// What the kernel says of the rank's threads. Nothing if it cannot be asked.
  virtual std::optional<host::Stillness> look_at_threads(int rank) const = 0;
  /// Gives slots to the job that a rank asks for, after all others. Returns why it cannot, or
  /// nothing.
  virtual std::string spawn(int parent, std::string_view request) = 0;
  virtual bool has_news() const = 0;
  /// `running` is the rank that has the turn, if one has.
  virtual News take_news(std::optional<int> running) = 0;

  /// Tells the user at once.
  virtual void say(const std::string& message) = 0;
  /// Answers `wants_picture`.
  virtual void show(const std::string& picture) = 0;
  /// Puts the places into words.
  virtual void describe_places(diagnosis::Testimony& testimony) = 0;

 protected:
  ~Executor() = default;
};

}  // namespace tutti::sim
