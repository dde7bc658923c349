#pragma once

#include "io/region.hpp"
#include "io/representation.hpp"

namespace tutti::io {

/// No access goes beyond it, so the sum of two offsets never overflows.
inline constexpr Offset largest_file = Offset{1} << 61;
[[noreturn]] void refuse_distance();

/// The arguments of MPI_File_set_view.
struct ViewArguments {
  Offset displacement = 0;
  Ref<const Datatype> etype;
  Ref<const Datatype> filetype;
  Ref<const Representation> representation;
  datatype::ArrayConstants constants{};
};

/// The part of a file that a rank sees. A *position* counts the bytes of the file that are in it.
class View final : public Object {
 public:
  /// Fails unless the types' bytes are in order. They may overlap if the file is not `writable`.
  View(ViewArguments arguments, bool writable);

  const ViewArguments& arguments() const { return arguments_; }
  const Representation& representation() const { return *arguments_.representation; }
  /// Whether it shows nothing, as a rank without data may choose.
  bool is_empty() const { return tile_->size() == 0; }

  /// Fails if the result would be negative or too large.
  Count advanced(Count position, Offset etypes) const;
  Offset etypes_before(Count position) const { return position / etype_bytes_; }
  bool is_whole_etypes(Count bytes) const { return bytes % etype_bytes_ == 0; }
  Count etype_bytes() const { return etype_bytes_; }

  /// Whether so many bytes from `position` on lie wholly past the end of any file.
  bool is_past_all_files(Count position, Count bytes) const;
  /// Fails if it would go beyond `largest_file`. The view is not empty unless `bytes` is 0.
  Region region(Count position, Count bytes) const;
  Offset file_offset(Count position) const;
  /// The position of the first etype that starts at or after the end of a file.
  Count end_position(Count file_size) const;

 private:
  ViewArguments arguments_;
  Ref<const Datatype> tile_;  ///< The filetype as it lies in the file.
  Count etype_bytes_;
  bool tile_ascends_;
};

}  // namespace tutti::io
