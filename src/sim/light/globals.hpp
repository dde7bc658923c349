#pragma once

#include <memory>

#include "os/descriptor.hpp"
#include "sim/light/executable.hpp"

namespace tutti::sim {

/// Variables at fixed addresses, of which each rank has its own values. One rank's are in place at
/// a time. Short runs are copied in and out, and the pages of long ones are mapped.
class Globals {
 public:
  static constexpr int no_rank = -1;

  /// Every rank starts with what `runs` hold now. They do not overlap.
  Globals(std::span<const Bytes> runs, int ranks);

  /// With `no_rank`, what is copied is as it was at the start.
  void load(int rank);
  /// The start of what was last copied out.
  std::span<const std::byte> image_of(int rank) const {
    return {images_[rank].get(), images_[rank] ? std::min<std::size_t>(copied_bytes_, 1024) : 0};
  }
  /// Of the rank that is loaded, which has ended.
  void discard();

 private:
  struct Pages {
    Bytes run;
    std::size_t offset;  ///< In each rank's part of the file.
  };

  void add_pages(Bytes run);
  void copy_out(std::byte* image) const;
  void copy_in(const std::byte* image) const;
  void map_pages(int rank, bool is_new);

  std::vector<Bytes> copied_;
  std::size_t copied_bytes_ = 0;
  std::vector<std::byte> first_image_;
  /// By rank. Null before its start and after its end.
  std::vector<std::unique_ptr<std::byte[]>> images_;  // NOLINT(modernize-avoid-c-arrays)
  int loaded_ = no_rank;

  std::vector<Pages> mapped_;
  std::size_t mapped_bytes_ = 0;
  /// The pages that do not start as zeros, by their offsets.
  std::vector<std::pair<std::size_t, std::vector<std::byte>>> first_pages_;
  os::Descriptor file_;
};

}  // namespace tutti::sim
