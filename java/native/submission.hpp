#pragma once

#include <tutti/team.hpp>

#include "arrays.hpp"

namespace tutti::java {

/// A call from Java, with native copies of the arrays that it reads and writes.
class Submission final : public detail::Ticket {
 public:
  /// `call` has its kind, root, form and counts already.
  void describe(JNIEnv* env, Type type, detail::Builtin builtin, const Region& source,
                const Region& destination);
  /// Under --check, where the program has made the call.
  void set_line(std::string line) {
    line_ = std::move(line);
    call.line = line_.c_str();
  }
  /// After the operation has succeeded. `array` is null if the destination is none.
  void deliver(JNIEnv* env, jobject array, jint offset) const;
  /// After a split.
  Team new_team() const { return Team(new_seat_); }

 private:
  std::byte* memory_for(JNIEnv* env, const Region& region,
                        std::unique_ptr<std::byte[]>& copy) const;

  Type type_ = Type::int8;
  std::unique_ptr<std::byte[]> source_copy_;
  std::unique_ptr<std::byte[]> destination_copy_;
  detail::Seat new_seat_;
  std::string line_;
};

}  // namespace tutti::java
