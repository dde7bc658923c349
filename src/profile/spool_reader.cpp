#include "profile/spool_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "base/packer.hpp"
#include "host/recording/spool.hpp"
#include "os/environment.hpp"
#include "os/mapped_file.hpp"

namespace tutti::profile {

os::Descriptor make_spool() {
  std::string folder(os::variable("TMPDIR"));
  if (folder.empty()) folder = "/tmp";
  std::string path = folder + "/tutti-XXXXXX";
  os::Descriptor spool = os::checked_descriptor(
      mkostemp(path.data(), O_CLOEXEC), fmt::format("make a file for --record in {}", folder));
  unlink(path.c_str());
  return spool;
}

std::vector<replay::Stream> read_spool(const os::Descriptor& spool, int job_size) {
  const os::MappedFile file(spool);
  std::map<int, replay::Stream> by_rank;
  try {
    for (std::string_view rest = file.bytes(); !rest.empty();) {
      const std::uint64_t length = replay::take_varint(rest);
      if (length > rest.size()) break;
      auto [number, piece] = unpacked<host::recording::SpoolPiece>(rest.substr(0, length));
      rest.remove_prefix(length);
      if (piece.rank < 0 || piece.rank >= job_size) break;
      const auto [found, is_new] = by_rank.try_emplace(piece.rank);
      replay::Stream& stream = found->second;
      if (!stream.refusal.empty()) continue;
      if (!is_new && number == 0 && piece.refusal.empty()) {
        piece.refusal = "runs several MPI programs, and a trace holds one";
      }
      stream.append(std::move(piece));
    }
  } catch (const Error&) {
    // A full disk has cut a piece short. The streams that lack their ends say so.
  }
  std::vector<replay::Stream> streams;
  streams.reserve(by_rank.size());
  for (auto& [rank, stream] : by_rank) streams.push_back(std::move(stream));
  return streams;
}

}  // namespace tutti::profile
