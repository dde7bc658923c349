#pragma once

#include <optional>
#include <tuple>

#include "front/data.hpp"

// Buffered sends, and the buffers of the process, of a session and of a communicator. An empty
// address is MPI_BUFFER_AUTOMATIC.

namespace tutti::front {

/// The address and the size.
using Detached = std::tuple<std::optional<void*>, Count>;

void attach(message::BufferedSends& buffer, std::optional<void*> address, Count size);
Detached detach(message::BufferedSends& buffer);
/// `owner` is what has the buffer, or null for the process.
Ref<Request> flush(Call& call, Form form, message::BufferedSends& buffer, const Object* owner);

Ref<Request> bsend(Call& call, Form form, const Data<const void>& data, int destination, int tag,
                   Communicator& comm);

inline void buffer_attach(Call& call, std::optional<void*> address, Count size) {
  attach(call.rank().buffered_sends(), address, size);
}
inline Detached buffer_detach(Call& call) { return detach(call.rank().buffered_sends()); }
inline Ref<Request> buffer_flush(Call& call, Form form) {
  return flush(call, form, call.rank().buffered_sends(), nullptr);
}

inline void comm_attach_buffer(Call& /*call*/, Communicator& comm, std::optional<void*> address,
                               Count size) {
  attach(comm.send_buffer(), address, size);
}
inline Detached comm_detach_buffer(Call& /*call*/, Communicator& comm) {
  return detach(comm.send_buffer());
}
inline Ref<Request> comm_flush_buffer(Call& call, Form form, Communicator& comm) {
  return flush(call, form, comm.send_buffer(), &comm);
}

}  // namespace tutti::front
