#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/network/fabric/choice.hpp"

namespace tutti::host::network {

struct Closer {
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Closer>;

/// A region that is bound to an endpoint may refuse to close before it, and is then kept in `busy`.
struct RegionCloser {
  void operator()(fid_mr* region) const {
    if (fi_close(&region->fid) == -FI_EBUSY) busy->emplace_back(region);
  }
  std::vector<Owned<fid_mr>>* busy = nullptr;
};

/// Memory that the provider may use. Null for a provider that can use any. Its Port outlives it.
using Registration = std::unique_ptr<fid_mr, RegionCloser>;

/// Something that the provider does for the link. It stays in place until its Completion.
struct Operation {
  enum class Kind : std::uint8_t { send_frame, receive_frame, delivery };

  fi_context2 scratch;  ///< The provider's.
  Kind kind;
};

struct Completion {
  Operation* operation = nullptr;  ///< Null for a failure that belongs to none.
  std::size_t bytes = 0;           ///< That were received.
  int error = 0;
};

/// A reliable-datagram endpoint of libfabric, with all that it hangs on. For one thread at a time.
///
/// The functions that start an operation return 0, FI_EAGAIN if it is to be tried again after a
/// `read`, or another error number. The others throw an Error.
class Port {
 public:
  /// Each read has ofi_rxm take in up to 32 messages. It keeps 16 KiB for each that is left over.
  static constexpr std::size_t completions_per_read = 64;

  /// There is room for `operations` at once. `peers` is how many are expected, not a limit.
  Port(const Library& library, Info info, std::size_t operations, std::size_t peers);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  const fi_info& info() const { return *info_; }
  std::string_view provider() const { return info_->fabric_attr->prov_name; }
  const char* describe(int error) const { return library_.describe_error(error); }
  /// The bits of a tag that the provider matches.
  std::uint64_t tag_mask() const;

  /// What other ports take in `add_peer`.
  std::string address() const;
  fi_addr_t add_peer(const void* address);

  Registration register_memory(std::span<const std::byte> memory, std::uint64_t access);

  int send(fi_addr_t to, std::span<const std::byte> data, const Registration& memory,
           Operation& operation);
  int receive(std::span<std::byte> buffer, const Registration& memory, Operation& operation);
  int send_tagged(fi_addr_t to, std::uint64_t tag, std::span<const std::byte> data,
                  const Registration& memory, Operation& operation);
  int receive_tagged(std::uint64_t tag, std::span<std::byte> buffer, const Registration& memory,
                     Operation& operation);

  /// Moves the provider on, and returns how many completions it stored.
  std::size_t read(std::span<Completion, completions_per_read> completions);

  /// Turns readable for news that follows a true `may_sleep`. Negative if the provider has none.
  int descriptor() const { return descriptor_; }
  bool may_sleep();

 private:
  void check(long result, const char* action) const;
  void open_queue(std::size_t operations);

  const Library& library_;
  Info info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> peers_;
  Owned<fid_cq> queue_;
  std::vector<Owned<fid_mr>> busy_regions_;  ///< Closed after the endpoint.
  Owned<fid_ep> endpoint_;
  int descriptor_ = -1;
  std::uint64_t next_key_ = 0;
};

}  // namespace tutti::host::network
