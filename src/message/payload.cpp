#include "message/payload.hpp"

#include "shm/prefetch.hpp"

namespace tutti::message {
namespace {

/// Small enough that the lines of the next stretch arrive while this one is worked on.
constexpr Count stretch_bytes = 2 * kibibyte;

template <class Fetch, class Work>
void in_stretches(Count bytes, Fetch fetch, Work work) {
  fetch(0, std::min(stretch_bytes, bytes));
  for (Count done = 0; done < bytes; done += stretch_bytes) {
    const Count next = std::min(done + stretch_bytes, bytes);
    fetch(next, std::min(stretch_bytes, bytes - next));
    work(done, next - done);
  }
}

}  // namespace

void write_scattered(const datatype::SendBuffer& data, std::byte* to) {
  in_stretches(
      data.bytes, [&](Count first, Count bytes) { shm::prefetch_for_writing(to + first, bytes); },
      [&](Count first, Count bytes) { datatype::pack(data.window(first, bytes), to + first); });
}

void read_scattered(const std::byte* from, const datatype::ReceiveBuffer& to) {
  in_stretches(
      to.bytes, [&](Count first, Count bytes) { shm::prefetch_for_reading(from + first, bytes); },
      [&](Count first, Count bytes) { datatype::unpack(from + first, to.window(first, bytes)); });
}

}  // namespace tutti::message
