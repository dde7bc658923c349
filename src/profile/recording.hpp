#pragma once

#include <optional>
#include <span>

#include "os/system.hpp"
#include "profile/request.hpp"
#include "profile/sheet_reader.hpp"

namespace tutti::profile {

/// The memory in which the ranks of this host record themselves. It has no name in the file system,
/// so nothing is left of it however the job ends. The ranks find it through the process that made
/// it, which must outlive their start.
class Recording {
 public:
  /// Throws an Error.
  Recording(int job_size, const Request& request);

  /// The value of host::recording::path_variable.
  const std::string& path() const { return path_; }

  /// These two take the real time.
  void note_start();
  /// The first call says how far the ranks count that are ended from outside.
  void note_ending();
  /// In their place, for a simulation.
  void note_simulated_end(Nanoseconds time) { end_ = time; }

  /// These are for when the ranks have gone, and leave the sheets empty for a further run.
  void discard() const;
  HostRecord take_record(std::span<const int> ranks, const DescribePlace& describe) const;

 private:
  void release(Count offset, Count bytes) const;
  void read_sheets(std::span<const int> ranks, SheetReader& reader) const;
  std::vector<replay::Stream> take_streams() const;
  void empty_spool() const;

  host::recording::Cover cover_;
  os::Descriptor file_;
  std::string path_;
  os::Descriptor spool_;  ///< For --record.
  Nanoseconds origin_ = 0;
  Nanoseconds date_ = 0;
  std::optional<Nanoseconds> end_;
};

}  // namespace tutti::profile
