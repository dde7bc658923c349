#pragma once

#include <array>
#include <string>

#include "datatype/basic.hpp"

namespace tutti::check {

/// A type signature of any length in a fixed size, with no padding, so that it can be sent.
class Digest {
 public:
  /// Takes time in proportion to the type's description, and to the logarithm of `count`.
  static Digest of(const datatype::Datatype& type, Count count = 1);
  /// Of as many whole numbers as the first `bytes` packed bytes of an array of `type` hold.
  static Digest of_prefix(const datatype::Datatype& type, Count bytes);
  static Digest of(datatype::Basic basic);

  void append(const Digest& next);
  Digest repeated(Count count) const;

  Count bytes() const { return bytes_; }
  /// Equal for equal signatures.
  std::uint64_t hash() const { return hash_; }
  bool has_packed() const { return has_packed_ != 0; }
  /// MPI_PACKED matches any signature of its size.
  bool matches(const Digest& other) const;

  /// As in "4 x MPI_INT, MPI_DOUBLE, ...".
  std::string text() const;

 private:
  struct Stretch {
    Count basic = 0;
    Count length = 0;
  };

  // A polynomial hash modulo 2^61 - 1, and the base to the power of the length.
  std::uint64_t hash_ = 0;
  std::uint64_t power_ = 1;
  Count bytes_ = 0;
  std::uint32_t stretches_ = 0;
  std::uint16_t is_cut_ = 0;  ///< There is more than `head_` shows.
  std::uint16_t has_packed_ = 0;
  std::array<Stretch, 6> head_{};
};

}  // namespace tutti::check
