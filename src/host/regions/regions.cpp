#include "host/regions/regions.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "base/error.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::host {
namespace {

struct SocketName {
  explicit SocketName(platform::Region::Address address) {
    // The zero byte in front makes the name abstract.
    const std::string text = fmt::format("tutti-region-{:016x}", address);
    const std::size_t letters = text.copy(name.sun_path + 1, text.size());
    length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + letters);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&name); }

  sockaddr_un name{.sun_family = AF_UNIX};
  socklen_t length;
};

/// A message of one byte, with room for one descriptor.
struct Parcel {
  Parcel() = default;
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() = default;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
};

Descriptor make_socket() {
  return checked_descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                            "make a socket for sharing memory");
}

bool leads_to_own_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t length = sizeof peer;
  return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
         peer.uid == geteuid();
}

Descriptor connect_to(platform::Region::Address address) {
  Descriptor connection = make_socket();
  const SocketName name(address);
  if (connect(connection.get(), name.get(), name.length) != 0) fail_to("reach a rank's socket");
  if (!leads_to_own_user(connection)) {
    fail(ErrorClass::rma_shared, "another rank runs as a different user");
  }
  return connection;
}

/// The kernel lets an anonymous file have any size, and objects only when a page is touched.
void check_affordable(Count bytes) {
  const auto wanted = static_cast<std::uint64_t>(bytes);
  struct sysinfo host {};
  if (sysinfo(&host) == 0 && wanted / host.mem_unit > host.totalram + host.totalswap) {
    fail(ErrorClass::no_mem, "the ranks of this host ask for {} bytes, but it has only {}", bytes,
         (host.totalram + host.totalswap) * host.mem_unit);
  }
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < wanted) {
    fail(ErrorClass::no_mem,
         "the shared memory spans {} bytes, but files may have only {}; raise `ulimit -f`", bytes,
         limit.rlim_cur);
  }
}

[[noreturn]] void fail_for_memory(const char* action, Count bytes) {
  fail(ErrorClass::no_mem, "cannot {} {} bytes of shared memory: {}", action, bytes,
       std::strerror(errno));
}

class AnonymousRegion final : public platform::Region {
 public:
  AnonymousRegion() = default;
  AnonymousRegion(const AnonymousRegion&) = delete;
  AnonymousRegion& operator=(const AnonymousRegion&) = delete;
  ~AnonymousRegion() override {
    if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
  }

  void create(Count bytes) override {
    check_affordable(bytes);
    file_ = checked_descriptor(memfd_create("tutti-window", MFD_CLOEXEC), "make shared memory");
    if (TEMP_FAILURE_RETRY(ftruncate(file_.get(), bytes)) != 0) fail_for_memory("make", bytes);
    // There a page that is refused later would be a SIGBUS. Elsewhere the first touch is better
    // left to each rank, which then gets memory near its own core.
    if (forbids_overcommit() && TEMP_FAILURE_RETRY(fallocate(file_.get(), 0, 0, bytes)) != 0) {
      fail_for_memory("reserve", bytes);
    }
  }

  // The connection waits in the listener's queue, with the descriptor in it.
  bool try_send(Address receiver) override {
    if (!connection_) connection_ = connect_to(receiver);
    Parcel parcel;
    cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
    *header = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int number = file_.get();
    std::memcpy(CMSG_DATA(header), &number, sizeof number);
    if (sendmsg(connection_.get(), &parcel.message, MSG_NOSIGNAL) == 1) {
      connection_.close();
      return true;
    }
    if (errno != ETOOMANYREFS) fail_to("send shared memory to a rank");
    return false;
  }

  Address listen() override {
    listener_ = make_socket();
    const Address address = random_bits();
    const SocketName name(address);
    if (bind(listener_.get(), name.get(), name.length) != 0 ||
        ::listen(listener_.get(), SOMAXCONN) != 0) {
      fail_to("listen for shared memory");
    }
    return address;
  }

  // Passes over the connections of strangers.
  void receive() override {
    while (!file_) {
      const Descriptor connection = checked_descriptor(
          accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "receive shared memory");
      Parcel parcel;
      if (!leads_to_own_user(connection) ||
          recvmsg(connection.get(), &parcel.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) != 1) {
        continue;
      }
      const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
      if (header == nullptr || header->cmsg_type != SCM_RIGHTS) {
        fail(ErrorClass::rma_shared, "no descriptor is free for shared memory; see `ulimit -n`");
      }
      int number = -1;
      std::memcpy(&number, CMSG_DATA(header), sizeof number);
      file_ = Descriptor(number);
    }
  }

  std::byte* map(Count alignment) override {
    struct stat file {};
    if (fstat(file_.get(), &file) != 0) fail_to("find the size of shared memory");
    const Count page = sysconf(_SC_PAGESIZE);
    const Count step = std::max(alignment, page);
    const auto span = static_cast<std::size_t>(file.st_size + step - page);
    void* room = mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) fail_for_memory("map", file.st_size);
    reserved_ = {static_cast<std::byte*>(room), span};
    std::byte* start = reserved_.data() + (-reinterpret_cast<std::intptr_t>(room) & (step - 1));
    if (mmap(start, static_cast<std::size_t>(file.st_size), PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_FIXED, file_.get(), 0) == MAP_FAILED) {
      fail_for_memory("map", file.st_size);
    }
    return start;
  }

  void end_sharing() override {
    file_.close();
    listener_.close();
    connection_.close();
  }

 private:
  Descriptor file_;
  Descriptor listener_;
  Descriptor connection_;  ///< Kept from one try to the next.
  std::span<std::byte> reserved_;
};

}  // namespace

std::unique_ptr<platform::Region> AnonymousRegions::open() {
  return std::make_unique<AnonymousRegion>();
}

}  // namespace tutti::host
