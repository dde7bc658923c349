#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace tutti::platform {

/// Where a program calls MPI. It is equal in all processes that have loaded the same file.
struct Site {
  std::uint64_t file = 0;  ///< A hash of the path of the program or library. Zero if unknown.
  std::uint64_t offset = 0;

  friend auto operator<=>(const Site&, const Site&) = default;
};

/// Finds the program's own code behind an MPI call: past Tutti's bindings for other languages, and
/// past the wrappers of PMPI tools. Any thread may call these.
class Sites {
 public:
  struct Caller {
    std::string call;  ///< As in "MPI_Recv". Empty if the thread is in none.
    Site site;
  };

  /// Of the calling thread's innermost MPI call. It walks the stack, which takes microseconds.
  virtual Caller caller() = 0;
  /// The same site, at once if the program itself is where that call returns to.
  virtual Site site_of(const void* return_address) = 0;

  /// As in "/opt/bin/heat+0x1a2b", for another process to describe. Empty if it is not known.
  virtual std::string place_of(Site site) = 0;
  /// As in "heat.c:41". The first call reads the file's debug information.
  virtual std::string describe(Site site) = 0;

  /// As in ", at heat.c:41", for the calling thread's error. Empty without debug information.
  std::string line_of_caller() {
    const std::string place = describe(caller().site);
    return place.find("+0x") == std::string::npos && !place.empty() ? ", at " + place
                                                                    : std::string();
  }

 protected:
  ~Sites() = default;
};

}  // namespace tutti::platform
