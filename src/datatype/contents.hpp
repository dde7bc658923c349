#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/object.hpp"
#include "base/types.hpp"

namespace tutti::datatype {

class Datatype;

/// The constructor that made a type, in the order of the standard ABI's MPI_COMBINER_* constants.
// clang-format off
enum class Combiner : std::uint8_t {
  named, dup, contiguous, vector, hvector, indexed, hindexed, indexed_block, hindexed_block,
  structure, subarray, darray, f90_real, f90_complex, f90_integer, resized,
};
// clang-format on

/// Whether a constructor was called in its `int` form or its large-count (`_c`) form.
enum class Flavour : std::uint8_t { ordinary, large };

/// The arguments that made a type. The four arrays are those of MPI_Type_get_contents_c, and their
/// lengths are the envelope. The `int` forms of the two queries must refuse a type that has large
/// counts.
struct Contents {
  Combiner combiner = Combiner::named;
  Flavour flavour = Flavour::ordinary;
  std::size_t integer_count = 0;
  /// The integers, then the addresses or the large counts: no constructor has both.
  std::vector<Count> numbers;
  std::vector<Ref<const Datatype>> types;

  std::span<const Count> integers() const { return std::span(numbers).first(integer_count); }
  std::span<const Offset> addresses() const { return wide_numbers(Flavour::ordinary); }
  std::span<const Count> large_counts() const { return wide_numbers(Flavour::large); }

 private:
  std::span<const Count> wide_numbers(Flavour wanted) const {
    return std::span(numbers).subspan(flavour == wanted ? integer_count : numbers.size());
  }
};

}  // namespace tutti::datatype
