#include "transport/payload.hpp"

#include "shm/prefetch.hpp"

namespace tutti::transport {

void write_scattered(const datatype::SendBuffer& data, std::byte* to) {
  shm::prefetch_for_writing(to, std::min(data.bytes, shm::most_prefetched));
  datatype::pack_scattered(data, to);
}

void read_scattered(const std::byte* from, const datatype::ReceiveBuffer& to) {
  // From a far core, this gains a seventh over `shm::most_prefetched`. More gains nothing.
  constexpr Count most_fetched = 16 * kibibyte;
  shm::prefetch_for_reading(from, std::min(to.bytes, most_fetched));
  datatype::unpack_scattered(from, to);
}

}  // namespace tutti::transport
