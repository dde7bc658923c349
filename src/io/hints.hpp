#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/types.hpp"
#include "comm/info.hpp"
#include "platform/files.hpp"

namespace tutti::io {

/// A file's hints; docs/io.md describes them. A value that makes no sense is ignored.
struct Hints {
  /// If the ranks disagree, the last of these wins.
  enum Choice : Count { automatic, enable, disable };

  /// The defaults for so many ranks on so many hosts.
  Hints(int rank_count, int hosts);

  void update(const comm::Info* info);
  /// Also takes what only MPI_File_open can set.
  void update_at_opening(const comm::Info* info);
  /// The file's real stripes, if it has any, overrule the hints from now on.
  void set_striping(const platform::Striping& real);
  Ref<comm::Info> to_info() const;

  platform::ReadingOrder reading_order() const;

  /// What all ranks must have the same of.
  using Common = std::array<Count, 5>;
  Common common() const;
  void set_common(const Common& values);

  int ranks;
  Count aggregators;
  Count block_bytes;       ///< What an aggregator moves at once.
  Count stripe_bytes = 0;  ///< Zero if it is not known.
  Count aggregate_reads = automatic;
  Count aggregate_writes = automatic;

  Count read_window = 4 * mebibyte;  ///< How much of the file a rank works on at once, by itself.
  Count write_window = 4 * mebibyte;
  Count sieve_reads = automatic;
  Count map_writes = automatic;

  platform::Striping wanted_striping;  ///< For a new file.
  platform::Striping real_striping;
  std::optional<unsigned> permissions;
  std::string access_style;
  std::string asserted_memory_kinds;
};

}  // namespace tutti::io
