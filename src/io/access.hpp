#pragma once

#include "io/file.hpp"

// Reading and writing. A size that is returned or put in a status counts the bytes of memory.

namespace tutti::io {

/// Which file pointer says where an access starts, and is moved past it.
enum class Pointer { none, own, shared };

struct Access {
  Direction direction;
  void* address;  ///< A write only reads it.
  Count count;
  const Datatype& type;
  Pointer pointer = Pointer::none;
  Offset offset = 0;  ///< In etypes, if there is no pointer.
};

Count access(File& file, const Access& access);
/// The request is done already. It holds a failure of the file; a wrong argument is thrown.
Ref<message::Request> start_access(File& file, const Access& access);

// The collective forms; with the shared pointer they are the ordered ones. A rank whose arguments
// are wrong still plays its part, with no data.

Count access_collectively(File& file, const Access& access);
Ref<message::Request> start_collective_access(File& file, const Access& access);
void begin_split_access(File& file, const Access& access);
Count end_split_access(File& file, Direction direction);

/// The program has been told that a request, of any kind, has failed. Unless it is, the next sync
/// or close reports the failure of a write.
void acknowledge_failure(const message::Request& request);

}  // namespace tutti::io
