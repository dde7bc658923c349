#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/types.hpp"

namespace tutti::platform {

/// Whoever decides whether the job is deadlocked: its launcher, or the simulator's scheduler. The
/// bytes are those of diagnosis/testimony.hpp. No function waits.
class Judge {
 public:
  static constexpr std::size_t max_testimony_bytes = 30 * kibibyte;

  /// False if a deadlock would go unnoticed, as under another launcher.
  virtual bool is_present() const = 0;

  /// The newest that has not been taken.
  virtual std::optional<std::string> take_question() = 0;
  /// False if there is no room for it just now.
  virtual bool hear(std::string_view testimony) = 0;

  /// Names the calling thread for `look_at_threads`.
  virtual int this_thread() const = 0;
  /// Nothing if a thread of the program that is not among `waiting` may wake by itself. Otherwise
  /// a number that grows whenever one of them runs.
  virtual std::optional<Count> look_at_threads(std::span<const int> waiting) const = 0;

 protected:
  ~Judge() = default;
};

}  // namespace tutti::platform
