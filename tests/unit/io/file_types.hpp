#pragma once

#include <random>
#include <vector>

#include "datatype/basic.hpp"
#include "datatype/constructors.hpp"

namespace tutti::io {

struct Dice {
  /// From `lowest` to `highest`, both included.
  Count operator()(Count lowest, Count highest) {
    return lowest + static_cast<Count>(engine() % static_cast<std::uint64_t>(highest - lowest + 1));
  }

  std::mt19937_64 engine;
};

/// A type whose bytes ascend, with the plain list of them.
struct FileType {
  Offset offset_of(Count position) const {
    const Count size = std::ssize(offsets);
    return position / size * type->extent() + offsets[static_cast<std::size_t>(position % size)];
  }

  void add(const FileType& old, Count length, Offset start) {
    for (Count index = 0; index < length * std::ssize(old.offsets); ++index) {
      offsets.push_back(start + old.offset_of(index));
    }
  }

  Ref<datatype::Datatype> type;
  std::vector<Offset> offsets{};
};

inline FileType random_file_type(Dice& dice, Count depth) {
  if (depth == 0) return {datatype::make_basic(datatype::Basic::byte), {0}};
  FileType old = random_file_type(dice, depth - 1);
  if (old.offsets.size() > 100) return old;
  FileType made;
  const Count count = dice(0, 7) == 0 ? dice(30, 40) : dice(1, 4);
  Count length = dice(1, 5);
  if (const Count shape = dice(0, 3); shape == 0) {
    const Offset stride = length * old.type->extent() + dice(0, 9);
    made.type = make_hvector(count, length, stride, *old.type);
    for (Count index = 0; index < count; ++index) made.add(old, length, index * stride);
  } else if (shape == 1) {
    made = {make_resized(*old.type, 0, old.type->extent() + dice(0, 20)), old.offsets};
  } else {
    const bool alike = shape == 2;
    std::vector<Count> lengths;
    std::vector<Offset> starts;
    for (Offset start = dice(0, 5); std::ssize(starts) < count;) {
      lengths.push_back(length);
      starts.push_back(start);
      made.add(old, length, start);
      start += length * old.type->extent() + dice(0, 6);
      if (!alike) length = dice(1, 5);
    }
    made.type = make_hindexed(lengths, starts, *old.type);
  }
  made.type->commit();
  return made;
}

}  // namespace tutti::io
