#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/network/fabric/close_on_exec.hpp"
#include "host/network/fabric/providers.hpp"

namespace tutti::host::network::fabric {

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

/// Something that the provider does for the transport. It stays in place until its Completion.
struct Operation {
  enum class Kind : std::uint8_t { send_frame, receive_frame, transfer, access };

  fi_context2 scratch;  ///< The provider's.
  Kind kind;
};

struct Completion {
  Operation* operation = nullptr;  ///< Null for a failure that belongs to none.
  std::size_t bytes = 0;           ///< That were received.
  int error = 0;
};

/// A place in memory that another port has exported.
struct RemoteAddress {
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  std::uint64_t key = 0;
  std::uint64_t address = 0;
};

/// The operands and the result lie in one registration.
struct Atomic {
  fi_datatype type{};
  fi_op operation{};
  std::size_t count = 0;
  std::byte* operand = nullptr;
  std::byte* expected = nullptr;  ///< For FI_CSWAP.
  std::byte* result = nullptr;    ///< Or null.
};

/// A reliable-datagram endpoint of libfabric, with all that it hangs on. For one thread at a time.
///
/// The functions that start an operation return 0, FI_EAGAIN if it is to be tried again after a
/// `read`, or another error number. The others throw an Error.
class Port {
 public:
  static constexpr std::size_t completions_per_read = 64;
  /// What its user may have under way at once.
  static constexpr std::size_t most_operations = 512;

  /// `peers` is how many are expected, not a limit.
  Port(const Library& library, Info info, std::size_t peers);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  const fi_info& info() const { return *info_; }
  std::string_view provider() const { return info_->fabric_attr->prov_name; }
  const char* describe(int error) const { return library_.describe_error(error); }
  /// The bits of a tag that the provider matches.
  std::uint64_t tag_mask() const;
  bool has_remote_memory() const { return (info_->caps & one_sided_caps) == one_sided_caps; }
  bool needs_registration() const { return (info_->domain_attr->mr_mode & FI_MR_LOCAL) != 0; }

  /// What other ports take in `add_peer`.
  std::string address() const;
  fi_addr_t add_peer(const void* address);
  /// Follows the first message to or from a peer, for which the provider may have opened a socket.
  void on_connection();

  /// For buffers that last as long as the port.
  Registration register_buffers(std::span<const std::byte> memory, std::uint64_t access);
  /// For the program's memory, during one operation. Nothing if the provider refuses it.
  std::optional<Registration> try_register(std::span<const std::byte> memory, std::uint64_t access);
  /// Opens memory to puts, gets and atomics. Null if the provider refuses it.
  Registration export_memory(std::span<std::byte> memory);

  /// `payload` follows `data` in the same message. It must be empty if it `needs_registration`.
  int send(fi_addr_t to, std::span<const std::byte> data, std::span<const std::byte> payload,
           const Registration& memory, Operation& operation);
  int receive(std::span<std::byte> buffer, const Registration& memory, Operation& operation);
  int send_tagged(fi_addr_t to, std::uint64_t tag, std::span<const std::byte> data,
                  const Registration& memory, Operation& operation);
  int receive_tagged(std::uint64_t tag, std::span<std::byte> buffer, const Registration& memory,
                     Operation& operation);
  /// Has a receive complete with FI_ECANCELED.
  void cancel(Operation& operation);

  // These complete once their effect is visible at the target.

  int put(const RemoteAddress& to, std::span<std::byte> data, const Registration& memory,
          Operation& operation);
  int get(const RemoteAddress& from, std::span<std::byte> buffer, const Registration& memory,
          Operation& operation);
  int update(const RemoteAddress& place, const Atomic& atomic, const Registration& memory,
             Operation& operation);
  /// In elements, both with a result and without. 0 if the provider lacks the operation.
  std::size_t longest_update(fi_datatype type, std::size_t type_bytes, fi_op operation) const;

  /// Moves the provider on, and returns how many completions it stored.
  std::size_t read(std::span<Completion, completions_per_read> completions);

  /// Turns readable for news that follows a true `may_sleep`. Negative if the provider has none.
  int descriptor() const { return descriptor_; }
  bool may_sleep();

 private:
  void check(long result, const char* action) const;
  void open_queue();
  int open_region(std::span<const std::byte> memory, std::uint64_t access, bool may_be_cached,
                  Registration& made);

  const Library& library_;
  Info info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> peers_;
  Owned<fid_cq> queue_;
  std::vector<Owned<fid_mr>> busy_regions_;  ///< Closed after the endpoint.
  Owned<fid_ep> endpoint_;
  int descriptor_ = -1;
  std::optional<ProviderSockets> sockets_;
};

}  // namespace tutti::host::network::fabric
