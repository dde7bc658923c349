#include "sim/driver/segment_file.hpp"

#include <sys/mman.h>

#include "base/error.hpp"
#include "sim/driver/slot_table.hpp"
#include "sim/network/calibration.hpp"

namespace tutti::sim {
namespace {

/// 2000-01-01 00:00 UTC. A repeatable run has a repeatable calendar.
constexpr Nanoseconds fixed_date = 946'684'800'000'000'000;

Nanoseconds real_date() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

SegmentFile::SegmentFile(const SimPlan& plan, const SimOptions& options)
    : file_(os::checked_descriptor(memfd_create("tutti-simulation", MFD_CLOEXEC),
                                   "make the simulation's memory")) {
  const int slots = plan.size() + SharedSegment::spare_slots;
  bytes_ =
      static_cast<std::size_t>(SharedSegment::bytes_for(slots, SlotTable::name_bytes_for(plan)));
  const Count file_bytes = SharedSegment::fold_bytes + static_cast<Count>(bytes_);
  if (file_bytes > os::file_size_limit()) {
    fail(ErrorClass::other,
         "the simulation needs a sparse file of {} MiB, more than `ulimit -f` allows",
         divide_up(file_bytes, mebibyte));
  }
  if (ftruncate(file_.get(), file_bytes) != 0) {
    os::fail_to("size the simulation's memory");
  }
  start_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                SharedSegment::fold_bytes);
  if (start_ == MAP_FAILED) os::fail_to("map the simulation's memory (see `ulimit -v`)");

  Header& header = segment().header();
  header.signature = segment_signature;
  header.ranks = header.running_ranks = plan.size();
  header.identity = os::random_bits();
  header.slots = slots;
  header.measures_computation = options.measures_computation;
  header.times_files = plan.times_files;
  header.is_light = options.is_light;
  header.overheads = plan.model.overheads;
  // A fiber is woken as cheaply as a proxy, and a proxy has no clock to charge.
  header.has_proxies = options.has_proxies && !options.is_light && !header.overheads.any();
  header.date = options.measures_computation ? real_date() : fixed_date;
  header.cost_model = calibrate(*plan.machine, plan.model, plan.hosts);
  plan.program.path.copy(header.program.data(), header.program.size() - 1);
}

SegmentFile::~SegmentFile() { munmap(start_, bytes_); }

std::string SegmentFile::path() const { return os::path_of(file_); }

}  // namespace tutti::sim
