#include "sim/light/globals.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "os/system.hpp"

namespace tutti::sim {
namespace {

/// Copying this much takes as long as mapping it and a few page faults.
constexpr std::size_t longest_copied = 64 * kibibyte;

}  // namespace

Globals::Globals(std::span<const Bytes> runs, int ranks) : images_(ranks) {
  const auto page = static_cast<std::size_t>(getpagesize());
  for (Bytes run : runs) {
    const std::size_t head = -std::bit_cast<std::uintptr_t>(run.data()) % page;
    if (run.size() > head + std::max(longest_copied, page)) {
      const std::size_t middle = (run.size() - head) / page * page;
      add_pages(run.subspan(head, middle));
      copied_.push_back(run.first(head));
      run = run.subspan(head + middle);
    }
    copied_.push_back(run);
  }
  std::erase_if(copied_, [](Bytes run) { return run.empty(); });
  for (const Bytes run : copied_) copied_bytes_ += run.size();
  first_image_.resize(copied_bytes_);
  copy_out(first_image_.data());
  if (mapped_.empty()) return;
  const auto bytes = static_cast<Count>(mapped_bytes_) * ranks;
  if (bytes > os::file_size_limit()) {
    fail(ErrorClass::other,
         "the ranks' globals need a sparse file of {} MiB, more than `ulimit -f` allows",
         divide_up(bytes, mebibyte));
  }
  file_ = os::checked_descriptor(memfd_create("tutti-globals", MFD_CLOEXEC), "keep the globals");
  if (ftruncate(file_.get(), bytes) != 0) os::fail_to("size the ranks' globals");
}

void Globals::add_pages(Bytes run) {
  mapped_.push_back({run, mapped_bytes_});
  const std::vector<std::byte> zeros(getpagesize());
  for (std::size_t done = 0; done < run.size(); done += zeros.size()) {
    const Bytes page = run.subspan(done, zeros.size());
    if (std::memcmp(page.data(), zeros.data(), zeros.size()) == 0) continue;
    first_pages_.emplace_back(mapped_bytes_ + done, std::vector(page.begin(), page.end()));
  }
  mapped_bytes_ += run.size();
}

void Globals::copy_out(std::byte* image) const {
  for (const Bytes run : copied_) image = std::ranges::copy(run, image).out;
}

void Globals::copy_in(const std::byte* image) const {
  for (const Bytes run : copied_) {
    std::memcpy(run.data(), image, run.size());
    image += run.size();
  }
}

void Globals::load(int rank) {
  if (rank == loaded_) return;
  if (loaded_ != no_rank) copy_out(images_[loaded_].get());
  loaded_ = rank;
  if (rank == no_rank) return copy_in(first_image_.data());
  const bool is_new = images_[rank] == nullptr;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  if (is_new) images_[rank] = std::make_unique_for_overwrite<std::byte[]>(copied_bytes_);
  if (!mapped_.empty()) map_pages(rank, is_new);
  copy_in(is_new ? first_image_.data() : images_[rank].get());
}

void Globals::map_pages(int rank, bool is_new) {
  const auto start = static_cast<off_t>(mapped_bytes_) * rank;
  for (const auto& [offset, page] :
       is_new ? std::span(first_pages_) : std::span(first_pages_).first(0)) {
    if (pwrite(file_.get(), page.data(), page.size(), start + static_cast<off_t>(offset)) !=
        std::ssize(page)) {
      os::fail_to("copy the globals for a rank");
    }
  }
  for (const auto& [run, offset] : mapped_) {
    if (mmap(run.data(), run.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_.get(),
             start + static_cast<off_t>(offset)) == MAP_FAILED) {
      os::fail_to("map a rank's globals");
    }
  }
}

void Globals::discard() {
  const auto bytes = static_cast<off_t>(mapped_bytes_);
  if (file_) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, bytes * loaded_, bytes);
  }
  images_[std::exchange(loaded_, no_rank)].reset();
  copy_in(first_image_.data());
}

}  // namespace tutti::sim
