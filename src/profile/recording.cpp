#include "profile/recording.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <memory>

#include "base/error.hpp"
#include "host/clock.hpp"
#include "profile/spool_reader.hpp"

namespace tutti::profile {

Recording::Recording(int job_size, const Request& request)
    : cover_{host::recording::signature, job_size,
             host::recording::Budget::of(job_size, request.job_events()), request.has_profile()},
      file_(os::checked_descriptor(memfd_create("tutti-recording", MFD_CLOEXEC),
                                   "make the memory for the record")),
      path_(os::path_of(file_)) {
  if (request.record) {
    spool_ = make_spool();
    os::path_of(spool_).copy(cover_.spool.data(), cover_.spool.size() - 1);
  }
  const Count bytes = cover_.has_sheets ? host::recording::Sheet::offset_of(job_size, cover_.budget)
                                        : Count{sizeof cover_};
  // The kernel would answer with SIGXFSZ.
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_less(limit.rlim_cur, bytes)) {
    fail(ErrorClass::other,
         "the record needs a sparse file of {} MiB, more than `ulimit -f` allows",
         divide_up(bytes, mebibyte));
  }
  if (ftruncate(file_.get(), bytes) != 0 || pwrite(file_.get(), &cover_, sizeof cover_, 0) < 0) {
    os::fail_to("size the memory for the record");
  }
}

void Recording::note_start() {
  origin_ = host::MonotonicClock().now();
  date_ = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void Recording::note_ending() {
  if (!end_) end_ = host::MonotonicClock().now();
}

void Recording::release(Count offset, Count bytes) const {
  if (fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes) != 0) {
    os::fail_to("empty the record");
  }
}

void Recording::empty_spool() const {
  if (spool_ && ftruncate(spool_.get(), 0) != 0) os::fail_to("empty the record");
}

void Recording::discard() const {
  using host::recording::Sheet;
  release(Sheet::offset_of(0, cover_.budget), cover_.ranks * Sheet::bytes_for(cover_.budget));
  empty_spool();
}

void Recording::read_sheets(std::span<const int> ranks, SheetReader& reader) const {
  using host::recording::Sheet;
  const Count bytes = Sheet::bytes_for(cover_.budget);
  const auto unmap = [bytes](void* start) { munmap(start, bytes); };
  for (const int rank : ranks) {
    const Count offset = Sheet::offset_of(rank, cover_.budget);
    void* start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file_.get(), offset);
    if (start == MAP_FAILED) os::fail_to("read the record");
    const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);
    reader.read(rank, Sheet(static_cast<std::byte*>(start), cover_.budget));
    release(offset, bytes);
  }
}

std::vector<replay::Stream> Recording::take_streams() const {
  std::vector<replay::Stream> streams = read_spool(spool_, cover_.ranks);
  empty_spool();
  // No rank sees what follows its MPI_Finalize, but that counts in a simulation's time.
  const auto last = std::ranges::max_element(streams, {}, &replay::Stream::finished_at);
  if (last != streams.end() && last->speed > 0 && end_) {
    last->last_work = std::max<Nanoseconds>(*end_ - last->finished_at, 0);
  }
  return streams;
}

HostRecord Recording::take_record(std::span<const int> ranks, const DescribePlace& describe) const {
  SheetReader reader(origin_, end_.value_or(host::MonotonicClock().now()), cover_.ranks, describe);
  if (cover_.has_sheets) read_sheets(ranks, reader);
  HostRecord record = reader.take_record();
  record.date = date_;
  if (spool_) record.streams = take_streams();
  return record;
}

}  // namespace tutti::profile
