#include "transport/payload.hpp"

#include "shm/prefetch.hpp"

namespace tutti::transport {

void write_scattered(const datatype::SendBuffer& data, std::byte* to) {
  shm::prefetch_for_writing(to, std::min(data.bytes, shm::most_prefetched));
  datatype::pack_scattered(data, to);
}

void read_scattered(const std::byte* from, const datatype::ReceiveBuffer& to) {
  shm::prefetch_for_reading(from, std::min(to.bytes, shm::most_prefetched));
  datatype::unpack_scattered(from, to);
}

}  // namespace tutti::transport
