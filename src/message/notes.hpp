#pragma once

#include <string_view>

#include "message/request.hpp"

// A note describes the messages that follow it to the same process, up to the next note. It is a
// message of one packet, which keeps its place among the others and needs no credit and no receive.

namespace tutti::message {

/// No communicator's, and the simulator's proxies have the one above.
inline constexpr ContextId note_context = ~ContextId{0} - 1;
inline constexpr Count max_note_bytes = 512;

class NoteReader {
 public:
  /// Gives what the Status of those messages is to hold. It must not send or receive.
  virtual NoteId read(ProcessId from, std::string_view note) = 0;

 protected:
  ~NoteReader() = default;
};

}  // namespace tutti::message
