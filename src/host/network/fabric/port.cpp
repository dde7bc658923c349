#include "host/network/fabric/port.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <bit>

#include "base/error.hpp"

namespace tutti::host::network {
namespace {

/// Gives `owner` what `opener` stores, unless that fails.
template <class Object, class Deleter, class Opener>
int open(std::unique_ptr<Object, Deleter>& owner, Opener opener) {
  Object* opened = nullptr;
  const int result = opener(&opened);
  if (result == 0) owner.reset(opened);
  return result;
}

void* descriptor_of(const Registration& memory) {
  return memory ? fi_mr_desc(memory.get()) : nullptr;
}

int error_of(ssize_t result) { return static_cast<int>(-result); }

}  // namespace

Port::Port(const Library& library, Info info, std::size_t operations, std::size_t peers)
    : library_(library), info_(std::move(info)) {
  check(open(fabric_,
             [&](auto made) { return library_.open_fabric(info_->fabric_attr, made, nullptr); }),
        "open the fabric");
  check(open(domain_,
             [&](auto made) { return fi_domain(fabric_.get(), info_.get(), made, nullptr); }),
        "open the domain");
  fi_av_attr table{.type = info_->domain_attr->av_type, .count = peers};
  if (table.type == FI_AV_UNSPEC) table.type = FI_AV_TABLE;
  check(open(peers_, [&](auto made) { return fi_av_open(domain_.get(), &table, made, nullptr); }),
        "open an address vector");
  open_queue(operations);
  check(open(endpoint_,
             [&](auto made) { return fi_endpoint(domain_.get(), info_.get(), made, nullptr); }),
        "open an endpoint");
  check(fi_ep_bind(endpoint_.get(), &peers_->fid, 0), "bind the address vector");
  check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "bind the queue");
  check(fi_enable(endpoint_.get()), "enable the endpoint");
}

void Port::open_queue(std::size_t operations) {
  fi_cq_attr wanted{.size = operations, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  const auto open_wanted = [&](auto made) {
    return fi_cq_open(domain_.get(), &wanted, made, nullptr);
  };
  if (open(queue_, open_wanted) == 0 && fi_control(&queue_->fid, FI_GETWAIT, &descriptor_) == 0) {
    return;
  }
  descriptor_ = -1;
  wanted.wait_obj = FI_WAIT_NONE;
  check(open(queue_, open_wanted), "open a completion queue");
}

void Port::check(long result, const char* action) const {
  if (result >= 0) return;
  fail(ErrorClass::other, "libfabric's provider {} cannot {} on {}: {}", provider(), action,
       info_->domain_attr->name, describe(error_of(result)));
}

// The format's leading zeros are the bits that the provider ignores.
std::uint64_t Port::tag_mask() const {
  const std::uint64_t format = info_->ep_attr->mem_tag_format;
  return format == 0 ? UINT32_MAX : UINT64_MAX >> std::countl_zero(format);
}

std::string Port::address() const {
  std::string address(FI_NAME_MAX, '\0');
  std::size_t size = address.size();
  int result = fi_getname(&endpoint_->fid, address.data(), &size);
  if (result == -FI_ETOOSMALL) {
    address.resize(size);
    result = fi_getname(&endpoint_->fid, address.data(), &size);
  }
  check(result, "name the endpoint");
  address.resize(size);
  return address;
}

fi_addr_t Port::add_peer(const void* address) {
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int added = fi_av_insert(peers_.get(), address, 1, &peer, 0, nullptr);
  check(added == 0 ? -FI_EADDRNOTAVAIL : added, "take a peer's address");
  return peer;
}

Registration Port::register_memory(std::span<const std::byte> memory, std::uint64_t access) {
  const int mode = info_->domain_attr->mr_mode;
  Registration made(nullptr, {&busy_regions_});
  if ((mode & FI_MR_LOCAL) == 0) return made;
  check(open(made,
             [&](auto region) {
               return fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0, next_key_++,
                                0, region, nullptr);
             }),
        "register memory (see `ulimit -l`)");
  if ((mode & FI_MR_ENDPOINT) != 0) {
    check(fi_mr_bind(made.get(), &endpoint_->fid, 0), "bind memory");
    check(fi_mr_enable(made.get()), "enable memory");
  }
  return made;
}

// Never injected: a failure would belong to no operation and so to no peer, and ofi_rxd loses the
// context even of an FI_INJECT that asks for its completion.
int Port::send(fi_addr_t to, std::span<const std::byte> data, const Registration& memory,
               Operation& operation) {
  return error_of(
      fi_send(endpoint_.get(), data.data(), data.size(), descriptor_of(memory), to, &operation));
}

int Port::receive(std::span<std::byte> buffer, const Registration& memory, Operation& operation) {
  return error_of(fi_recv(endpoint_.get(), buffer.data(), buffer.size(), descriptor_of(memory),
                          FI_ADDR_UNSPEC, &operation));
}

int Port::send_tagged(fi_addr_t to, std::uint64_t tag, std::span<const std::byte> data,
                      const Registration& memory, Operation& operation) {
  return error_of(fi_tsend(endpoint_.get(), data.data(), data.size(), descriptor_of(memory), to,
                           tag, &operation));
}

int Port::receive_tagged(std::uint64_t tag, std::span<std::byte> buffer, const Registration& memory,
                         Operation& operation) {
  return error_of(fi_trecv(endpoint_.get(), buffer.data(), buffer.size(), descriptor_of(memory),
                           FI_ADDR_UNSPEC, tag, 0, &operation));
}

std::size_t Port::read(std::span<Completion, completions_per_read> completions) {
  std::array<fi_cq_msg_entry, completions_per_read> entries;
  const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
  if (count == -FI_EAGAIN || count == -FI_EINTR) return 0;
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry failure{};
    if (fi_cq_readerr(queue_.get(), &failure, 0) <= 0) return 0;
    completions[0] = {static_cast<Operation*>(failure.op_context), 0,
                      failure.err == 0 ? FI_EOTHER : std::abs(failure.err)};
    return 1;
  }
  check(count, "read completions");
  for (ssize_t index = 0; index < count; ++index) {
    completions[index] = {static_cast<Operation*>(entries[index].op_context), entries[index].len};
  }
  return static_cast<std::size_t>(count);
}

bool Port::may_sleep() {
  if (descriptor_ < 0) return true;
  fid* queue = &queue_->fid;
  const int result = fi_trywait(fabric_.get(), &queue, 1);
  if (result != 0 && result != -FI_EAGAIN) descriptor_ = -1;
  return result == 0;
}

}  // namespace tutti::host::network
