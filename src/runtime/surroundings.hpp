#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "platform/observer.hpp"
#include "platform/platform.hpp"
#include "platform/recorder.hpp"

namespace tutti::runtime {

/// The process that a Rank lives in. Unlike the platform it is there before MPI_Init, where a
/// program may already use info objects and the clock, and can already fail.
class Surroundings {
 public:
  /// Throws an Error if a setting is wrong.
  /// A variable that `written` finds takes the place of the environment's.
  virtual Settings settings(const FindVariable& written) = 0;
  /// Joins the job, or throws an Error. Not called again once it has succeeded.
  virtual const platform::Platform& join(const Settings& settings) = 0;
  /// Ends a process that could not join its job, as Bootstrap::abort would.
  [[noreturn]] virtual void abort_alone(int status, std::string_view message) = 0;

  virtual platform::Clock& clock() = 0;
  /// Null for none. Asked once, when the rank is made.
  virtual platform::Observer* observer() { return nullptr; }

  /// Null for none. Asked once, after `join`.
  virtual platform::Recorder* recorder() { return nullptr; }
  virtual platform::Sites& sites() = 0;
  /// False if reading there would be a fault, as it is in a large block that has been freed.
  virtual bool is_mapped(const void* /*address*/) { return true; }
  /// Shows the user "tutti: MESSAGE", and goes on.
  virtual void warn(std::string_view message) = 0;

  /// A recursive lock for the calls that any thread may make at any time.
  virtual void lock() = 0;
  virtual void unlock() = 0;

  virtual std::vector<std::string> command_line() = 0;
  /// Empty if it is not known.
  virtual std::string working_directory() = 0;

 protected:
  ~Surroundings() = default;
};

}  // namespace tutti::runtime
