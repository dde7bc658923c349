// The library's one entry point, and what the ranks of a process share.

#include <fcntl.h>

#include <cstdio>
#include <exception>

#include "base/error.hpp"
#include "cli/replay/player/player.hpp"
#include "os/mapped_file.hpp"
#include "platform/work_meter.hpp"
#include "tutti/simulation.h"

namespace tutti::player {
namespace {

double find_reference_speed() {
  auto* read_work =
      reinterpret_cast<platform::ReadWork*>(dlsym(RTLD_DEFAULT, platform::read_work_symbol));
  platform::WorkReading reading;
  if (read_work == nullptr || !read_work(&reading)) {
    fail(ErrorClass::other, "this program runs only under `tutti replay`");
  }
  return reading.reference_speed;
}

void* make_buffer(Count bytes) {
  // Pairs such as MPI_DOUBLE_INT have padding, which their sizes leave out.
  void* buffer = tutti_folded_malloc(2 * static_cast<std::size_t>(bytes) + cache_line);
  if (buffer == nullptr) {
    fail(ErrorClass::no_mem, "cannot map a buffer for the trace's largest call, of {} bytes",
         bytes);
  }
  return buffer;
}

/// It lasts as long as the process.
struct Trace {
  Trace(const char* path, bool reorders)
      : file(os::checked_descriptor(open(path, O_RDONLY | O_CLOEXEC), "open the trace")),
        shared{view, find_reference_speed(), reorders, make_buffer(view.buffer_bytes()),
               make_buffer(view.buffer_bytes())} {}

  os::MappedFile file;
  replay::TraceView view{file.bytes()};
  Shared shared;
};

}  // namespace
}  // namespace tutti::player

/// The words are the trace's path, and "reorder" if topologies are to be reordered.
extern "C" [[gnu::visibility("default")]] void tutti_play_trace(int count, char** words) {
  using namespace tutti;
  try {
    if (count < 2) fail(ErrorClass::arg, "this program runs only under `tutti replay`");
    static const auto* const trace = new player::Trace(words[1], count > 2);
    std::make_unique<player::Player>(trace->shared)->play();
    return;
  } catch (const std::exception& error) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (void)std::fprintf(stderr, "tutti: rank %d: %s\n", rank, error.what());
  }
  MPI_Abort(MPI_COMM_WORLD, 1);
}
