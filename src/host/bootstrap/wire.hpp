#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"
#include "host/bootstrap/system.hpp"

/// What a rank and its launcher say to each other, over a Unix socket that keeps packets apart.
namespace tutti::host::wire {

/// Raise it with any change to this file. It leads every packet, in all versions.
inline constexpr std::uint32_t version = 8;

/// Names the launcher's socket, in the abstract namespace.
inline constexpr const char* job_variable = "TUTTI_JOB";
inline constexpr const char* rank_variable = "TUTTI_RANK";
inline constexpr const char* size_variable = "TUTTI_SIZE";

inline constexpr std::size_t max_text_bytes = 32 * kibibyte;

enum class Kind : std::uint32_t {
  hello,    ///< From a rank: `value` is its number. It is active from here on.
  welcome,  ///< To a rank: `body` is a Welcome; the descriptors are its lifeline and its NodeFiles.
  refusal,  ///< To a rank: `body` says why.
  active,   ///< From a rank: `value` says whether MPI is initialised.
  abort,    ///< From a rank: `value` is the exit status, and `body` the message.
  /// In place of `welcome` if the job has other hosts. This host's address, a space and its name
  /// follow the Welcome. After the lifeline comes a sealed file with each rank's host as an int,
  /// and then any Seats.
  welcome_to_hosts,
  card,        ///< From a rank: `body` is its card.
  card_table,  ///< To a rank: the descriptor is a sealed file with what `pack_cards` made.
  /// In place of `hello`, from the launcher of a spawned job, which this job then waits for. It
  /// sends an `abort` if its own has failed.
  offspring,
  question,   ///< To a rank: `body` is a diagnosis::Question.
  testimony,  ///< From a rank: `body` is a diagnosis::Testimony.
  status,     ///< To `tutti status`, on a socket of its own: `body` is what it prints.
};

struct Welcome {
  JobId job = 0;
  std::int32_t size = 1;
  std::int32_t app_number = 0;
  std::int32_t usable_cores = 1;
  std::int32_t home_core = -1;
  std::int32_t universe_size = 0;
  FileIdentity output;  ///< What the launcher gave the rank as its standard output.
};

/// Where a rank is bound. If every rank's is known, they all follow the Welcome.
struct Seat {
  std::uint16_t socket = 0;
  std::uint16_t cache = 0;

  bool operator==(const Seat&) const = default;
};

struct Header {
  std::uint32_t version = wire::version;
  Kind kind = Kind::hello;
  std::int32_t value = 0;
};

struct Packet {
  Header header;
  std::string body;
  std::vector<Descriptor> descriptors;
};

/// A socket that listens on `name`, and does not block.
Descriptor listen_on(std::string_view name);
/// A blocking socket. Not open, with errno set, if nobody listens.
Descriptor connect_to(std::string_view name);

/// The process at the other end, if it runs as the same user. Anybody can reach an abstract
/// socket, so both ends ask.
std::optional<pid_t> trusted_peer(const Descriptor& socket);

/// False if the other end has gone. Raises no SIGPIPE, and cuts `body` to `max_text_bytes`.
bool send(const Descriptor& socket, Kind kind, int value, std::string_view body = {},
          std::span<const int> descriptors = {});

enum class Receipt { packet, nothing_yet, closed };
Receipt receive(const Descriptor& socket, Packet& packet);

/// Memory that a host's ranks can all map, and nobody can change.
Descriptor make_sealed_file(std::string_view bytes);

class MappedFile {
 public:
  explicit MappedFile(const Descriptor& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// Puts each rank's card, after its length, in a slot that fits the longest.
std::string pack_cards(std::span<const std::string> cards);
std::string_view card_in(std::string_view table, int ranks, int rank);

/// The exit status for MPI_Abort's code, of which a process can return only the low byte.
constexpr int exit_status_for(int code) {
  const int low_byte = code & 0xff;
  return low_byte == 0 && code != 0 ? 1 : low_byte;
}

}  // namespace tutti::host::wire
