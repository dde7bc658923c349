#pragma once

#include "abi/constants.hpp"

namespace tutti::abi {

struct Constants::Files {
  /// In the order of the bits of io::Mode.
  static constexpr std::array modes{
      MPI_MODE_APPEND,     MPI_MODE_CREATE,      MPI_MODE_DELETE_ON_CLOSE,
      MPI_MODE_EXCL,       MPI_MODE_RDONLY,      MPI_MODE_RDWR,
      MPI_MODE_SEQUENTIAL, MPI_MODE_UNIQUE_OPEN, MPI_MODE_WRONLY};
  /// In the order of io::Whence.
  static constexpr std::array whences{MPI_SEEK_SET, MPI_SEEK_CUR, MPI_SEEK_END};

  static constexpr Offset current_displacement = MPI_DISPLACEMENT_CURRENT;
  static constexpr std::size_t max_datarep_string = MPI_MAX_DATAREP_STRING;
};

}  // namespace tutti::abi
